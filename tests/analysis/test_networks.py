"""A comparison's networks and second seeds: named, listed, and kept out of each other's way."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from bpca import paths
from bpca.analysis import networks, results, segmentation
from bpca.analysis.picture import Picture
from bpca.checkpoints import find_checkpoint, read_card, read_tensors, write_tensors
from bpca.data.samples import load_sample
from bpca.views.segmentation.figures import luck_line, segmentation_sheet, titles

STORED = Path(__file__).parents[1] / "fixtures" / "format1" / "home"
STUDY = "unet-standard-discs"
DOG = Picture.of(load_sample("dog").resize((128, 128)), "dog")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))
    return shutil.copytree(STORED, tmp_path / "home")


@pytest.fixture
def one_seed(tmp_path, monkeypatch):
    """Assets that hold only the three U-Nets."""
    assets = tmp_path / "assets"
    shutil.copytree(paths.ASSETS, assets, ignore=shutil.ignore_patterns("*.safetensors"))
    for pooling in ("max", "avg", "bpca"):
        shutil.copy(find_checkpoint(f"unet-{pooling}"), assets / "checkpoints")
    monkeypatch.setattr(paths, "ASSETS", assets)


def retrained(name, path, **recipe):
    """A checkpoint with other weights, and a card that tells of another recipe."""
    card, generator = read_card(find_checkpoint(name)), torch.Generator().manual_seed(0)
    weights = {
        key: value * (0.5 + torch.rand(value.shape, generator=generator))
        if value.ndim == 4
        else value
        for key, value in read_tensors(find_checkpoint(name)).items()
    }
    write_tensors(path, replace(card, recipe=card.recipe | recipe), weights)


@pytest.fixture
def two_seeds(one_seed):
    path = paths.ASSETS / "checkpoints" / "unet-max-seed1.safetensors"
    retrained("unet-max", path, seed=1, augment="colour")


def names(entries):
    return {pooling: entry.name for pooling, entry in entries.items()}


def predict(*chosen):
    return segmentation.compare(DOG, [networks.find(name) for name in chosen])


def test_a_comparisons_networks_are_listed_as_one_family_and_not_as_runs(home):
    listed = [entry for entry in networks.catalogue().values() if entry.comparison]
    assert [entry.name.removeprefix(f"{STUDY}/") for entry in listed] == [
        *("max-seed0", "bpca-seed0", "max-seed1", "bpca-seed1")
    ]
    assert len({entry.label for entry in listed}) == 4
    assert list(networks.families().values()).count(STUDY) == 1
    assert not [name for name in results.trainings()[0] if STUDY in name]


def test_a_family_is_its_first_seed_unless_a_network_of_another_is_named(home):
    folder = home / "comparisons" / STUDY
    retrained(f"{STUDY}/bpca-seed0", folder / "bpca+unpool-seed0/model.safetensors", unpooling=True)
    second = networks.find(str(folder / "bpca-seed1"))
    assert names(networks.members(second.family)) == {
        "max": f"{STUDY}/max-seed0",
        "bpca": f"{STUDY}/bpca-seed0",
    }
    assert names(networks.members(second.family, like=second)) == {
        "max": f"{STUDY}/max-seed1",
        "bpca": second.name,
    }


def test_commands_take_a_comparisons_network_by_name(home, bpca, photo, tmp_path):
    asked = ["--checkpoint", f"{STUDY}/bpca-seed1", "--out", tmp_path / "out"]
    assert bpca("segment", photo, *asked)[0] == 0
    columns = ["--pooling", "max", "--pooling", "bpca"]
    assert bpca("maps", photo, *asked, "--mode", "trained", *columns)[0] == 0
    alone = ["--checkpoint", f"{STUDY}/max-seed1", "--out", tmp_path / "alone"]
    assert bpca("maps", photo, *alone)[0] == 0
    apart, same = (np.load(tmp_path / name / "photo_maps.npz") for name in ("out", "alone"))
    np.testing.assert_array_equal(apart["max_block1"], same["max_block1"])


def test_two_seeds_of_one_operator_get_a_column_each(home, open_page):
    pair = f"{STUDY}/max-seed0", f"{STUDY}/max-seed1"
    assert len(set(titles(predict(*pair)))) == 2
    assert titles(predict(pair[0], f"{STUDY}/bpca-seed0")) == ["Max", "BPCA"]
    page = open_page("feature-maps", mode="trained", models=",".join(pair))
    assert not page.warning and not page.error


def test_a_bundled_second_seed_displaces_nothing(two_seeds):
    second = networks.find("unet-max-seed1")
    assert not second.is_users and second.label == "U-Net · Max, seed 1"
    assert names(networks.members("unet")) == {p: f"unet-{p}" for p in ("max", "avg", "bpca")}
    assert list(networks.families("segmentation")) == ["unet"]
    assert networks.other_seed(networks.find("unet-max")) == second


def test_only_a_finished_run_of_the_same_recipe_is_another_seed(home, one_seed):
    retrained("unet-max", home / "runs/slower/model.safetensors", seed=1, learning_rate=0.001)
    card, weights = (read(find_checkpoint("unet-max")) for read in (read_card, read_tensors))
    running = replace(card, recipe=card.recipe | {"seed": 2}, history=card.history[:3])
    write_tensors(home / "runs/running/model.safetensors", running, weights)
    assert networks.other_seed(networks.find("unet-max")) is None
    assert networks.other_seed(networks.find(f"{STUDY}/bpca-seed1")).name == f"{STUDY}/bpca-seed0"


def test_luck_is_set_beside_pairs_of_networks(two_seeds):
    chosen = predict("unet-avg", "unet-max", "unet-bpca")
    luck = segmentation.luck(DOG, chosen)
    base, *others = (
        prediction.probabilities.argmax(0).numpy()
        for prediction in predict("unet-max", "unet-max-seed1", "unet-avg", "unet-bpca")
    )
    seed, avg, bpca = (f"{np.mean(base != other):.1%}" for other in others)
    line = luck_line(DOG, luck)
    assert f"Max changes {seed} " in line and f"{avg} with Average, {bpca} with BPCA" in line
    [row] = [row for row in segmentation_sheet(DOG, chosen, luck).rows if row.label == "Luck"]
    np.testing.assert_array_equal(np.asarray(row.panels[0].image) == 0, base != others[0])


def tells_of_luck(page):
    assert not page.warning and not page.error
    return any("luck" in line.value for line in page.markdown)


def test_the_page_tells_of_luck_by_default(two_seeds, open_page):
    assert tells_of_luck(open_page("segmentation"))
    assert tells_of_luck(open_page("segmentation", luck=1))


def test_the_page_is_silent_without_a_second_seed_but_for_a_comparisons(home, one_seed, open_page):
    assert not tells_of_luck(open_page("segmentation"))
    assert tells_of_luck(open_page("segmentation", models=f"{STUDY}/bpca-seed0"))
