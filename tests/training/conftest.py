"""Tiny data sets that a network learns in a few steps, and a VGG-16 that needs no download."""

import numpy as np
import pytest
import torch
from PIL import Image

from bpca.progress import silent
from bpca.training import train as training
from bpca.training.recipe import make_recipe

CPU = torch.device("cpu")


def disc(number, size=32):
    """A red disc on blue noise, and its classes: 0 inside, 1 outside and 2 on the rim."""
    generator = np.random.default_rng(number)
    rows, columns = np.mgrid[:size, :size] - generator.uniform(0.35, 0.65, (2, 1, 1)) * size
    mask = np.array([0, 2, 1])[np.digitize(np.hypot(rows, columns) / size, [0.2, 0.33])]
    colours = np.array([[200, 30, 30], [30, 30, 200], [30, 200, 30]])[mask]
    picture = colours + generator.integers(-25, 25, colours.shape)
    return Image.fromarray(picture.astype(np.uint8)), mask.astype(np.uint8)


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path)


@pytest.fixture
def pets(tmp_path):
    root = tmp_path / "oxford-iiit-pet"
    names = [f"Cat_{number}" for number in range(26)]
    for number, name in enumerate(names):
        picture, mask = disc(number)
        save(picture, root / "images" / f"{name}.jpg")
        save(mask + 1, root / "annotations" / "trimaps" / f"{name}.png")
    for split, listed in (("trainval", names[:20]), ("test", names[20:])):
        (root / "annotations" / f"{split}.txt").write_text("".join(f"{n} 1 1 1\n" for n in listed))
    return root


@pytest.fixture
def own_masks(tmp_path):
    """Makes images/ and masks/, with a disc's three classes stored as `values`."""

    def make(values=(0, 1, 2), count=6, folder=tmp_path / "own", ending=""):
        for number in range(count):
            picture, mask = disc(number)
            save(picture, folder / "images" / f"p{number}.png")
            save(np.array(values, np.uint8)[mask], folder / "masks" / f"p{number}{ending}.png")
        return folder

    return make


@pytest.fixture
def class_folders(tmp_path):
    generator = np.random.default_rng(0)
    for split, count in (("train", 10), ("test", 3)):
        for name, colour in (("red", (220, 20, 20)), ("blue", (20, 20, 220))):
            for number in range(count):
                pixels = (colour + generator.integers(-20, 20, (32, 32, 3))).astype(np.uint8)
                save(pixels, tmp_path / "colours" / split / name / f"{number}.png")
    return tmp_path / "colours"


@pytest.fixture
def run():
    """Trains a very small run through the library, and returns its card."""

    def go(data, out, pooling="max", model="unet", report=silent, **changes):
        small = {"size": 32, "epochs": 2, "batch_size": 4} | (
            {} if model == "vgg16" else {"width": 4}
        )
        recipe = make_recipe(model, **small | changes)
        phases = training.plan(training.load_data(data, recipe), pooling, recipe, CPU)
        return training.train(phases, out, report)

    return go


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    """A run that one test makes is not listed in another."""
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))
