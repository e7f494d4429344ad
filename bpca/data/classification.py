"""Pictures with their classes: CIFAR-100, Food-101, or a folder for each class."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bpca.data.class_names import match_classes
from bpca.data.datasets import NO_CLASS, Dataset, open_dataset
from bpca.data.examples import Decoded, Example, Listing, decode, describe, squash
from bpca.errors import BpcaError, refuse


def list_classes(folder: Path, trained: list[str] | None = None) -> Listing:
    """Every picture with its class. `trained` gives a model's classes, in place of the data's."""
    dataset = open_dataset(folder)
    labelled = {split: dataset.labelled(split) for split in ("train", "test", "validation")}
    found = dataset.classes
    if NO_CLASS in found:
        loose = [f"{item} has no class." for item in dataset.items(NO_CLASS)]
        refuse(loose, "Put each picture in a folder named for its class.")
    classes = trained or found
    index = match_classes(found, classes)
    splits = {
        split: [Example(item, partial(_picture, dataset, item), index[k]) for item, k in items]
        for split, items in labelled.items()
        if items
    }
    return Listing(classes, splits, describe(dataset.folder))


def _picture(dataset: Dataset, item: str) -> Image.Image:
    try:
        return dataset.picture(item)
    except BpcaError as error:  # Many folders hold the same file names.
        raise BpcaError(f"{item}: {error}") from error


def decode_classes(examples: list[Example], size: int) -> Decoded:
    """Every picture, squashed to a square, with its class."""
    return decode(lambda e: (squash(e.picture(), size), np.array(e.label, np.int64)), examples)
