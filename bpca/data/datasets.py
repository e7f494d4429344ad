"""Browse a folder of pictures by class, whatever its layout."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from bpca.data.cifar import is_cifar, read_cifar
from bpca.data.images import find_images, load_image, read_bytes
from bpca.data.layouts import SPLITS, Layout, find_layout
from bpca.data.mask_classes import Survey, find_key
from bpca.data.mask_key import MaskKey
from bpca.data.masks import MaskFile, TrueMask, fitted
from bpca.data.surveys import survey
from bpca.errors import BpcaError
from bpca.files import readable

NO_CLASS = "Unsorted"
"""The class that lists pictures with no label."""

_TEST_SHARE = 0.2
_INNER_FOLDERS = ("food-101", "cifar-100-binary", "cifar-100-python")


class Membership(NamedTuple):
    """A picture's class, and its split, or "" where the set gives none.

    The splits are "train", "test" and, only in a set that has all three, "validation".
    """

    label: str
    split: str = ""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Pictures by item name. Only the names that it lists can be read."""

    folder: Path
    entries: Mapping[str, Membership] = field(repr=False)
    read: Callable[[str], Image.Image] = field(repr=False)
    layout: Layout | None = field(default=None, repr=False)
    """The files of a set that has masks."""

    @cached_property
    def masks(self) -> dict[str, MaskFile]:
        """The items that have a mask."""
        pairs = self.layout.pairs if self.layout else []
        return {pair.item: pair.mask for pair in pairs if pair.mask}

    @property
    def model_labelled(self) -> frozenset[str]:
        """The items whose masks a model made."""
        return self.layout.model_labelled if self.layout else frozenset()

    @cached_property
    def _sample(self) -> Survey:
        return survey(self.layout, sampled=True) if self.layout else Survey(())

    @cached_property
    def _key(self) -> MaskKey:
        return find_key(survey(self.layout) if self.layout else Survey(()))

    @property
    def mask_classes(self) -> list[str]:
        """The names of the classes that `mask` counts. Finding them reads every mask once."""
        return list(self._key.names)

    @cached_property
    def _by_class(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for item, entry in self.entries.items():
            grouped.setdefault(entry.label, []).append(item)
        return grouped

    @property
    def classes(self) -> list[str]:
        """The class names in alphabetical order, with `NO_CLASS` last."""
        return sorted(self._by_class, key=lambda name: (name == NO_CLASS, name.casefold(), name))

    def items(self, class_name: str) -> list[str]:
        """The names of one class's pictures, with numbers in their natural order."""
        if class_name not in self._by_class:
            raise BpcaError(f"{self.folder.name} has no class named {class_name!r}.")
        return sorted(self._by_class[class_name], key=_natural)

    def picture(self, item: str) -> Image.Image:
        """An item's RGB picture."""
        return self.read(self._known(item))

    def mask(self, item: str) -> np.ndarray | None:
        """An item's (H, W) indices in `mask_classes`, as training reads them, if it has a mask."""
        if (file := self.masks.get(self._known(item))) is None:
            return None
        return fitted(self._key.read(file.read()), self.picture(item), file.name)

    def true_mask(self, item: str) -> TrueMask | None:
        """An item's mask for scoring any network, without the wait for all of a large set."""
        if (file := self.masks.get(self._known(item))) is None:
            return None
        file = replace(file, source=read_bytes(file.source, file.name))
        files = dict.fromkeys([file.read().contents, *self._sample.files])
        found = replace(self._sample, files=tuple(files))
        return TrueMask(file, found, item in self.model_labelled)

    def labelled(self, split: Literal["train", "validation", "test"]) -> list[tuple[str, int]]:
        """A split's items, each with its index in `classes`.

        A set with no test split of its own gives a fifth of each class, chosen by name alone.
        """
        classes = [name for name in self.classes if name != NO_CLASS]
        if len(classes) < 2:
            raise BpcaError(
                f"{self.folder} needs at least two classes: put each class's pictures in a folder "
                "of its own."
            )
        own = any(e.split == "test" and e.label != NO_CLASS for e in self.entries.values())
        examples = []
        for index, name in enumerate(classes):
            items = self.items(name)
            if own:
                items = [item for item in items if self.entries[item].split == split]
            else:
                items.sort(key=lambda item: hashlib.sha256(os.fsencode(item)).digest())
                cut = min(len(items) - 1, max(1, round(len(items) * _TEST_SHARE)))
                items = {"test": items[:cut], "train": items[cut:]}.get(split, [])
            examples += [(item, index) for item in items]
        return examples

    def _known(self, item: str) -> str:
        if item not in self.entries:
            raise BpcaError(f"{self.folder.name} has no picture named {item!r}.")
        return item


def open_dataset(folder: str | os.PathLike[str]) -> Dataset:
    """List a data set: pictures with masks, Food-101, CIFAR-100, class folders or a flat one."""
    given = os.path.expanduser(folder)  # noqa: PTH111  these two never raise on a mistyped name
    if not os.path.isdir(given):  # noqa: PTH112
        raise BpcaError(f"There is no folder {folder}.")
    root = Path(given).resolve()
    try:
        dataset = _known_layout(root)
        for inner in _INNER_FOLDERS:  # torchvision keeps each set one level down
            dataset = dataset or _known_layout(root / inner)
        if not dataset and (layout := find_layout(root)):
            dataset = _with_masks(layout)
        dataset = dataset or _class_folders(root)
    except OSError as error:
        raise BpcaError(
            f"Cannot read {readable(error.filename or root)}: {error.strerror}."
        ) from error
    if not dataset.entries:
        raise BpcaError(f"{folder} holds no pictures. Choose a folder with JPEG or PNG files.")
    return dataset


def _known_layout(root: Path) -> Dataset | None:
    if is_cifar(root):
        return _cifar(root)
    if (root / "images").is_dir() and (root / "meta" / "train.json").is_file():
        return _food(root)
    return None


def _with_masks(layout: Layout) -> Dataset:
    """Grouped as Oxford-IIIT Pet is, where a file's name is its breed and a number, or by split."""
    pictures = {pair.item: pair.picture for pair in layout.pairs}
    held_out = "test" if any(pair.split == "test" for pair in layout.pairs) else "validation"
    entries = {}
    for pair in layout.pairs:
        breed = re.fullmatch(r"([^/]+)_\d+", pair.item)
        folder = pair.item.partition("/")[0] if "/" in pair.item else NO_CLASS
        split = "test" if pair.split == held_out else pair.split
        entries[pair.item] = Membership(breed[1] if breed else folder, split)
    return Dataset(layout.root, entries, lambda item: load_image(pictures[item]), layout)


def _food(root: Path) -> Dataset:
    entries: dict[str, Membership] = {}
    for split in ("train", "test"):
        listing = root / "meta" / f"{split}.json"
        try:
            for label, items in json.loads(listing.read_bytes()).items():
                entries |= dict.fromkeys(items, Membership(label, split))
        except (ValueError, AttributeError, TypeError) as error:
            raise BpcaError(f"{listing} is damaged. Download Food-101 again.") from error
    return Dataset(root, entries, lambda item: load_image(root / "images" / f"{item}.jpg"))


def _cifar(root: Path) -> Dataset:
    splits = read_cifar(root)

    def read(item: str) -> Image.Image:
        split, index = item.split("/")
        return Image.fromarray(splits[split].pixels[int(index)].transpose(1, 2, 0))

    entries = {
        f"{name}/{index}": Membership(label, name)
        for name, split in splits.items()
        for index, label in enumerate(split.labels)
    }
    return Dataset(root, entries, read)


def _class_folders(root: Path) -> Dataset:
    """`class/picture` or `split/class/picture`; other pictures have no class."""
    files = {readable(path.relative_to(root).as_posix()): path for path in find_images(root)}
    paths = [item.split("/") for item in files]
    shared = 0  # an archive often unpacks into one folder that holds everything
    while paths and all(len(p) > shared + 2 and p[shared] == paths[0][shared] for p in paths):
        shared += 1
    tops = {path[shared].lower() for path in paths if len(path) > shared + 2}
    held_out = "test" if tops & {"test", "testing"} else "validation"
    entries = {}
    for path in paths:
        folders, split = path[shared:-1], ""
        if folders and folders[0].lower() in SPLITS:
            named = SPLITS[folders[0].lower()]
            split = "test" if named == held_out else named
            folders = folders[1:]
        entries["/".join(path)] = Membership(folders[0] if folders else NO_CLASS, split)
    return Dataset(root, entries, lambda item: load_image(files[item]))


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name)
