"""Generated test patterns: square grids of whole numbers from 0 (black) to 9 (white)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

WHITE = 9
CELL = 4
"""A cell's side in a picture, in pixels."""

_LINE_SPACING = 13  # odd, so that lines fall in both halves of a 2×2 block


@dataclass(frozen=True)
class Pattern:
    """A pattern's name, and how to draw it from row numbers, column numbers and a seed."""

    label: str
    draw: Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def _spot(y: np.ndarray, x: np.ndarray, seed: int) -> np.ndarray:
    side = len(y)
    return WHITE * np.exp(-14 * ((y / side - 0.36) ** 2 + (x / side - 0.39) ** 2))


def _bright_line(y: np.ndarray, x: np.ndarray, seed: int) -> np.ndarray:
    return np.where(x % _LINE_SPACING == 3, WHITE, 0)


def _fading(bright: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Black and white that fade downwards in four bands, about one and the same mean.

    Without the fading all blocks would be alike, and BPCA would have no axis to find.
    """
    band = y // 2 * 4 // ((len(y) + 1) // 2)
    return np.where(bright, WHITE - band, band)


def _rings(y: np.ndarray, x: np.ndarray, seed: int) -> np.ndarray:
    """A zone plate, whose rings narrow to one cell at the middle of each side."""
    centre = (len(y) - 1) / 2
    return WHITE * (1 + np.cos(np.pi * ((y - centre) ** 2 + (x - centre) ** 2) / len(y))) / 2


PATTERNS: dict[str, Pattern] = {
    "spot": Pattern("Bright spot", _spot),
    "dark-line": Pattern("Thin dark line", lambda *cells: WHITE - _bright_line(*cells)),
    "bright-line": Pattern("Thin bright line", _bright_line),
    "stripes": Pattern("Stripes", lambda y, x, seed: _fading(x % 2 == 0, y)),
    "checkerboard": Pattern("Checkerboard", lambda y, x, seed: _fading((x + y) % 2 == 0, y)),
    "rings": Pattern("Rings", _rings),
    "noise": Pattern(
        "Noise", lambda y, x, seed: np.random.default_rng(seed).integers(WHITE + 1, size=y.shape)
    ),
}


def pattern_grid(name: str, side: int, seed: int = 0) -> np.ndarray:
    """A pattern as (side, side) integers. Only the noise depends on the seed."""
    y, x = np.indices((side, side))
    return PATTERNS[name].draw(y, x, seed).round().astype(np.int64)


def _picture(grid: np.ndarray) -> Image.Image:
    levels = (grid * 255 / WHITE).round().astype(np.uint8)
    return Image.fromarray(levels.repeat(CELL, 0).repeat(CELL, 1)).convert("RGB")


def pattern_picture(name: str) -> Image.Image:
    """A pattern as an RGB picture of 64×64 cells."""
    return _picture(pattern_grid(name, 64))


_CARD = """
...m...m...mmm...m...m...
...mm.mm..m...m..m...m...
...m.m.m..m...m...m.m....
...m.m.m..mmmmm....m.....
...m...m..m...m...m.m....
...m...m..m...m..m...m...
...m...m..m...m..m...m...
.........................
.........................
....aaa...a...a...aaa....
...a...a..a...a..a...a...
...a...a..a...a..a.......
...aaaaa..a...a..a.aaa...
...a...a..a...a..a...a...
...a...a...a.a...a...a...
...a...a....a.....aaa....
.........................
.........................
bbbbb..bbbbb...bbbb..bbb.
bb..bb.bb..bb.bb....bb.bb
bb..bb.bb..bb.bb....bb.bb
bbbbb..bbbbb..bb....bbbbb
bb..bb.bb.....bb....bb.bb
bb..bb.bb.....bb....bb.bb
bbbbb..bb......bbbb.bb.bb
"""
_CARD_WINDOWS = {
    ".": [[2, 6], [2, 6]],
    "m": [[2, 9], [2, 3]],  # Only the largest value differs from the ground's,
    "a": [[0, 6], [0, 2]],  # only the mean,
    "b": [[6, 2], [6, 2]],  # and only which side is the brighter.
}


def card_picture() -> Image.Image:
    """Stripes that hide three words. Max, the average and BPCA each read a different one."""
    letters = np.pad([list(row) for row in _CARD.split()], (3, 4), constant_values=".")
    return _picture(np.block([[np.array(_CARD_WINDOWS[c]) for c in row] for row in letters]))
