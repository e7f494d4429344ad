"""Choosing what a swap replaces, and with what."""

import warnings

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision import models

from bpca import BpcaError, swap_pooling
from bpca.pooling.places import find_places


@pytest.fixture(autouse=True)
def seeded_and_strict():
    with torch.random.fork_rng(), warnings.catch_warnings():
        torch.manual_seed(0)
        warnings.simplefilter("error", UserWarning)
        yield


def mixed():
    tail = nn.Sequential(nn.AvgPool2d(2), nn.MaxPool2d(3, 1, 1), nn.MaxPool2d((1, 2)))
    return nn.Sequential(nn.Conv2d(3, 4, 3, 2, 1), nn.MaxPool2d(2), nn.Conv2d(4, 6, 1), tail)


class Gate(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.gain = nn.Parameter(torch.arange(1.0, channels + 1).view(-1, 1, 1))

    def forward(self, maps):
        return self.gain * F.avg_pool2d(maps, 2)


@pytest.mark.parametrize(
    ("arguments", "replaced"),
    [
        ({"kinds": "max"}, ["1", "3.2"]),
        ({"kinds": ["avg", "conv"]}, ["0", "3.0"]),
        ({"kinds": ["avg", "max"], "kernel_size": 2}, ["1", "3.0"]),
        ({"layers": "3"}, ["3.0", "3.1", "3.2"]),
        ({"layers": ["0", "*.1"]}, ["0", "3.1"]),
        ({"layers": "3.*", "kinds": "max"}, ["3.1", "3.2"]),
    ],
)
def test_layers_are_chosen_by_kind_and_name_and_every_place_stays(arguments, replaced):
    model, batch = mixed(), torch.randn(2, 3, 34, 34)
    swapped = swap_pooling(model, "bpca", batch, **arguments)
    report, names = swapped.swap_report, ["0", "1", "3.0", "3.1", "3.2"]
    assert list(report.replaced) == replaced
    assert list(report.left) == [name for name in names if name not in replaced]
    changed = [
        n for n in names if type(swapped.get_submodule(n)) is not type(model.get_submodule(n))
    ]
    assert changed == replaced
    before, after = (
        [(p.name, p.window, p.shape_after) for p in find_places(each, batch).places]
        for each in (model, swapped)
    )
    assert before == after


def test_googlenet_says_what_is_left_of_its_thirteen_pools():
    with torch.device("meta"):
        model = models.googlenet(aux_logits=False, init_weights=False)
    with pytest.warns(UserWarning, match="Swapped 1 of the model's 13 max pooling layers"):
        report = swap_pooling(model, "bpca").swap_report
    assert "maxpool1: 3×3 max pooling, stride 2; it is not 2×2" in str(report)
    report = swap_pooling(model, "bpca", kinds="max").swap_report
    assert list(report.replaced) == [f"maxpool{n}" for n in (1, 2, 3, 4)]
    assert sum("does not shrink" in why for why in report.left.values()) == 9
    assert len(swap_pooling(model, "bpca", layers="*", kinds="max").swap_report.replaced) == 13


def test_a_function_call_that_only_a_run_shows_is_reported():
    def shrink(maps):
        return F.max_pool2d(maps, 3)

    caller = type("Caller", (nn.Module,), {"forward": lambda _, maps: shrink(maps)})()
    with pytest.warns(UserWarning, match="cannot be swapped, at 1.max_pool2d"):
        swapped = swap_pooling(
            nn.Sequential(nn.MaxPool2d(2), caller), "avg", torch.rand(2, 1, 12, 12)
        )
    why = "3×3 max pooling, stride 3; it is a function call, not a layer"
    assert swapped.swap_report.left == {"1.max_pool2d": why}


@pytest.mark.parametrize("geometry", [(3, 2, 1), (1, 2, 0), (4, 4, 0), (7, 2, 3), (3, (2, 1), 0)])
@pytest.mark.parametrize("sides", [(8, 12), (9, 7), (4, 5)])
def test_a_strided_convolution_is_stride_one_and_then_subsampling(geometry, sides):
    conv, maps = nn.Conv2d(2, 3, *geometry), torch.randn(2, 2, *sides)
    torch.testing.assert_close(swap_pooling(conv, "subsample", kinds="conv")(maps), conv(maps))


def test_a_strided_convolution_is_followed_by_the_operator():
    conv, maps = nn.Conv2d(2, 3, 3, 2, 1), torch.randn(2, 2, 8, 8)
    wanted = F.max_pool2d(F.conv2d(maps, conv.weight, conv.bias, padding=1), 2)
    torch.testing.assert_close(swap_pooling(conv, "max", kinds="conv")(maps), wanted)
    assert conv.stride == (2, 2)


def test_an_average_pooling_with_code_of_its_own_keeps_it():
    class Doubled(nn.AvgPool2d):
        def forward(self, maps):
            return 2 * super().forward(maps)

    maps = torch.randn(1, 2, 7, 7)
    swapped = swap_pooling(Doubled(2, ceil_mode=True), "max", kinds="avg")
    assert swapped(maps).equal(2 * F.max_pool2d(maps, 2, ceil_mode=True))


def test_a_second_swap_leaves_the_first():
    first = swap_pooling(mixed(), "avg", layers="1")
    report = swap_pooling(first, "bpca", kinds=["max", "avg"]).swap_report
    assert list(report.replaced) == ["3.0", "3.2"] and "earlier swap" in report.left["1"]


def test_a_factory_gets_the_channels_even_if_the_model_takes_another_size():
    model = nn.Sequential(nn.Conv2d(1, 3, 1), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(12, 2))
    assert swap_pooling(model, Gate)[1].gain.flatten().tolist() == [1, 2, 3]
    assert type(swap_pooling(model, nn.AvgPool2d)[1]) is nn.AvgPool2d


def test_a_layer_called_at_two_widths_gets_weights_for_each():
    class Twice(nn.Module):
        def __init__(self):
            super().__init__()
            self.pool = nn.MaxPool2d(2)

        def forward(self, maps):
            return self.pool(self.pool(maps).repeat(1, 2, 1, 1))

    ones = torch.ones(1, 2, 4, 4)
    assert swap_pooling(Twice(), Gate, example=ones)(ones).flatten().tolist() == [1, 4, 3, 8]
    with pytest.raises(BpcaError, match="channels at pool: pass example="):
        swap_pooling(Twice(), Gate)


@pytest.mark.parametrize(
    ("operator", "arguments", "advice"),
    [
        ("bpca", {"layers": "pool"}, r"'pool' names no .* 3\.0 \(2×2 average pooling"),
        ("bpca", {"layers": "2"}, "'2' names no"),
        ("bpca", {"layers": [1]}, "a name or a list of names"),
        ("bpca", {"kinds": "mean"}, "Choose from max, avg, conv"),
        ("bpca", {"kinds": "avg", "layers": "1"}, "no layer that these arguments choose"),
        ("bpca", {"refit": True}, "pass calibrate too"),
        (nn.AvgPool2d(2), {}, "Give the class AvgPool2d"),
        (Gate, {"layers": "3.1"}, "Gate pools 2×2 only"),
    ],
)
def test_a_wrong_choice_is_explained(operator, arguments, advice):
    with pytest.raises(BpcaError, match=advice):
        swap_pooling(mixed(), operator, **arguments)
