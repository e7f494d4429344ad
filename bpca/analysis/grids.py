"""The small grid of numbers that the arithmetic is shown on: its source, and a user's edits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from bpca.analysis.picture import Picture
from bpca.data.patterns import PATTERNS, pattern_grid
from bpca.errors import BpcaError

SOURCES = {name: pattern.label for name, pattern in PATTERNS.items()} | {
    "picture": "Crop of a picture",
    "blank": "All zeros",
}
SMALLEST, LARGEST = 4, 12
LIMIT = 999
"""A cell holds a whole number from −LIMIT to LIMIT."""

Edits = Mapping[tuple[int, int], int]
"""New values by row and column, counted from 0."""

_CROPPED_SIDE = 48  # so that a crop is a part of the picture that one can recognise


@dataclass(frozen=True, eq=False)
class NumberGrid:
    """(side, side) whole numbers. For a crop, also the picture and the crop's place in it."""

    values: np.ndarray
    image: Image.Image | None = None
    crop: tuple[float, float, float, float] = (0, 0, 1, 1)
    """Top, left, height and width, as shares of the picture."""
    origin: str = ""
    padding: int = 0
    """How many cells on each side of `values` only repeat the edge."""

    @property
    def key(self) -> tuple[object, ...]:
        return self.values.tobytes(), self.crop, self.origin, self.padding

    @property
    def own(self) -> np.ndarray:
        """The values without the padding."""
        inside = slice(self.padding, len(self.values) - self.padding)
        return self.values[inside, inside]

    def padded(self, by: int) -> "NumberGrid":
        return replace(self, values=np.pad(self.own, by, "edge"), padding=by)

    def place(self, index: int) -> tuple[int, int]:
        """The row and column of `own` that a cell of `values` is, or repeats."""
        row, column = np.subtract(divmod(index, len(self.values)), self.padding)
        last = len(self.own) - 1
        return int(np.clip(row, 0, last)), int(np.clip(column, 0, last))

    def edited(self, edits: Edits) -> "NumberGrid":
        """A copy with new values. Edits that lie outside the grid wait for a larger one."""
        values = self.values.copy()
        for place, value in edits.items():
            if max(place) < len(values):
                values[place] = value
        return NumberGrid(values, self.image, self.crop, self.origin)


def generated(source: str, side: int, seed: int = 0) -> NumberGrid:
    """A test pattern, or zeros."""
    blank = source == "blank"
    return NumberGrid(
        np.zeros((side, side), np.int64) if blank else pattern_grid(source, side, seed)
    )


def cropped(picture: Picture, side: int, across: float, down: float) -> NumberGrid:
    """Grey levels from a much reduced picture. `across` and `down` run from 0 to 1."""
    size = picture.image.size
    width, height = (max(LARGEST, round(_CROPPED_SIDE * n / max(size))) for n in size)
    shown = picture.image.resize((5 * width, 5 * height), reducing_gap=2)
    grey = np.asarray(shown.convert("L").resize((width, height), Image.Resampling.BOX), np.int64)
    top, left = round(down * (height - side)), round(across * (width - side))
    crop = (top / height, left / width, side / height, side / width)
    return NumberGrid(grey[top : top + side, left : left + side], shown, crop, picture.key)


def write_edits(edits: Edits) -> str:
    """Edits for a URL: `r1c3v9_r2c1v-4` puts 9 in row 1, column 3, and −4 in row 2, column 1."""
    return "_".join(f"r{row + 1}c{column + 1}v{v}" for (row, column), v in sorted(edits.items()))


def read_edits(text: str) -> Edits:
    """The inverse of `write_edits`. Other text raises `BpcaError`."""
    edits = {}
    for part in filter(None, text.split("_")):
        found = re.fullmatch(r"r(\d+)c(\d+)v(-?\d+)", part)
        row, column, value = map(int, found.groups()) if found else (0, 0, 0)
        if min(row, column) < 1 or max(row, column) > LARGEST or abs(value) > LIMIT:
            raise BpcaError(
                f"It takes cells such as r1c3v9_r2c1v-4: a row and a column up to {LARGEST}, "
                f"and a value up to ±{LIMIT}."
            )
        edits[row - 1, column - 1] = value
    return edits
