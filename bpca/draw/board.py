"""Grids of numbers that are linked by steps: what a page shows and a figure prints.

A step is one place of the window. Everything that a step shows is worked out beforehand, so the
browser only looks things up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from bpca.draw.colours import Legend, Scale

Box = tuple[int, int, int, int]
"""Top, left, height and width, in cells."""


@dataclass(frozen=True)
class NoteTable:
    """A few numbers inside a note, read row by row. `before` is the sign that leads to it."""

    label: str
    columns: int
    texts: Sequence[str]
    before: str = ""
    strong: Sequence[int] = ()


@dataclass(frozen=True)
class Note:
    """What a panel says at one step."""

    lines: Sequence[str]
    tables: Sequence[NoteTable] = ()


@dataclass(frozen=True, kw_only=True)
class BoardPanel:
    """A title and a caption. On its own, it stands for an operator that could not run."""

    title: str
    kind: str = "message"
    colour: str | None = None
    caption: str = ""
    notes: Sequence[Note] = ()
    """One for each step."""


@dataclass(frozen=True, kw_only=True)
class Grid(BoardPanel):
    """Numbers in cells, read row by row."""

    kind: str = "grid"
    columns: int
    texts: Sequence[str]
    fills: Sequence[str]
    """Each cell's colour; several, with spaces between, make stripes."""
    steps: Sequence[int] = ()
    """The step that each cell belongs to, or −1."""
    marks: Sequence[Sequence[Box]] = ()
    """What each step frames."""
    reaches: Sequence[Sequence[tuple[Box, str]]] = ()
    """For each step, the fields that go beyond the window, with their operators' colours."""
    frames: Sequence[dict[int, tuple[str, str]]] = ()
    """For each step, the cells that take another text and fill."""
    tile: int = 0
    """Draws a heavier line after this many cells."""
    editable: bool = False


@dataclass(frozen=True, kw_only=True)
class Cloud(BoardPanel):
    """A point for each step, and a line through the middle. Coordinates run from −1 to 1."""

    kind: str = "cloud"
    points: Sequence[Sequence[float]]
    direction: Sequence[float]
    axes: tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Bars(BoardPanel):
    """Shares from 0 to 1, of which the first `strong` stand out."""

    kind: str = "bars"
    shares: Sequence[float]
    strong: int


@dataclass(frozen=True, kw_only=True)
class Photo(BoardPanel):
    """The picture that the next grid was cut from."""

    kind: str = "photo"
    image: Image.Image
    crop: tuple[float, float, float, float]
    """Top, left, height and width, as shares of the picture."""


@dataclass(frozen=True)
class BoardRow:
    """Panels that stay side by side on a phone, after the `leads` that they relate to."""

    leads: Sequence[BoardPanel]
    panels: Sequence[BoardPanel]
    label: str = ""


@dataclass(frozen=True, eq=False)
class Board:
    """`steps` names each step, and `numbers` holds the unrounded arrays."""

    title: str
    steps: Sequence[str]
    rows: Sequence[BoardRow]
    legends: Sequence[Legend] = ()
    start: int = 0
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    layout: str = ""
    """On a wide screen, "across" sets the rows side by side and "stacked" fits both in height."""


@dataclass(frozen=True)
class BoardStep:
    """A board at one of its steps, counted from 0: what a figure can show of it."""

    board: Board
    step: int


def board_rows(board: Board) -> list[dict[str, object]]:
    """The board's numbers, one a row. A stack of maps also says which map, counted from 1."""
    return [
        {"array": name, "map": number + 1, "row": row + 1, "column": column + 1, "value": value}
        for name, values in board.numbers.items()
        for (number, row, column), value in np.ndenumerate(np.array(values, ndmin=3))
    ]


def number(value: float, places: int = 2) -> str:
    """Rounded, with a true minus sign and no trailing zeros."""
    return f"{round(float(value), places) + 0.0:.10g}".replace("-", "−")


def fills(values: np.ndarray, scale: Scale) -> list[str]:
    """Each value's colour, row by row."""
    pixels = np.asarray(scale.paint(values.reshape(1, -1)).convert("RGB"))[0]
    return [f"#{bytes(pixel).hex()}" for pixel in pixels]
