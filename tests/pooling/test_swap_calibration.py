"""Calibrating on loaders, refitting convolutions, and loading the result."""

import copy
import pickle
import weakref

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

from bpca import BpcaError, swap_pooling
from bpca.pooling.calibrating import REFITTED
from bpca.pooling.refit import LeastSquares, sampled


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def network(size=3):
    """Without biases after the pooling, as a ResNet is."""
    stem = [nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d(size, 2, size // 3)]
    body = [nn.Conv2d(4, 6, 3, padding=1, bias=False), nn.BatchNorm2d(6), nn.ReLU()]
    tail = [nn.MaxPool2d(size, 2), nn.Conv2d(6, 4, 1, groups=2, bias=False)]
    return nn.Sequential(*stem, *body, *tail).eval()


def pictures(count, side=24):
    return F.interpolate(torch.randn(count, 3, 8, 8), side, mode="bilinear")


def snapshot(model):
    return copy.deepcopy(model.state_dict())


@pytest.mark.parametrize(
    "pack",
    [
        lambda x: DataLoader(x, 4, shuffle=True),
        lambda x: DataLoader([(one, 0) for one in x], 4),
        lambda x: DataLoader([{"mask": one[:1], "image": one} for one in x], 4),
        lambda x: DataLoader([{"photo": one, "label": 1} for one in x], 10),
        lambda x: list(x.split(4)),
        lambda x: (x, torch.zeros(10)),
    ],
)
def test_a_loader_calibrates_as_one_batch_of_its_pictures_does(pack):
    model, batch = network(), pictures(10) + torch.arange(10).view(-1, 1, 1, 1) / 5
    whole, streamed = (swap_pooling(model, "bpca", x, kinds="max") for x in (batch, pack(batch)))
    torch.testing.assert_close(streamed.state_dict(), whole.state_dict(), rtol=1e-3, atol=1e-4)


def test_pictures_of_many_sizes_share_one_calibration():
    model, batches = nn.MaxPool2d(2), [pictures(2, side) for side in (8, 12, 20)]
    swapped = swap_pooling(model, "avg", batches)
    found, wanted = (
        torch.std_mean(torch.cat([each(x).transpose(0, 1).flatten(1) for x in batches], 1), 1)
        for each in (swapped, model)
    )
    torch.testing.assert_close(found, wanted)


def test_neither_batches_nor_maps_pile_up():
    alive, most = weakref.WeakValueDictionary(), []

    def watch(tensor):
        alive[id(tensor)] = tensor
        most.append(len(alive))
        return tensor

    model = network()
    model[1].register_forward_hook(lambda layer, inputs, output: watch(output))
    loader = DataLoader(range(30), collate_fn=lambda _: watch(pictures(1)))
    swap_pooling(model, "avg", loader, kinds="max")
    assert len(most) > 200 and max(most) <= 5


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (iter([torch.ones(1, 3, 24, 24)]), "read several times"),
        ([], "not empty"),
        ("photos/", "must be a tensor"),
        (np.ones((1, 3, 24, 24)), "must be a tensor"),
        ([{"a": torch.ones(1, 3, 24, 24), "b": torch.ones(1, 3, 24, 24)}], "Which of 'a', 'b'"),
        ([torch.ones(1, 3, 24, 24), torch.full((1, 3, 24, 24), torch.nan)], "finite"),
        (list(torch.ones(2, 3, 24, 24)), "its usual input"),
    ],
)
def test_what_is_no_loader_of_inputs_is_refused(source, advice):
    with pytest.raises(BpcaError, match=advice):
        swap_pooling(network(), "avg", source, kinds="max")


def test_the_fit_is_ridge_regression_towards_the_old_weights_with_the_spread_restored():
    from sklearn.linear_model import Ridge

    conv, maps = nn.Conv2d(2, 3, 3, stride=2, padding=1), torch.randn(6, 2, 9, 9)
    wanted = nn.Conv2d(2, 3, 3, 2, 1)(maps + 0.3 * torch.randn_like(maps)).detach()
    sums = LeastSquares(conv)
    for part in (slice(0, 2), slice(2, 6)):
        sums.add(maps[part], sampled(wanted[part]))
    found = F.conv2d(maps, *sums.solve(), 2, 1).permute(0, 2, 3, 1).flatten(0, 2).numpy()

    x = F.unfold(maps, 3, padding=1, stride=2).mT.flatten(0, 1).numpy()
    y, old = (
        wanted.permute(0, 2, 3, 1).flatten(0, 2).numpy(),
        conv.weight.detach().flatten(1).numpy(),
    )
    fit = x @ old.T + Ridge(alpha=x.var(0).sum()).fit(x, y - x @ old.T).predict(x)
    np.testing.assert_allclose(
        found, (fit - fit.mean(0)) / fit.std(0) * y.std(0) + y.mean(0), atol=1e-4
    )


def test_refitting_finds_in_another_channel_what_the_operator_lost():
    def stripes(count):
        """The average misses the stripes of channel 0, but channel 1 holds their height."""
        ground, height = (
            torch.rand(2, count, 1, 8, 8).repeat_interleave(3, 3).repeat_interleave(3, 4)
        )
        return torch.cat([ground + height * torch.tensor([1, 0, -1]).repeat(8), height], 1)

    model = nn.Sequential(nn.MaxPool2d(3), nn.Conv2d(2, 1, 1, bias=False))
    nn.init.ones_(model[1].weight)
    batch, unseen = stripes(16), stripes(4)
    plain, fitted = (swap_pooling(model, "avg", batch, kinds="max", refit=r) for r in (False, None))
    assert (plain.swap_report.refitted, fitted.swap_report.refitted) == ((), ("1",))
    errors = [(each(unseen) - model(unseen)).abs().max() for each in (plain, fitted)]
    assert errors[0] > 0.3 and errors[1] < 0.01
    assert fitted[0](unseen).equal(plain[0](unseen))


@pytest.mark.parametrize("make", [pictures, lambda count: torch.ones(count, 3, 24, 24)])
def test_refitting_changes_nothing_where_nothing_was_lost(make):
    model, unseen = network(), pictures(4)
    swapped = swap_pooling(model, "max", make(4), kinds="max")
    torch.testing.assert_close(swapped(unseen), model(unseen), rtol=1e-3, atol=1e-3)


def test_two_by_two_max_pooling_is_refitted_only_on_request():
    model, batch = network(2), pictures(4)
    assert swap_pooling(model, "bpca", batch)[3].weight.equal(model[3].weight)
    assert not swap_pooling(model, "bpca", batch, refit=True)[3].weight.equal(model[3].weight)


def test_only_the_next_convolutions_are_refitted_and_none_that_runs_twice():
    twice, later = nn.Conv2d(3, 3, 1), [nn.Conv2d(3, 3, 1) for _ in range(REFITTED)]
    model = nn.Sequential(nn.Conv2d(3, 3, 1), nn.MaxPool2d(3), twice, twice, *later)
    report = swap_pooling(model, "avg", pictures(2), kinds="max").swap_report
    assert report.refitted == tuple(str(index) for index in range(4, 3 + REFITTED))


@pytest.mark.parametrize("kinds", ["max", ["max", "conv"]])
@pytest.mark.parametrize("share_weights", [False, True])
def test_a_calibrated_swap_loads_into_a_fresh_one_and_the_original_never_changes(
    kinds, share_weights, tmp_path
):
    model, batch = nn.Sequential(nn.Conv2d(3, 3, 3, 2), network()), pictures(4, 48)
    before, options = snapshot(model), {"kinds": kinds, "share_weights": share_weights}
    swapped = swap_pooling(model.eval(), "bpca", batch, **options)
    torch.save(swapped.state_dict(), tmp_path / "swap.pt")
    fresh = swap_pooling(model, "bpca", **options)
    for each in (pickle.loads(pickle.dumps(fresh)), copy.deepcopy(fresh), fresh):
        assert not each(batch).allclose(swapped(batch))
        each.load_state_dict(torch.load(tmp_path / "swap.pt", weights_only=True))
        assert each(batch).equal(swapped(batch))
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_calibrations_by_shape_and_by_call_load_inside_a_larger_model():
    class Reuser(nn.Module):
        def __init__(self):
            super().__init__()
            self.pool = nn.MaxPool2d(2)

        def forward(self, maps):
            return self.pool(self.pool(maps) * self.pool(5 - 3 * maps))

    batch = pictures(4)
    saved = nn.Sequential(swap_pooling(Reuser(), "mixed", list(batch.split(2))))
    fresh = nn.Sequential(swap_pooling(Reuser(), "mixed"))
    fresh.load_state_dict(saved.state_dict())
    assert fresh(batch).equal(saved(batch))
    torch.testing.assert_close(fresh(batch).mean((0, 2, 3)), Reuser()(batch).mean((0, 2, 3)))


def test_a_state_dict_of_another_model_is_still_refused():
    saved = swap_pooling(network(), "bpca", pictures(2), layers="2").state_dict()
    with pytest.raises(RuntimeError, match=r"Unexpected key.*2\.scale"):
        swap_pooling(network(), "bpca", layers="6").load_state_dict(saved)
