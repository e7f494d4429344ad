import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

from bpca import POOLINGS, BpcaError
from bpca.models import ARCHITECTURES, vgg
from bpca.models.inference import for_inference
from bpca.models.masks import most_likely
from bpca.models.unet import UNet
from bpca.models.unetlike import UNetLike


def pictures(count, height, width):
    return torch.rand(count, 3, height, width, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("network", [UNet, UNetLike])
def test_logits_have_the_pictures_size_and_stages_are_what_the_pools_saw(network, pooling):
    model, images = network(pooling, width=4, classes=5).eval(), pictures(2, 32, 48)
    seen = []
    for pool in model.pools:
        pool.register_forward_hook(lambda _, inputs, output: seen.append((inputs[0], output)))
    assert model(images).shape == (2, 5, 32, 48)
    torch.testing.assert_close(seen.copy(), [tuple(stage) for stage in model.stages(images)])


@pytest.mark.parametrize(
    "build", [UNet, UNetLike, lambda **options: UNet(unpooling=True, **options)]
)
def test_every_weight_learns_and_the_fast_copy_agrees(build):
    model, images = build(pooling="bpca", width=4), pictures(2, 32, 32)
    model(images).square().mean().backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in model.parameters())
    fast = for_inference(model)
    assert model.training
    torch.testing.assert_close(fast(images), model.eval()(images).softmax(1), atol=1e-4, rtol=0)


def test_full_widths_give_the_published_sizes():
    with torch.device("meta"):
        counts = [
            sum(w.numel() for w in m.parameters()) for m in (UNet("max", 64), UNetLike("max", 32))
        ]
    assert counts == pytest.approx([31.04e6, 2.06e6], rel=0.005)


@pytest.mark.parametrize("network", [UNet, UNetLike])
def test_a_size_that_does_not_halve_is_refused(network):
    with pytest.raises(BpcaError, match="multiples of 16"):
        network("max", width=4)(pictures(1, 40, 32))


def test_a_mask_in_strips_is_the_argmax_of_the_enlarged_probabilities():
    probabilities = pictures(1, 9, 7)
    expected = F.interpolate(probabilities, (1100, 700), mode="bilinear")[0].argmax(0).numpy()
    assert np.mean(most_likely(probabilities[0], 1100, 700) != expected) < 1e-4


@pytest.mark.skipif(vgg.weights_path() is None, reason="needs `bpca download vgg16`")
def test_vgg16_computes_what_torchvisions_does():
    from torchvision import models, transforms

    with torch.device("meta"):
        reference = models.vgg16().features
    stored = load_file(vgg.weights_path())
    reference.load_state_dict(
        {k: stored[f"features.{k}"] for k in reference.state_dict()}, assign=True
    )
    preset, images = models.VGG16_Weights.IMAGENET1K_V1.transforms(), pictures(1, 32, 32)
    expected = reference(transforms.Normalize(preset.mean, preset.std)(images))
    torch.testing.assert_close(
        vgg.load_vgg16().stages(images)[-1].after, expected, atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_offers_what_its_entry_says(name, request):
    from bpca.models.architecture import SEGMENTATION, OnFrozenMaps, Staged
    from bpca.training.recipe import make_recipe

    entry = ARCHITECTURES[name]
    if entry.needs_vgg16:
        request.getfixturevalue("random_vgg")
    model, side = entry.build(pooling="avg", classes=5).eval(), 2 * entry.size_step
    assert isinstance(model, Staged) and isinstance(model, OnFrozenMaps) == entry.needs_vgg16
    images = torch.rand(1, 3, side, side)
    assert model(images).shape == ((1, 5, side, side) if entry.task == SEGMENTATION else (1, 5))
    assert len(model.stages(images)) == len(model.blocks) == len(model.pools)
    assert all(make_recipe(name, preset).model == name for preset in {"standard", *entry.presets})
