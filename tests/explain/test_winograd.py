"""The quicker convolution gives PyTorch's values and gradients, or stands aside."""

import weakref

import pytest
import torch
from torch import nn
from torch.nn.utils import prune

from bpca.explain import attribute, class_zone, winograd
from bpca.explain.winograd import with_winograd
from bpca.explain.winograd.convolution import convolve, pack
from bpca.pooling.passes import can_tune

pytestmark = pytest.mark.skipif(not can_tune(), reason="Machine code cannot be run here.")


@pytest.fixture
def calls(monkeypatch):
    made = []
    monkeypatch.setattr(winograd, "convolve", lambda *given: made.append(1) or convolve(*given))
    return made


@pytest.fixture(params=[1, 3])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


def channels_last(maps):
    return maps.contiguous(memory_format=torch.channels_last)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize(
    ("shape", "outputs"),
    [((1, 16, 1, 1), 16), ((3, 32, 13, 10), 48), ((2, 48, 4, 31), 16), ((5, 16, 18, 3), 32)],
)
def test_values_are_those_of_a_float64_convolution(rand, shape, outputs):
    maps, filters, bias = rand(*shape), rand(outputs, shape[1], 3, 3) - 0.5, rand(outputs)
    exact = torch.conv2d(maps.double(), filters.double(), bias.double(), padding=1)
    found = convolve(maps, pack(filters), bias)
    torch.testing.assert_close(found.double(), exact, rtol=0, atol=3e-5)
    assert torch.equal(found[-1:], convolve(maps[-1:], pack(filters), bias))


@pytest.mark.parametrize("method", ["occlusion", "integrated-gradients", "smoothgrad"])
def test_maps_are_pytorchs_even_where_max_pooling_ties(unet, rand, calls, monkeypatch, method):
    model, image = unet("max", 16), rand(3, 32, 32)
    image[:, :, 12:] = 0.8
    target = class_zone(model(image[None]), int(model(image[None]).mean((2, 3)).argmax()))
    options = {"patch": 16, "steps": 4, "samples": 3}
    quick = attribute(model, image, target, method, **options)
    assert calls
    monkeypatch.setattr(winograd, "can_tune", lambda: False)
    plain = attribute(model, image, target, method, **options)
    assert (quick - plain).norm() < 1e-3 * plain.norm()


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv2d(16, 16, 3),
        lambda: nn.Conv2d(16, 16, 3, 2, 1),
        lambda: nn.Conv2d(16, 16, 3, padding=1, dilation=2),
        lambda: nn.Conv2d(16, 16, 3, padding=1, groups=2),
        lambda: nn.Conv2d(16, 16, 3, padding=1, padding_mode="reflect"),
        lambda: nn.Conv2d(16, 24, 3, padding=1),
        lambda: nn.Conv2d(16, 16, 3, padding=1).double(),
        lambda: prune.l1_unstructured(nn.Conv2d(16, 16, 3, padding=1), "weight", 0.5),
    ],
)
def test_other_convolutions_are_left_alone(untrained, rand, calls, make):
    layer = untrained(make)
    maps = channels_last(rand(2, 16, 8, 8)).to(layer.bias.dtype)
    assert torch.equal(with_winograd(layer)(maps), layer(maps)) and not calls


def test_maps_with_channels_first_keep_their_layout(untrained, rand, calls):
    layer = untrained(lambda: nn.Conv2d(16, 16, 3, padding="same"))
    quick, maps = with_winograd(layer), rand(2, 16, 8, 8)
    assert quick(maps).is_contiguous() and not calls
    torch.testing.assert_close(quick(channels_last(maps)), layer(maps))
    assert calls and "forward" not in vars(layer)


def test_packed_filters_are_shared_while_in_use_and_then_freed(untrained, rand):
    layer = untrained(lambda: nn.Conv2d(16, 16, 3, padding=1))
    quick = with_winograd(layer)
    quick(channels_last(rand(1, 16, 4, 4)))
    packed = weakref.ref(pack(layer.weight.detach().clone()))
    assert packed() is not None and pack(layer.weight.detach() + 1) is not packed()
    del quick
    assert packed() is None
