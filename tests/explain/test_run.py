"""Rough maps, shared passes, seeds, threads and refusals."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
import torch
from torch import nn

from bpca import BpcaError
from bpca.explain import MAX_PASSES, METHODS, attribute, class_zone, preset, stream
from bpca.explain.run import count_passes, plan

MASKING = ["occlusion", "rise", "sobol", "hsic", "lime"]
FEW = {"samples": 6, "steps": 4, "patch": 8, "grid": 3}


@pytest.fixture
def brightness(formula):
    return formula(lambda x: x.mean((1, 2, 3)).square())


@pytest.mark.parametrize("method", MASKING)
def test_zones_share_their_passes_and_get_the_maps_that_each_would_alone(
    brightness, first, rand, method
):
    image, zones = rand(3, 16, 16), [first, 1 - first, 2 * first - 1]
    *_, last = stream(brightness, image, zones, {method: FEW})
    together = sum(brightness.batches)
    for zone, shared in zip(zones, last.results[method].maps, strict=True):
        torch.testing.assert_close(shared, attribute(brightness, image, zone, method, **FEW))
    assert sum(brightness.batches) == 4 * together


def test_every_method_has_a_rough_map_within_a_tenth_of_the_work(brightness, first, rand):
    request = {name: {"patch": 2, "stride": 1} for name in METHODS}
    steps = list(stream(brightness, rand(3, 32, 32), [first], request))
    early = next(step for step in steps if len(step.results) == len(METHODS))
    assert early.fraction < 0.1 and not early.finished & set(MASKING)
    assert all(early.results[name].maps.std() > 0 for name in MASKING)
    fractions = [step.fraction for step in steps]
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert max(brightness.batches) <= 64


def test_no_work_is_done_once_the_stream_is_left(brightness, first, rand):
    list(islice(stream(brightness, rand(3, 16, 16), [first], {"rise": {}}), 2))
    assert brightness.batches == [1, 64, 64]


@pytest.mark.parametrize("method", ["smoothgrad", "rise", "sobol", "hsic", "lime"])
def test_the_seed_alone_decides_a_sampled_map(brightness, first, rand, method):
    image, before = rand(3, 16, 16), torch.get_rng_state()
    one, again, other = (
        attribute(brightness, image, first, method, seed, **FEW) for seed in (1, 1, 2)
    )
    assert torch.equal(one, again) and not torch.equal(one, other)
    assert torch.equal(before, torch.get_rng_state())


def test_two_users_at_once_get_exactly_what_each_would_alone(unet, rand):
    model = unet(width=8)  # Wide enough for HSIC to take a lower precision, where there is one.
    images, request = rand(2, 3, 32, 32), dict.fromkeys(METHODS, FEW) | {"hsic": {"samples": 128}}

    def user(number):
        probabilities = model(images[number, None])[0]
        zone = class_zone(probabilities, int(probabilities[:, 16, 16].argmax()))
        *_, last = stream(model, images[number], [zone], request, seed=number)
        return torch.cat([last.results[name].maps for name in METHODS])

    alone = [user(0), user(1)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(user, range(2)))
    assert all(map(torch.equal, alone, together)) and not torch.equal(*alone)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_model_in_training_is_explained_as_evaluated_and_left_as_it_was(untrained, rand, mode):
    layers = nn.Conv2d(3, 2, 3, padding=1), nn.BatchNorm2d(2), nn.Dropout(), nn.Softmax(1)
    model, image, zone = untrained(lambda: nn.Sequential(*layers)), rand(3, 8, 8), rand(2, 8, 8)
    request = dict.fromkeys(METHODS, FEW | {"patch": 4})
    *_, evaluated = stream(model, image, [zone], request)
    with mode():
        *_, last = stream(model.train(), image, [zone], request)
    assert all(torch.equal(last.results[n].maps, evaluated.results[n].maps) for n in METHODS)
    assert model[2].training and not model[1].running_mean.any()
    assert model[0].weight.grad is None and not any(layer._forward_hooks for layer in model)


@pytest.mark.parametrize(
    ("method", "options", "passes"),
    [("rise", {"samples": 10**9}, "1,000,000,000"), ("sobol", {"samples": 1000}, "65,000")],
)
def test_too_many_passes_are_refused_with_an_estimate(
    brightness, first, rand, method, options, passes
):
    with pytest.raises(BpcaError, match=rf"{passes} passes.*roughly [\d,]+ .*{MAX_PASSES:,}"):
        attribute(brightness, rand(3, 16, 16), first, method, **options)
    assert sum(brightness.batches) == 3


def test_the_thesis_preset_has_the_thesis_settings():
    assert preset("thesis", "occlusion", 256).items() >= {"patch": 40, "stride": 10}.items()
    assert preset("thesis", "occlusion", 128).items() >= {"patch": 20, "stride": 5}.items()
    ten = {name: preset("thesis", name, 256) for name in METHODS.keys() - {"lime", "grad-cam"}}
    # SmoothGrad and VarGrad share 50 gradients.
    expected = 1 + 1 + 20 + 50 + 100 + (1 + 22**2) + 4000 + 32 * (13**2 + 1) + 1500
    assert count_passes(plan(ten, (256, 256))) == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"method": "shap"}, "no method 'shap'.*saliency"),
        ({"sample": 3}, "no option 'sample'"),
        ({"samples": 0}, "samples must be"),
        ({"samples": 2.5}, "samples must be"),
        ({"grid": 17}, "grid must be.* 1 to 16"),
        ({"method": "occlusion", "patch": 17}, "patch must be"),
        ({"method": "vargrad", "noise": float("nan")}, "noise must be"),
        ({"method": "grad-cam", "layer": "nothing"}, "no layer 'nothing'"),
        ({"precision": "half"}, "auto, float32 or bfloat16"),
        ({"seed": -1}, "seed must be"),
        ({"image": torch.ones(2, 3, 16, 16)}, "one picture"),
        ({"image": torch.ones(3, 16, 16, dtype=torch.int64)}, "floats"),
        ({"image": torch.full((3, 16, 16), torch.nan)}, "NaN"),
        ({"target": torch.zeros(2)}, "zone is empty"),
        ({"target": torch.ones(3)}, r"shape \(3,\).*\(2,\)"),
        ({"target": 1}, "one-hot"),
    ],
)
def test_bad_input_names_its_cause(brightness, first, change, cause):
    given = {"image": torch.ones(3, 16, 16) / 2, "target": first, "method": "rise"} | change
    with pytest.raises(BpcaError, match=cause):
        attribute(brightness, **given)


def test_a_model_that_ignores_the_picture_gets_all_zero_maps(formula, first, rand):
    model = formula(lambda x: 0.5 + 0 * x.sum((1, 2, 3)))
    *_, last = stream(model, rand(3, 16, 16), [first], dict.fromkeys(METHODS, FEW))
    for name, found in last.results.items():
        assert (found.maps == (0.5 if name == "rise" else 0)).all(), name
