"""Swapping pooling in models that were not written for it."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from bpca import POOLINGS, BpcaError, BPCAPool2d, create_pool, swap_pooling
from bpca.pooling import Calibrated


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def network():
    first = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout()]
    return nn.Sequential(*first, nn.Sequential(nn.Conv2d(4, 8, 1), nn.MaxPool2d((2, 2))))


def statistics(maps):
    return torch.std_mean(maps, (0, 2, 3))


class OneLayerThrice(nn.Module):
    def __init__(self):
        super().__init__()
        self.widen, self.pool = nn.Conv2d(3, 5, 1), nn.MaxPool2d(2)

    def forward(self, maps):
        return self.pool(10 * self.pool(self.widen(self.pool(maps))))


class Functional(nn.Module):
    def forward(self, maps):
        return F.max_pool2d(maps, 2)


@pytest.mark.parametrize("name", list(POOLINGS))
def test_calibration_matches_max_pooling_channel_by_channel(name):
    model, batch = network().eval(), torch.randn(4, 3, 18, 18)
    swapped = swap_pooling(model, name, calibrate=batch)
    torch.testing.assert_close(statistics(swapped[:4](batch)), statistics(model[:4](batch)))
    torch.testing.assert_close(statistics(swapped(batch)), statistics(model(batch)))
    torch.testing.assert_close(swapped(batch)[:1], swapped(batch[:1]))


def test_the_original_its_modes_and_its_statistics_are_untouched():
    model, batch = network(), torch.randn(4, 3, 18, 18)
    model[4].eval()
    before = {key: value.clone() for key, value in model.state_dict().items()}
    swapped = swap_pooling(model, "bpca", calibrate=batch)
    assert type(model[3]) is nn.MaxPool2d and type(swapped[5][1].pool) is BPCAPool2d
    assert [layer.training for layer in swapped] == [layer.training for layer in model]
    for state in (model.state_dict(), swapped.state_dict()):
        assert all(state[key].equal(value) for key, value in before.items())
    swapped(batch).sum().backward()
    assert model[0].weight.grad is None and swapped[0].weight.grad is not None


def test_a_calibration_loads_from_a_state_dict():
    batch = torch.randn(2, 3, 8, 8)
    swapped, fresh = swap_pooling(nn.MaxPool2d(2), "bpca", batch), Calibrated(BPCAPool2d(), 3)
    fresh.load_state_dict(swapped.state_dict())
    assert fresh(batch).equal(swapped(batch)) and not fresh(batch).equal(BPCAPool2d()(batch))


def test_a_channel_that_was_silent_in_calibration_is_not_muted():
    batch = torch.rand(2, 3, 8, 8)
    batch[:, 0] = 0
    assert swap_pooling(nn.MaxPool2d(2), "max", batch).scale.tolist() == [1, 1, 1]
    assert swap_pooling(nn.MaxPool2d(2), "bpca", 0 * batch).scale.tolist() == [1, 1, 1]


def test_shared_weights_are_frozen_views():
    model = network()
    swapped = swap_pooling(model, "mixed", share_weights=True)
    assert swapped[0].weight.data_ptr() == model[0].weight.data_ptr()
    assert not any(weight.requires_grad for weight in swapped.parameters())
    assert all(weight.requires_grad for weight in model.parameters())
    swapped(torch.randn(4, 3, 18, 18))
    assert not model[1].running_mean.any()


def test_a_layer_called_at_several_depths_is_calibrated_for_each():
    model, batch = OneLayerThrice(), torch.randn(4, 3, 32, 32)
    swapped = swap_pooling(model, "avg", calibrate=batch)
    torch.testing.assert_close(statistics(swapped(batch)), statistics(model(batch)))
    with pytest.raises(BpcaError, match="Calibrate at this picture size"):
        swapped(torch.randn(1, 3, 40, 40))


class Pyramid(nn.Module):
    """YOLO's SPPF."""

    def __init__(self, pool):
        super().__init__()
        self.widen, self.pool = nn.Conv2d(3, 4, 1), pool

    def forward(self, maps, midway=lambda: None):
        once = self.pool(self.widen(maps))
        midway()
        twice = self.pool(once)
        return torch.cat([once, twice, self.pool(twice)], 1)


@pytest.fixture
def pyramid():
    batch = torch.randn(4, 3, 20, 20)
    return swap_pooling(Pyramid(nn.MaxPool2d(5, 1, 2)), "avg", batch, kernel_size=5), batch


@pytest.mark.parametrize("wrap", [lambda pool: pool, nn.Sequential], ids=["bare", "wrapped"])
@pytest.mark.parametrize("name", ["avg", "bpca"])
def test_a_layer_called_thrice_at_one_size_is_calibrated_for_each_call(name, wrap):
    model, batch = Pyramid(wrap(nn.MaxPool2d(5, 1, 2))), torch.randn(4, 3, 20, 20)
    swapped = swap_pooling(model, name, batch, kernel_size=5)
    torch.testing.assert_close(statistics(swapped(batch)), statistics(model(batch)))
    assert swapped(batch[..., :9]).shape == (4, 12, 20, 9)


def test_calls_are_told_apart_after_an_error_across_threads_and_in_copies(pyramid):
    swapped, batch = pyramid
    wanted = swapped(batch)
    for model in (swapped, copy.deepcopy(swapped), pickle.loads(pickle.dumps(swapped))):
        with pytest.raises(ZeroDivisionError):
            model(batch, lambda: 1 / 0)
        assert model(batch).equal(wanted) and model.forward(batch).equal(wanted)
    with ThreadPoolExecutor() as threads:
        others = []
        mine = swapped(batch, lambda: others.append(threads.submit(swapped, batch).result()))
    torch.testing.assert_close([mine, *others], [wanted, wanted])


def test_calibrations_by_call_export_and_load_into_a_swap_calibrated_on_anything(pyramid):
    swapped, batch = pyramid
    fresh = swap_pooling(Pyramid(nn.MaxPool2d(5, 1, 2)), "avg", batch[:1] * 0, kernel_size=5)
    fresh.load_state_dict(swapped.state_dict())
    assert fresh(batch).equal(swapped(batch))
    torch.testing.assert_close(torch.export.export(fresh, (batch,)).module()(batch), swapped(batch))


class TwoViews(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(1, 4, 1), nn.MaxPool2d(2))

    def forward(self, views):
        return self.encoder(views[:, :1]) - self.encoder(views[:, 1:])


def test_an_encoder_that_runs_twice_stays_one_function_and_warns_of_unlike_input():
    views = torch.randn(4, 2, 16, 16)
    assert not swap_pooling(TwoViews(), "avg", views)(views[:, [0, 0]]).any()
    views[:, 1] += 9
    with pytest.warns(UserWarning, match="calibrated for the first run"):
        swap_pooling(TwoViews(), "avg", views)


class Same(nn.MaxPool2d):
    """As timm's MaxPool2dSame."""

    def forward(self, maps):
        maps = F.pad(maps, (0, 1, 0, 1), value=-float("inf"))
        return F.max_pool2d(maps, self.kernel_size, self.stride, (0, 0), self.dilation, False)


class ZeroPaddedAndDoubled(nn.MaxPool2d):
    def forward(self, maps):
        return 2 * super().forward(F.pad(maps, (0, 1, 0, 1)))


def hooked(size):
    layer = nn.MaxPool2d(size, padding=1)
    layer.register_forward_hook(lambda layer, maps, pooled: -pooled)
    return layer


@pytest.mark.parametrize(
    ("make", "margins", "mode", "gain"),
    [
        (Same, (0, 1, 0, 1), "replicate", 1),
        (ZeroPaddedAndDoubled, (0, 1, 0, 1), "constant", 2),
        (hooked, (1, 1, 1, 1), "replicate", -1),
    ],
)
def test_a_layer_with_code_of_its_own_keeps_all_but_the_maximum(make, margins, mode, gain):
    layer, maps = make(2), torch.randn(2, 3, 7, 7)
    assert swap_pooling(layer, "max")(maps).equal(layer(maps))
    wanted = gain * F.avg_pool2d(F.pad(maps, margins, mode), 2)
    torch.testing.assert_close(swap_pooling(layer, "avg")(maps), wanted)
    calibrated = swap_pooling(layer, "bpca", maps)
    torch.testing.assert_close(statistics(calibrated(maps)), statistics(layer(maps)))


def test_a_subclass_is_swapped_alike_when_compiled():
    swapped, maps = swap_pooling(Same(2), "avg"), torch.randn(2, 3, 7, 7)
    torch.testing.assert_close(torch.compile(swapped, backend="eager")(maps), swapped(maps))


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda _, maps: maps[..., ::2, ::2], "never calls max_pool2d"),
        (lambda _, maps: F.max_pool2d(maps, 2, 1), "size or stride other"),
    ],
)
def test_a_subclass_that_pools_in_another_way_is_refused(forward, cause):
    layer = type("Odd", (nn.MaxPool2d,), {"forward": forward})(2)
    with pytest.raises(BpcaError, match=f"Odd .*{cause}"):
        swap_pooling(layer, "avg")(torch.rand(1, 1, 4, 4))


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize("geometry", [(2, 2, 0), (2, 2, 1), (2, 1, 0), (3, 2, 1), (3, 3, (1, 0))])
def test_stride_padding_and_rounding_carry_over(geometry, ceil_mode):
    layer = nn.MaxPool2d(*geometry, ceil_mode=ceil_mode)
    for shape in [(1, 2, 7, 8), (1, 2, 6, 5)]:
        maps = torch.randn(shape)
        assert swap_pooling(layer, "max", kernel_size=geometry[0])(maps).equal(layer(maps))


def test_torchvision_models():
    from torchvision import models

    with torch.device("meta"):
        vgg, resnet = models.vgg11(), models.resnet18()
    assert sum(isinstance(m, BPCAPool2d) for m in swap_pooling(vgg, "bpca").modules()) == 5
    with pytest.raises(BpcaError, match="pass kernel_size=3"):
        swap_pooling(resnet, "bpca")
    swapped = swap_pooling(resnet, "bpca", kernel_size=3)
    assert swapped.maxpool(torch.rand(1, 4, 16, 16)).shape == (1, 4, 8, 8)


@pytest.mark.parametrize(
    ("model", "batch", "advice"),
    [
        (Functional(), None, "function that cannot be swapped, at max_pool2d"),
        (create_pool("avg"), None, "no 2×2 nn.MaxPool2d"),
        (nn.MaxPool2d(2, return_indices=True), None, "returns indices"),
        (nn.MaxPool2d(2, dilation=2), None, "no dilation"),
        (network(), torch.ones(2, 1, 18, 18), "its usual input"),
        (network(), torch.full((2, 3, 18, 18), torch.nan), "finite"),
        (network().state_dict(), None, "Pass a torch.nn.Module"),
    ],
)
def test_what_cannot_be_swapped_is_refused(model, batch, advice):
    with pytest.raises(BpcaError, match=advice):
        swap_pooling(model, "bpca", batch)


def test_a_half_functional_model_warns():
    with pytest.warns(UserWarning, match="cannot be swapped"):
        swap_pooling(nn.Sequential(nn.MaxPool2d(2), Functional()), "bpca")
