"""Pictures with their masks, as training and scoring take them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bpca.data.examples import Decoded, Example, Listing, decode, describe, read_each, squash
from bpca.data.images import load_image
from bpca.data.layouts import find_layout
from bpca.data.mask_classes import check_trainable, find_key
from bpca.data.mask_key import PET, MaskKey
from bpca.data.mask_scoring import scoring_key
from bpca.data.masks import MaskFile, fitted
from bpca.data.surveys import survey
from bpca.errors import BpcaError, refuse
from bpca.files import readable


def list_masks(folder: Path, trained: MaskKey | None = None) -> Listing:
    """Pair every picture with its mask, and name the files that have no partner.

    With `trained`, the masks are read in that network's classes.
    """
    if not folder.is_dir():
        raise BpcaError(
            f"There is no folder {readable(folder)}. `bpca download pets` fetches the Pet set."
        )
    layout = find_layout(folder)
    if layout is None:
        raise BpcaError(
            f"{readable(folder)} needs the folders images/ and masks/, or the layout of "
            "Oxford-IIIT Pet (`bpca download pets`), Pascal VOC, CVAT, Roboflow, mmsegmentation "
            "or LabelMe. For a folder of classes, add --model vgg16."
        )
    refuse(layout.problems, "images/NAME.jpg goes with masks/NAME.png or masks/NAME_mask.png.")
    splits: dict[str, list[Example]] = {"train": [], "validation": [], "test": []}
    for pair in layout.pairs:
        if pair.split and pair.mask:
            picture = partial(load_image, pair.picture, name=readable(pair.picture))
            splits[pair.split].append(Example(pair.name, picture, pair.mask))
    if not any(splits.values()):
        raise BpcaError(f"{readable(layout.root)} holds no pictures with masks.")
    found = survey(layout)
    key = scoring_key(found, trained) if trained else find_key(found)
    check_trainable(key, found)
    splits = {split: examples for split, examples in splits.items() if examples}
    return Listing(list(key.names), splits, describe(layout.root), key, layout.model_labelled)


def read_pair(example: Example, key: MaskKey) -> tuple[Image.Image, np.ndarray]:
    """A picture, and its mask's (H, W) class indices at the file's own size."""
    assert isinstance(example.label, MaskFile)
    picture = example.picture()
    return picture, fitted(key.read(example.label.read()), picture, example.label.name)


def decode_pairs(examples: list[Example], key: MaskKey, size: int, mask_size: int) -> Decoded:
    """Every picture and mask, squashed to squares."""

    def read(example: Example) -> tuple[np.ndarray, np.ndarray]:
        picture, mask = read_pair(example, key)
        small = Image.fromarray(mask).resize((mask_size, mask_size), Image.Resampling.NEAREST)
        return squash(picture, size), np.asarray(small)

    return decode(read, examples)


def checked(listing: Listing) -> Listing:
    """Read every file, naming those that cannot be used, and leave out blank Pet masks.

    About 14 trimaps of the official set mark no pet. Those in the test split stay.
    """

    def is_blank(example: Example) -> bool:
        mask = read_pair(example, listing.mask_values)[1]
        is_pet = listing.mask_values.names == PET.names
        return is_pet and bool((mask == PET.names.index("background")).all())

    examples = listing.split("all")
    blank = {
        e for e, empty in zip(examples, list(read_each(is_blank, examples)), strict=True) if empty
    }
    train = listing.splits.get("train", [])
    left_out = [example.name for example in train if example in blank]
    return replace(
        listing,
        splits=listing.splits | {"train": [example for example in train if example not in blank]},
        about=listing.about | ({"left_out": left_out} if left_out else {}),
    )
