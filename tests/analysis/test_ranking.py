"""Ordering a set's test pictures by how two networks differ."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn.metrics import jaccard_score

from bpca import paths
from bpca.analysis import networks, ranking, segmentation
from bpca.analysis.picture import Picture
from bpca.checkpoints import find_checkpoint
from bpca.data.datasets import open_dataset
from bpca.data.samples import load_sample

NAMES = "first", "second"


@pytest.fixture
def pets(tmp_path, monkeypatch, bpca):
    """Three test photos, and two runs that have recorded their scores on them."""
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))
    folder, reach = tmp_path / "pets", np.hypot(*(np.indices((64, 64)) - 32))
    truth = np.select([reach < 18, reach < 24], [1, 3], 2).astype(np.uint8)
    for split, names in {"train": ["cat"], "test": ["kitten", "dog", "wool"]}.items():
        for kind in ("images", "masks"):
            (folder / split / kind).mkdir(parents=True)
        for name in names:
            load_sample(name).resize((64, 64)).save(folder / split / f"images/{name}.png")
            Image.fromarray(truth).save(folder / split / f"masks/{name}.png")
    for name, bundled in zip(NAMES, ("unet-max", "unet-bpca"), strict=True):
        run = paths.runs() / name
        run.mkdir(parents=True)
        shutil.copy(find_checkpoint(bundled), run / "model.safetensors")
        scoring = ["--checkpoint", name, "--data", folder, "--save", run / "result.json"]
        assert bpca("evaluate", *scoring)[0] == 0
    return folder


def rank(by, folder, names=NAMES):
    dataset = open_dataset(folder)
    return by(dataset, ranking.held_out(dataset), [networks.find(name) for name in names])


def masks(folder):
    """Each test picture's true mask, and the two networks' answers."""
    dataset = open_dataset(folder)
    for item in (item for item, entry in dataset.entries.items() if entry.split == "test"):
        picture = Picture.of(dataset.picture(item), item)
        answers = segmentation.compare(picture, [networks.find(name) for name in NAMES])
        yield (
            item,
            np.ravel(Image.open(dataset.masks[item].source)) - 1,
            *(a.mask(picture.image.size).ravel() for a in answers),
        )


def gaps(folder):
    return {
        item: jaccard_score(truth, second, average="macro")
        - jaccard_score(truth, first, average="macro")
        for item, truth, first, second in masks(folder)
    }


def test_disagreement_is_the_share_of_pixels_labelled_differently(pets):
    expected = {item: np.mean(first != second) for item, _, first, second in masks(pets)}
    found = rank(ranking.by_disagreement, pets).figures
    assert len(found) == 3 and dict(found) == pytest.approx(expected, abs=0.003)
    assert found[0][1] >= found[1][1] >= found[2][1] > 0


def test_stored_scores_serve_the_set_that_they_were_taken_on(pets):
    found = rank(ranking.by_score, pets)
    assert found.stored and dict(found.figures) == pytest.approx(gaps(pets), abs=0.001)


@pytest.mark.parametrize("changed", ["images", "masks"])
def test_a_set_with_the_same_names_and_other_contents_is_scored_anew(pets, changed):
    path = pets / "test" / changed / "dog.png"
    image = Image.open(path)
    if changed == "images":
        ImageOps.invert(image.convert("RGB")).save(path)
    else:
        image.paste(1, (0, 0, 20, 20))
        image.save(path)
    found = rank(ranking.by_score, pets)
    assert not found.stored and dict(found.figures) == pytest.approx(gaps(pets), abs=0.001)


def test_a_damaged_picture_is_named_and_the_others_are_listed(pets):
    (pets / "test/images/dog.png").write_bytes(b"not a picture")
    for by in (ranking.by_disagreement, ranking.by_score):
        found = rank(by, pets)
        assert len(found.figures) == 2 and "dog.png" in found.problems[0]


def test_classifiers_are_compared_by_their_probabilities(tmp_path, random_vgg):
    names = "food-max", "food-avg"
    loaded = [networks.load(networks.find(name)) for name in names]
    for label, sample in zip(loaded[0].classes[3:], ("dog", "coffee"), strict=False):
        for split in ("train", "test"):
            (tmp_path / split / label).mkdir(parents=True)
            load_sample(sample).save(tmp_path / split / label / "a.png")
    dataset = open_dataset(tmp_path)
    scored = dict(rank(ranking.by_score, tmp_path, names).figures)
    split = dict(rank(ranking.by_disagreement, tmp_path, names).figures)
    assert len(scored) == 2
    for item in scored:
        first, second = (segmentation.probabilities(n, dataset.picture(item)) for n in loaded)
        true = loaded[0].classes.index(item.split("/")[1])
        assert scored[item] == pytest.approx(float(second[true] - first[true]), abs=1e-3)
        assert split[item] == pytest.approx(1 - float(first.minimum(second).sum()), abs=1e-3)
