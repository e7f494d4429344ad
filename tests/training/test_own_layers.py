"""Users' layers with weights, from files and from a notebook's cells."""

import json

import numpy as np
import pytest
import torch

from bpca import POOLINGS, BpcaError, create_pool, load_checkpoint, register_pooling
from bpca.analysis import networks
from bpca.analysis.comparison import read_comparison
from bpca.analysis.picture import Picture
from bpca.analysis.shrink import shrink
from bpca.bench import check
from bpca.cache import cached
from bpca.cli.options import pooling_names
from bpca.data.samples import load_sample
from bpca.models.unet import UNet
from bpca.pooling.custom import layer_digest

SMALL = ["--size", 32, "--width", 4, "--batch-size", 4, "--epochs", 1]
LAYERS = """
import torch
from torch import nn

class Depthwise(nn.Conv2d):
    def __init__(self, dim, kernel_size=2, stride=2, padding=0):
        super().__init__(dim, dim, kernel_size, stride, padding, groups=dim)

class Lazy(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LazyBatchNorm2d()
    def forward(self, maps):
        return nn.functional.avg_pool2d(self.norm(maps), 2)

class ByHand(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = self.tied = nn.PReLU(init=torch.linspace(0, 1, 3)[1].item())
    def forward(self, maps):
        if not hasattr(self, "down"):
            self.down = nn.Conv2d(maps.shape[1], maps.shape[1], 2, 2)
        return self.tied(self.down(maps))

class GrowsInTraining(nn.Module):
    def forward(self, maps):
        if self.training:
            self.register_buffer("seen", maps.detach().mean())
        return maps[..., ::2, ::2]

class Unregistered(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.gains = torch.rand(channels, 1, 1)
    def forward(self, maps):
        return self.gains * maps[..., ::2, ::2]
"""
CELL = """
from torch import nn
GAIN = 1
def corner(maps):
    return maps[..., ::2, ::2]
class MyPool(nn.Module):
    def __init__(self, offset=0):
        super().__init__()
        self.offset = offset
    def forward(self, maps):
        return GAIN * corner(maps) + self.offset
"""


@pytest.fixture(autouse=True)
def unregister():
    before = set(POOLINGS)
    yield
    for name in set(POOLINGS) - before:
        del POOLINGS[name]


@pytest.fixture
def layers(tmp_path):
    (tmp_path / "layers.py").write_text(LAYERS)
    return tmp_path / "layers.py"


def run_cell(source):
    exec(source, notebook := {"__name__": "__main__"})
    return register_pooling(notebook["MyPool"])


def test_a_constructor_gets_channels_and_padding_but_keeps_its_axis(layers):
    name = register_pooling(f"{layers}:Depthwise")
    pool = create_pool(name, (3, 2), 2, (1, 0), channels=5)
    assert (pool.groups, pool.kernel_size, pool.padding) == (5, (3, 2), (1, 0))
    with pytest.raises(BpcaError, match="channels="):
        create_pool(name)
    register_pooling(lambda dim=1: torch.nn.Softmax(dim), "axis")
    assert create_pool("axis", channels=5).dim == 1
    assert POOLINGS[name].learns and not POOLINGS["axis"].learns
    picture = Picture.of(load_sample("kitten"), "kitten")
    shown, plain = (np.asarray(shrink(picture, each, 3), float) for each in (name, "avg"))
    np.testing.assert_allclose(shown.mean((0, 1)), plain.mean((0, 1)), atol=5)


def test_check_and_bench_count_parameters(bpca, layers, monkeypatch):
    monkeypatch.setattr(check, "_SPEED_SHAPE", (1, 4, 8, 8))
    status, out, _ = bpca("check", f"{layers}:Depthwise,{layers}:Lazy", "--json")
    assert status == 0 and [each["parameters"] for each in json.loads(out)] == [64 * 5, 64 * 2]
    names = f"strided-conv, {layers}:Depthwise"
    _, out, _ = bpca("bench", "--pooling", names, "--shape", "1,3,8,8", "--repeats", 1, "--json")
    assert [row["parameters"] for row in json.loads(out)["results"][:3]] == [0, 39, 15]


@pytest.mark.parametrize("name", ["Depthwise", "Lazy", "ByHand"])
def test_their_weights_learn_and_load(name, layers, own_masks, run, tmp_path):
    register_pooling(f"{layers}:{name}")
    card = run(own_masks(), tmp_path / "run", name, epochs=1)
    torch.manual_seed(0)
    start, trained = card.build().pools, load_checkpoint(tmp_path / "run").model.pools
    for before, after in zip(start.parameters(), trained.parameters(), strict=True):
        assert not before.equal(after) and not before.half().equal(after.half())


@pytest.mark.parametrize("name", ["GrowsInTraining", "Unregistered"])
def test_what_would_not_load_is_refused_before_training(name, bpca, layers, own_masks, tmp_path):
    words = ["--data", own_masks(), "--out", tmp_path / "run", *SMALL]
    status, _, err = bpca("train", "--pooling", f"{layers}:{name}", *words)
    assert status == 1 and "nothing was trained" in " ".join(err.split())
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_seed_moves_the_poolings_weights_and_they_move_no_others():
    def network(pooling, seed):
        torch.manual_seed(seed)
        return UNet(pooling, 2)

    learned = network("strided-conv", 0)
    assert learned.head.weight.equal(network("max", 0).head.weight)
    assert not learned.pools[0].weight.equal(network("strided-conv", 1).pools[0].weight)


def test_comparisons_count_parameters(bpca, layers, own_masks, tmp_path):
    data, words = own_masks(count=10), ["compare", "--pooling", f"max,{layers}:Depthwise"]
    assert "Parameters" in bpca(*words, "--data", data, "--out", tmp_path, "--seeds", 1, *SMALL)[1]
    plain, learned = read_comparison(tmp_path / "comparison.json").runs
    assert learned.parameters - plain.parameters == 5 * (4 + 8 + 16 + 32)
    bpca(*words, "--images", data / "images", "--size", 32, "--out", tmp_path)
    table = (tmp_path / "pictures.tex").read_text()
    assert "20 (untrained)" in table and r"\hline" not in table
    assert table.index(r"\toprule") < table.index(r"\midrule") < table.index(r"\bottomrule")


def test_train_takes_several_operators(bpca, own_masks, tmp_path):
    words = ["train", "--pooling", "aps,strided-conv", "--data", own_masks(), *SMALL]
    assert "--out holds one run" in bpca(*words, "--out", tmp_path / "run")[2]
    assert bpca(*words)[0] == 0
    for name in ("aps", "strided-conv"):
        assert load_checkpoint(f"unet-{name}-own-seed0").card.pooling == name


def test_a_comma_may_be_part_of_a_path(tmp_path):
    (tmp_path / "a,b.py").write_text(CELL)
    assert pooling_names(["max, avg,", f"{tmp_path}/a,b.py:MyPool"]) == ["max", "avg", "MyPool"]


@pytest.mark.parametrize(
    "edit", [("GAIN = 1", "GAIN = 2"), ("::2, ::2", "1::2, ::2"), ("=0", "=1"), ("+ s", "- s")]
)
def test_any_edit_to_a_cells_code_changes_its_digest(edit):
    first = layer_digest(run_cell(CELL))
    assert layer_digest(run_cell(f"offset = 7  # No part of the class.\n{CELL}")) == first
    assert layer_digest(run_cell(CELL.replace(*edit))) != first


def test_networks_swapped_before_and_after_an_edit_share_no_results():
    network = networks.load(networks.find("unet-max"), "cpu")
    old = networks.swapped(network, run_cell(CELL), calibrated=False)
    new = networks.swapped(network, run_cell(CELL.replace("= 1", "= 2")), calibrated=False)
    assert old.key != new.key


def test_old_results_never_pass_for_an_edited_cell(own_masks, run, tmp_path):
    @cached
    def total(name):
        return create_pool(name)(torch.ones(1, 2, 2)).item()

    data, out = own_masks(), tmp_path / "run"
    assert total(run_cell(CELL)) == 1
    run(data, out, "MyPool", epochs=1)
    assert total(run_cell(CELL.replace("GAIN = 1", "GAIN = 2"))) == 2
    with pytest.raises(BpcaError, match="differs in: the layer's code"):
        run(data, out, "MyPool", epochs=1)
    with pytest.raises(BpcaError, match="trained with other code"):
        load_checkpoint(out)
    run_cell(CELL)
    before = load_checkpoint(out).digest

    (tmp_path / "moved.py").write_text(CELL)
    register_pooling(f"{tmp_path}/moved.py:MyPool")
    with pytest.warns(UserWarning, match="has changed since"):
        assert load_checkpoint(out).digest != before


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((torch.nn.AvgPool2d(2),), "Give the class AvgPool2d"),
        ((lambda: torch.nn.AvgPool2d(2),), "name="),
        ((torch.nn.AvgPool2d, "avg"), "already named avg"),
    ],
)
def test_what_cannot_be_registered_is_refused(arguments, advice):
    with pytest.raises(BpcaError, match=advice):
        register_pooling(*arguments)


def test_a_frozen_vgg_says_that_its_pooling_is_untrained(
    bpca, layers, class_folders, random_vgg, tmp_path
):
    words = ["--model", "vgg16", "--data", class_folders, "--size", 32, "--epochs", 1]
    words += ["--phase-pictures", 0, "--seeds", 1, "--out", tmp_path / "out"]
    status, _, err = bpca("compare", "--pooling", f"max,{layers}:Depthwise", *words)
    assert status == 0, err
    untrained = 5 * (64 + 128 + 256 + 512 + 512)
    assert f"({untrained:,} untrained)" in (tmp_path / "out" / "comparison.md").read_text()
