"""Files that name a set's classes: classes.txt, and those that labelling tools write."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from bpca.data.marks import UNLABELLED, Colour
from bpca.errors import BpcaError
from bpca.files import readable

FILES = (
    "classes.txt",
    "classes.csv",
    "labelmap.txt",
    "_classes.csv",
    "class_names.txt",
    "label_colors.txt",
    "class_dict.csv",
)
VOID_COLOUR = (224, 224, 192)
"""Pascal VOC's colour for unlabelled pixels."""

_GROUND = ("background", "bg")
_VOID = ("ignore", "ignored", "void", "unlabelled", "unlabeled")
_HEADER = re.compile(
    r"(?:(?:class(?:es)?|labels?|names?|categor(?:y|ies)|pixel|values?|id|index|list|of)[\W_]*)+",
    re.IGNORECASE,
)
_GAP, _STOP = r"(?:\s*[,;:=]\s*|\.?\s+)", r"\s*[,;:=\t]\s*"
_VALUE = r"(?P<value>-?\d+)(?:\.0+)?"
_NUMBERED = re.compile(rf"^\d+{_STOP}|\d,\s*\d|:\d+,|::$")
_RGB = rf"(?P<r>\d{{1,3}}){_GAP}(?P<g>\d{{1,3}}){_GAP}(?P<b>\d{{1,3}})"
_ROWS = [
    re.compile(pattern)
    for pattern in (
        rf"{_VALUE}{_GAP}(?P<name>\D.*?){_GAP}{_RGB}",
        rf"{_RGB}{_GAP}(?P<name>.+)",
        rf"(?P<name>.+?){_GAP}{_RGB}(?::.*)?",
        rf"{_VALUE}\s*[,;]\s*(?P<name>[^,;]+)(?:[,;].*)?",
        rf"{_VALUE}{_GAP}(?P<name>.+)",
        rf"(?P<name>.+?){_STOP}{_VALUE}",
    )
]


@dataclass(frozen=True)
class Legend:
    """Class names, with their values and colours where the file gives them."""

    source: str
    names: tuple[str, ...]
    values: tuple[int, ...] = ()
    colours: tuple[Colour, ...] = ()
    has_void: bool = False
    """Whether the file says that 255 is unlabelled."""
    header: str = ""
    """A first line, such as "label", that is a class only if the masks need one more."""


def spelling(name: str) -> str:
    """A name as it is compared: without its letter case or its Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def plain(name: str) -> str:
    """A class's name as it is compared. LabelMe writes `_background_`."""
    return spelling(name).strip("_")


def is_ground(name: str) -> bool:
    """Whether a class's name says that it is the background."""
    return plain(name) in _GROUND


def read_lines(path: Path) -> list[str]:
    """A text file's lines, without blank ones and comments. A missing file has none."""
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    return [line for raw in text.splitlines() if (line := raw.strip()) and line[0] != "#"]


def read_legend(path: Path) -> Legend | None:
    """One class a line: its name, alone or with its value or its colour. A header is left out."""
    source = readable(path)
    lines = [line for raw in read_lines(path) if (line := raw.replace('"', "").strip(",; \t"))]
    if any("\0" in line or "\ufffd" in line for line in lines):
        raise BpcaError(f"{source} is not UTF-8 text. Save it again as UTF-8.")
    header = lines.pop(0) if lines and _HEADER.fullmatch(lines[0]) else ""
    if not lines:
        return None
    for pattern in _ROWS:
        matches = [pattern.fullmatch(line) for line in lines]
        first = next((number for number, match in enumerate(matches) if match), len(lines))
        rows = [match.groupdict() for match in matches[first:] if match]
        # Lines above the table are its title and header, unless they could be names like the rest.
        titled = len(rows) > 1 and not any(map(_NUMBERED.search, lines[:first]))
        if len(rows) == len(lines) - first and (first == 0 or titled):
            return _table(source, rows)
    if odd := next(filter(_NUMBERED.search, lines), None):
        raise BpcaError(
            f"{source} has numbers on the line {odd!r}, but not in one form on every line. "
            "Write each class as its value and its name, as in: 2 car"
        )
    return Legend(source, tuple(line for line in lines if line != "__ignore__"), header=header)


def _table(source: str, rows: list[dict[str, str]]) -> Legend:
    def colour(row: dict[str, str]) -> Colour:
        return int(row["r"]), int(row["g"]), int(row["b"])

    def is_void(row: dict[str, str]) -> bool:
        if "value" in row:
            return int(row["value"]) in (-1, UNLABELLED) and plain(row["name"]) in _VOID
        return colour(row) == VOID_COLOUR and plain(row["name"]) in _VOID

    classes = [row for row in rows if not is_void(row)]
    return Legend(
        source,
        tuple(row["name"].strip() for row in classes),
        tuple(int(row["value"]) for row in classes if "value" in row),
        tuple(colour(row) for row in classes if "r" in row),
        has_void=len(classes) < len(rows),
    )
