"""Each method against a closed form, or against a signal planted in a known place."""

import numpy as np
import pytest
import torch
from torch import nn

from bpca import POOLINGS
from bpca.explain import METHODS, PRESETS, attribute, class_zone, preset, stream
from bpca.explain.options import Options
from bpca.explain.surrogate import Lime

FEW = {"samples": 4, "steps": 3, "patch": 16, "grid": 2}


def close(actual, expected, tolerance=1e-5):
    torch.testing.assert_close(actual, expected.float(), rtol=tolerance, atol=tolerance)


def test_gradient_methods_on_a_linear_model(formula, first, rand):
    image, weights = rand(3, 6, 10), rand(3, 6, 10) - 0.5
    model = formula(lambda x: (x * weights).sum((1, 2, 3)))
    expected = {
        "saliency": weights.abs().amax(0),
        "gradient-input": (weights * image).mean(0),
        "integrated-gradients": (weights * image).mean(0),
        "smoothgrad": weights.mean(0),
        "vargrad": torch.zeros(6, 10),
        "squaregrad": weights.square().mean(0),
    }
    for method, values in expected.items():
        close(attribute(model, image, first, method), values)


@pytest.mark.parametrize("steps", [2, 5, 150])
def test_integrated_gradients_is_the_trapezoid_rule(formula, first, rand, steps):
    image, model = rand(3, 4, 4), formula(lambda x: x.pow(3).sum((1, 2, 3)))
    # The trapezoid rule overestimates ∫3α² by h²/2.
    expected = image.pow(3).mean(0) * (1 + 0.5 / (steps - 1) ** 2)
    close(attribute(model, image, first, "integrated-gradients", steps=steps), expected)
    assert sum(model.batches) == 1 + steps


def test_noisy_gradients_have_the_moments_of_the_noise_and_share_passes(formula, first, rand):
    image, model = rand(3, 4, 4), formula(lambda x: x.square().sum((1, 2, 3)) / 2)
    expected = {
        "smoothgrad": image.mean(0),
        "vargrad": torch.full((4, 4), 0.25),
        "squaregrad": image.square().mean(0) + 0.25,
    }
    *_, last = stream(
        model, image, [first], {name: {"samples": 3000, "noise": 0.5} for name in expected}
    )
    for method, values in expected.items():
        close(last.results[method].maps[0], values, 0.02)
    assert sum(model.batches) == 1 + 3000


def test_occlusion_sums_the_drops_of_the_patches_over_a_pixel(formula, first, rand):
    image, expected = rand(3, 9, 12), torch.zeros(9, 12)
    model = formula(lambda x: x.mean((1, 2, 3)).square())
    for top in (0, 2, 4):  # No patch reaches the last row.
        for left in range(0, 9, 2):
            hidden = image.clone()
            hidden[:, top : top + 4, left : left + 4] = 0
            expected[top : top + 4, left : left + 4] += image.mean() ** 2 - hidden.mean() ** 2
    close(attribute(model, image, first, "occlusion", patch=4, stride=2), expected)


@pytest.mark.parametrize("method", ["rise", "hsic"])
def test_rise_and_hsic_are_their_formulas_over_the_masks_tried(formula, first, rand, method):
    weights, seen = rand(4, 4), []

    def score(images):
        return (images[:, 0] * weights).mean((1, 2))

    model = formula(lambda images: seen.append(images) or score(images))
    found = attribute(model, torch.ones(1, 4, 4), first, method, samples=300, grid=4)
    tried = torch.cat(seen[1:])
    masks, scores = tried.double().flatten(1), score(tried).double()
    if method == "rise":
        expected = scores @ masks / masks.sum(0)
    else:
        kernel = (-((scores[:, None] - scores) ** 2) / (2 * np.median(scores) ** 2)).exp()
        centred = masks - masks.mean(0)
        expected = 2 * (centred * (kernel @ centred)).sum(0) / 300
    assert len(masks) == 300 and abs(masks.mean() - 0.5) < 0.03
    close(found, expected.view(4, 4), 1e-4)


def test_sobol_gives_each_cell_its_share_of_the_variance(formula, first):
    weights = torch.tensor([[1.0, 2.0], [0.0, 3.0]])
    model = formula(lambda x: (x[:, 0] * weights).sum((1, 2)))
    found = attribute(model, torch.ones(1, 2, 2), first, "sobol", samples=512, grid=2)
    close(found, weights.square() / 14, 0.01)
    assert sum(model.batches) == 1 + 512 * 5


@pytest.mark.parametrize("method", [name for name in METHODS if name != "grad-cam"])
@pytest.mark.parametrize("top", [0, 24], ids=["first cell", "last cell"])
def test_a_planted_square_is_found(formula, first, rand, method, top):
    """The last cell is the one that LIME loses if superpixels are numbered from 1."""
    square = np.s_[..., top : top + 8, top : top + 8]
    model = formula(lambda x: x[square].mean((1, 2, 3)).square())
    image = torch.kron(0.5 + rand(3, 4, 4) / 2, torch.ones(8, 8))
    samples = 8 if method == "sobol" else 200
    found = attribute(model, image, first, method, samples=samples, patch=4, grid=4)
    cells = found.view(4, 8, 4, 8).mean((1, 3))
    assert divmod(int(cells.argmax()), 4) == (top // 8, top // 8) and cells.std() > 0


def test_lime_tells_for_from_against_on_a_32_pixel_picture(formula, first, rand):
    model = formula(lambda x: 0.5 + (x[..., :16].mean((1, 2, 3)) - x[..., 16:].mean((1, 2, 3))) / 2)
    *_, last = stream(model, rand(3, 32, 32), [first], {"lime": {}})
    found = last.results["lime"]
    labels = found.superpixels.unique().tolist()
    assert labels == list(range(len(labels))) and len(labels) >= 16
    assert (found.maps[0, :, :8] > 0).all() and (found.maps[0, :, 24:] < 0).all()
    assert found.fits[0] > 0.99


def test_lime_gives_no_superpixel_the_credit_for_a_pair_of_others(formula, first, rand):
    """The first cell and the last matter only together, so each has half of the score."""
    model = formula(lambda x: x[:, 0, 4, 4] * x[:, 0, 28, 28])
    image = torch.kron(0.5 + rand(3, 4, 4) / 2, torch.ones(8, 8))
    design = Lime(image, Options(grid=4, samples=128), np.random.default_rng(0))
    signs = 2.0 * design.shown - 1
    assert np.array_equal(signs.T @ signs, 128 * np.eye(signs.shape[1]))
    assert not np.einsum("ni,nj,nk->ijk", signs, signs, signs).any()
    cells = attribute(model, image, first, "lime", grid=4, samples=128)[4::8, 4::8].flatten()
    half = float(image[0, 4, 4] * image[0, 28, 28]) / 2
    assert cells[[0, -1]].tolist() == pytest.approx([half, half], rel=0.2)
    assert cells[1:-1].abs().max() < 0.1 * half


@pytest.mark.parametrize("name", PRESETS)
def test_a_presets_occlusion_is_the_mean_drop_even_at_the_edge(formula, first, name):
    model, options = formula(lambda x: 0.96 * x.amin((1, 2, 3))), preset(name, "occlusion", 64)
    found = attribute(model, torch.ones(3, 64, 64), first, "occlusion", **options)
    torch.testing.assert_close(found, torch.full((64, 64), 0.96))


def test_grad_cam_of_average_pooled_maps_is_their_class_activation_map(untrained, rand):
    model = untrained(
        lambda: nn.Sequential(
            nn.Conv2d(3, 5, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(5, 2),
        )
    )
    image = rand(3, 8, 8)
    with torch.no_grad():
        model[4].weight[1] = torch.tensor([1, -1, 2, -2, 0.5])
        expected = torch.einsum("c,chw->hw", model[4].weight[1], model[:2](image)).relu() / 64
    assert expected.any()
    close(attribute(model, image, torch.tensor([0.0, 1.0]), "grad-cam"), expected, 1e-6)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_every_method_works_with_every_pooling(unet, rand, pooling):
    model, image = unet(pooling), rand(3, 32, 32)
    probabilities = model(image[None])[0]
    zone = class_zone(probabilities, int(probabilities.argmax(0).flatten().mode().values))
    *_, last = stream(model, image, [zone], dict.fromkeys(METHODS, FEW))
    assert last.finished == set(METHODS)
    for name, found in last.results.items():
        assert found.maps.shape == (1, 32, 32) and found.maps.isfinite().all()
        assert found.maps.std() > 0 or name == "grad-cam", name
