"""Where each channel's values land, in BPCA as the thesis describes it and as its code has it."""

from functools import cache
from typing import Any

import numpy as np

from bpca.analysis.bpca_steps import pool_channels, row_sources
from bpca.analysis.picture import Picture
from bpca.analysis.windows import Box, grey
from bpca.cache import cached
from bpca.data.patterns import pattern_grid
from bpca.data.samples import load_sample
from bpca.draw import sheet
from bpca.draw.board import Board, BoardRow, Grid, Note
from bpca.draw.colours import Scale, Swatches
from bpca.pooling import POOLINGS
from bpca.views.how_pooling_works import cells

_VARIANTS = {
    "bpca": ("As the thesis describes it", "A row is one window of one channel."),
    "bpca-published": ("As its published code has it", "A row is one pixel of four channels."),
}
_PATTERNS = ("spot", "stripes", "checkerboard", "noise")
_OTHER_PICTURES = ("camera", "brick", "astronaut")
_CHANNELS = Swatches(
    [f"channel {number}" for number in range(4)], ["#77AADD", "#EE8866", "#E6E6E6", "#44BB99"]
)


def _mosaic(maps: np.ndarray) -> np.ndarray:
    """Four (n, n) channels as one (2n, 2n) grid."""
    return np.block([[maps[0], maps[1]], [maps[2], maps[3]]])


def _grid(title: str, order: np.ndarray, groups: np.ndarray, **rest: Any) -> Grid:
    """A grid that shows item `order[y, x]` at each place. `groups` lists each step's items."""
    step_of = {item: step for step, group in enumerate(groups) for item in group}
    marks = [_boxes(np.isin(order, group)) for group in groups]
    steps = [step_of[item] for item in order.flat]
    return Grid(title=title, columns=order.shape[1], steps=steps, marks=marks, **rest)


def _boxes(chosen: np.ndarray) -> list[Box]:
    """One box if the chosen cells fill a rectangle, and otherwise one a cell."""
    places = np.argwhere(chosen)
    (top, left), (height, width) = places.min(0).tolist(), (np.ptp(places, axis=0) + 1).tolist()
    if height * width == len(places):
        return [(top, left, height, width)]
    return [(row, column, 1, 1) for row, column in places.tolist()]


def _variant(name: str, maps: np.ndarray) -> BoardRow:
    entry, pooled, rows = POOLINGS[name], pool_channels(name, maps), row_sources(name, maps.shape)
    channel = np.indices(maps.shape)[0].ravel()

    def inputs(title: str, order: np.ndarray, **rest: Any) -> Grid:
        texts = [cells.number(maps.flat[index]) for index in order.flat]
        fills = [_CHANNELS.colours[channel[index]] for index in order.flat]
        return _grid(title, order, rows, texts=texts, fills=fills, colour=entry.colour, **rest)

    sources, notes = [np.unique(channel[row]) for row in rows], []
    for step, row in enumerate(rows):
        named = ", ".join(str(index) for index in sources[step])
        target = f"Output channel {step // pooled[0].size}"
        values, score = ", ".join(map(cells.number, maps.flat[row])), pooled.flat[step]
        origin = f"{target} comes from channel{'s' * (len(sources[step]) > 1)} {named}"
        notes.append(Note([f"({values}) scores {cells.number(score)}", origin]))
    order = _mosaic(np.arange(pooled.size).reshape(pooled.shape))
    output = _grid(
        "Output",
        order,
        np.arange(pooled.size)[:, None],
        texts=[cells.short(pooled.flat[step]) for step in order.flat],
        fills=[" ".join(_CHANNELS.colours[c] for c in sources[step]) for step in order.flat],
        colour=entry.colour,
        tile=2,
        notes=notes,
    )
    first = inputs("4 channels", _mosaic(np.arange(maps.size).reshape(maps.shape)), tile=4)
    label, caption = _VARIANTS[name]
    return BoardRow([first], [inputs("PCA’s rows", rows, caption=caption), output], label)


@cache
def channels_board() -> Board:
    """Four small channels, coloured, on their way through both variants."""
    maps = np.stack([pattern_grid(name, 4) for name in _PATTERNS])
    return Board(
        "Where each channel's values land",
        [f"Output channel {step // 4}, window {step % 4 + 1}" for step in range(16)],
        [_variant(name, maps) for name in _VARIANTS],
        [_CHANNELS],
        numbers={"input": maps} | {name: pool_channels(name, maps) for name in _VARIANTS},
        layout="across",
    )


@cached
def channels_sheet(picture: Picture) -> tuple[sheet.Sheet, dict[str, np.ndarray]]:
    """Four pictures as four channels, and what each variant makes of them; with the numbers."""
    others = [Picture(key, key, load_sample(key)) for key in _OTHER_PICTURES]
    maps = np.stack([grey(each) for each in (picture, *others)])

    outputs = {name: pool_channels(name, maps) for name in _VARIANTS}
    scores = Scale.shared(outputs.values(), "scores", signed=True)

    def row(
        label: str, values: np.ndarray, scale: Scale, colour: str | None = None
    ) -> sheet.SheetRow:
        panels = [
            sheet.Panel(
                scale.paint(each), f"Channel {n}", f"{label}, channel {n}", colour, given=not colour
            )
            for n, each in enumerate(values)
        ]
        return sheet.SheetRow(panels, label, legends=[scale])

    rows = [row("Input", maps, Scale(0, 255, "values", "grey"))]
    rows += [row(POOLINGS[n].label, out, scores, POOLINGS[n].colour) for n, out in outputs.items()]
    return sheet.Sheet("Four pictures as four channels", rows), {"input": maps} | outputs
