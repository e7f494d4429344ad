"""Which picture goes with which mask, and in which split, in the layouts that tools export."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bpca.data import legends
from bpca.data.images import IMAGE_SUFFIXES, find_images, is_image_name
from bpca.data.legends import read_lines, spelling
from bpca.data.masks import MaskFile
from bpca.files import readable

SPLITS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}
"""The split that a folder's or a list's name stands for."""

_PICTURES = ("images", "jpegimages", "img_dir", "imgs", "image", "img", "leftimg8bit")
_MASKS = (
    *("annotations/trimaps", "masks", "segmentationclass", "segmentationclasspng", "ann_dir"),
    *("mask", "annotations", "labels", "label", "gt", "ground_truth", "gtfine"),
)
_LISTS = ("imagesets/segmentation", "splits", "annotations")
_INNER = ("oxford-iiit-pet", "vocdevkit", "voc2012")
_ENDINGS = (
    "",
    *(
        mark + word
        for word in ("mask", "masks", "seg", "segmentation", "label", "labels", "gt", "m", "l")
        for mark in "_-."
    ),
    "_gtfine_labeltrainids",
)
_PICTURE_ENDING = re.compile(r"[_-](image|img|sat|leftimg8bit)$")


@dataclass(frozen=True)
class Pair:
    """A picture, and its mask if it has one."""

    name: str
    """Its path among its split's pictures, without the suffix."""
    picture: Path
    mask: MaskFile | None
    split: str = ""
    """"train", "validation" or "test"; empty if the set's lists leave it out."""
    place: str = ""
    """Its split's folder, where the set has one for each."""
    problem: str = ""

    @property
    def item(self) -> str:
        """A name that no other picture of the set has."""
        return f"{self.place}/{self.name}" if self.place else self.name


@dataclass(frozen=True)
class Layout:
    """A set's files. Listing them opens no picture."""

    root: Path
    pairs: list[Pair]
    problems: list[str]
    """What stops training and scoring, but not browsing."""
    legend: Path | None
    is_pet: bool
    model_labelled: frozenset[str]


def find_layout(folder: Path, depth: int = 3) -> Layout | None:
    """The set of pictures and masks in a folder, or in the one that it wraps."""
    inside = _folders(folder)
    places = [(SPLITS[name], path) for name, path in inside.items() if name in SPLITS]
    found = [(split, path, part) for split, path in places if (part := _pairs_in(path))]
    if all(split != "train" for split, _, _ in found) and (part := _pairs_in(folder)):
        found.append(("", folder, part))
    if not found:
        inner = [inside[name] for name in _INNER if name in inside] or list(inside.values())
        wraps = len(inner) == 1 and not any(map(is_image_name, _files(folder)))
        return find_layout(inner[0], depth - 1) if wraps and depth else None
    pairs: list[Pair] = []
    problems: list[str] = []
    for split, path, (own, unused) in found:
        if split:
            pairs += [replace(pair, split=split, place=path.name) for pair in own]
        elif lists := _lists(folder):
            pairs += _listed(own, lists, problems)
            continue
        else:
            pairs += [replace(pair, split=_split_of(pair.name)) for pair in own]
        problems += [f"{readable(mask)} has no picture." for mask in unused]
    # A contest keeps its test masks to itself.
    in_use = {"train", "validation"} | {pair.split for pair in pairs if pair.mask and pair.split}
    problems += [pair.problem for pair in pairs if pair.split in in_use and pair.problem]
    near = [folder, *(path for _, path, _ in found)]
    texts = [_files(path) for path in near]
    legend = next((files[n] for n in legends.FILES for files in texts if n in files), None)
    by_model = frozenset(_first_words(folder / "annotations" / "model_labelled.txt"))
    return Layout(folder, pairs, problems, legend, bool(_below(folder, _MASKS[0])), by_model)


def _children(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.iterdir())
    return {spelling(p.name): p for p in paths if not p.name.startswith((".", "__MACOSX"))}


def _folders(folder: Path) -> dict[str, Path]:
    return {name: path for name, path in _children(folder).items() if path.is_dir()}


def _files(folder: Path) -> dict[str, Path]:
    return {name: path for name, path in _children(folder).items() if path.is_file()}


def _below(folder: Path, name: str) -> Path | None:
    """The folder at a relative path, in any letter case."""
    first, _, rest = name.partition("/")
    found = _folders(folder).get(first)
    return _below(found, rest) if found and rest else found


def _pairs_in(folder: Path) -> tuple[list[Pair], list[Path]] | None:
    """One folder's pictures with their masks, and the masks that are left over."""
    inside = _folders(folder)
    images = next((inside[name] for name in _PICTURES if name in inside), None)
    if images is None:
        return _side_by_side(folder) or _labelme_exports(inside.values())
    for name in _MASKS:
        if (masks := _below(folder, name)) and (files := _mask_files(masks)):
            pairs, unused = _paired(images, find_images(images), masks, files)
            if name in _MASKS[:2] or any(pair.mask for pair in pairs):
                # Pascal VOC and LabelMe have masks only for the pictures that someone labelled.
                partly = name.startswith("segmentationclass") or files[0].suffix == ".json"
                return (_labelled_only(pairs) if partly else pairs), unused
    return _side_by_side(images)


def _mask_files(folder: Path) -> list[Path]:
    return find_images(folder) or _labelme_files(find_images(folder, (".json",)))


def _labelme_files(paths: list[Path]) -> list[Path]:
    """Those that start as LabelMe's do: its shapes come before its copy of the picture."""

    def has_shapes(path: Path) -> bool:
        with path.open("rb") as file:
            return b'"shapes"' in file.read(4096)

    return [path for path in paths if has_shapes(path)]


def _side_by_side(folder: Path) -> tuple[list[Pair], list[Path]] | None:
    """Masks among their pictures: Roboflow's `NAME_mask.png`, or LabelMe's `NAME.json`."""
    files = _files(folder)
    pictures = [path for name, path in files.items() if name.endswith(IMAGE_SUFFIXES)]
    masks = [path for path in pictures if spelling(path.stem).endswith(("_mask", "-mask"))]
    if masks and 4 * len(masks) > len(pictures) > len(masks):
        pairs, unused = _paired(folder, sorted(set(pictures) - set(masks)), folder, masks)
    elif pictures and any(name.endswith(".json") for name in files):
        shapes = _labelme_files([path for name, path in files.items() if name.endswith(".json")])
        pairs, unused = _paired(folder, pictures, folder, shapes)
        pairs = _labelled_only(pairs)
    else:
        return None
    return (pairs, unused) if any(pair.mask for pair in pairs) else None


def _labelme_exports(folders: Iterable[Path]) -> tuple[list[Pair], list[Path]] | None:
    """`labelme_export_json` writes a folder a picture, and numbers the labels anew in each."""
    pairs = []
    for folder in folders:
        picture, mask, names = (folder / n for n in ("img.png", "label.png", "label_names.txt"))
        if os.path.isfile(names):  # noqa: PTH113  Path raises on a folder that we may not enter
            file = MaskFile(mask, readable(mask), tuple(read_lines(names)))
            pairs.append(Pair(readable(folder.name), picture, file))
    return (pairs, []) if pairs else None


def _labelled_only(pairs: list[Pair]) -> list[Pair]:
    return [pair if pair.mask else replace(pair, problem="") for pair in pairs]


def _by_name(folder: Path, paths: list[Path]) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in paths:
        files[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    return files


def _comparable(name: str) -> str:
    """`Val/Cat` and `validation/cat` are one name."""
    first, slash, rest = spelling(name).partition("/")
    return f"{SPLITS.get(first, first)}/{rest}" if slash else first


def mask_names(name: str, picture: Path) -> Iterator[str]:
    """The names, in lower case and without a suffix, that a picture's mask may have."""
    stem = _comparable(name)
    for start in dict.fromkeys(
        [stem, stem + picture.suffix.lower(), _PICTURE_ENDING.sub("", stem)]
    ):
        yield from (start + ending for ending in _ENDINGS)


def _paired(
    images: Path, pictures: list[Path], folder: Path, masks: list[Path]
) -> tuple[list[Pair], list[Path]]:
    named, by_name = _by_name(images, pictures), _by_name(folder, masks)
    spellings = defaultdict(list)
    for name in by_name:
        spellings[_comparable(name)].append(name)
    taken = {_comparable(name) for name in named}
    pairs = []
    for name, paths in named.items():
        own = _comparable(name)
        wanted = [n for n in mask_names(name, paths[0]) if n == own or n not in taken]
        names = [spelt for n in wanted for spelt in spellings.get(n, []) if spelt in by_name]
        if exact := [spelt for spelt in names if spelt in (name, f"{name}_mask")]:
            names = exact
        found = [path for spelt in names for path in by_name.pop(spelt)]
        problem = "" if found else f"{readable(paths[0])} has no mask."
        if found and len(paths) + len(found) > 2:
            problem = f"{', '.join(map(readable, paths + found))} share one name."
        mask = MaskFile(found[0], readable(found[0])) if len(found) == 1 else None
        pairs.append(Pair(readable(name), paths[0], mask, problem=problem))
    left = [path for paths in by_name.values() for path in paths]
    return pairs, [path for path in left if "_gtfine_" not in spelling(path.name)]


def _split_of(name: str) -> str:
    first, slash, _ = name.partition("/")
    return SPLITS.get(spelling(first), "train") if slash else "train"


def _first_words(path: Path) -> list[str]:
    return [line.split()[0] for line in read_lines(path)]


def _lists(root: Path) -> list[tuple[str, Path]]:
    """The files that name each split's pictures. `trainval` stands in for a missing `train`."""
    for name in _LISTS:
        files = _files(folder) if (folder := _below(root, name)) else {}
        lists = [(SPLITS[n], files[f"{n}.txt"]) for n in SPLITS if f"{n}.txt" in files]
        if all(split != "train" for split, _ in lists):
            rest = [files[n] for n in ("trainval.txt", "default.txt") if n in files]
            lists += [("train", path) for path in rest]
        if lists:
            return lists
    return []


def _listed(pairs: list[Pair], lists: list[tuple[str, Path]], problems: list[str]) -> list[Pair]:
    """The pairs in the lists' order, and then the others. A held-out picture never trains."""
    by_name = {spelling(pair.name): pair for pair in pairs} | {pair.name: pair for pair in pairs}
    listed: dict[str, Pair] = {}
    for split, path in sorted(lists, key=lambda entry: entry[0] != "train"):
        for line in read_lines(path):
            names = (line, line.split()[0], line.rpartition(".")[0])
            forms = (form for name in names for form in (name, spelling(name)))
            if pair := next((by_name[form] for form in forms if form in by_name), None):
                listed[pair.name] = replace(pair, split=split)
            else:
                problems.append(f"{readable(path)} lists {names[1]}, whose picture is missing.")
    return [*listed.values(), *(pair for pair in pairs if pair.name not in listed)]
