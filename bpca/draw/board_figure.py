"""A board at one step on a Matplotlib figure, with its numbers and arithmetic."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bpca.draw.board import Bars, Board, BoardPanel, Cloud, Grid, Photo
from bpca.draw.sheet_figure import PANEL, Page

_SIDE = 72 * PANEL  # points
_WINDOW = "#FFC400"


def draw(board: Board, step: int) -> Figure:
    def noted(panel: BoardPanel) -> BoardPanel:
        lines = panel.notes[step].lines if panel.notes else ()
        return replace(panel, caption="\n".join([panel.caption, *lines]))

    def paint(axes: Axes, panel: BoardPanel) -> None:
        match panel:
            case Grid():
                _grid(axes, panel, step)
            case Cloud():
                _cloud(axes, panel, step)
            case Bars():
                _bars(axes, panel)
            case Photo():
                axes.imshow(panel.image, extent=(0, 1, 1, 0), aspect="auto")
                _mark(axes, *panel.crop)

    rows = [[noted(panel) for panel in (*row.leads, *row.panels)] for row in board.rows]
    page = Page(board.title, max(map(len, rows)))
    for row, panels in zip(board.rows, rows, strict=True):
        page.row(row.label, panels, paint)
    for legend in board.legends:
        page.legend(legend)
    return page.figure


def _mark(axes: Axes, top: float, left: float, height: float, width: float) -> None:
    style: Any = {"fill": False, "edgecolor": _WINDOW, "lw": 2, "clip_on": False, "zorder": 4}
    axes.add_patch(Rectangle((left, top), width, height, **style))


def _grid(axes: Axes, grid: Grid, step: int) -> None:
    rows = len(grid.texts) // grid.columns
    shown = dict(enumerate(zip(grid.texts, grid.fills, strict=True)))
    shown |= grid.frames[step] if grid.frames else {}
    letters = max(2.4, *(len(text) for text, _ in shown.values()))
    size = min(14, 0.62 * _SIDE / rows, 1.4 * _SIDE / grid.columns / letters)
    patches = []
    for index, (text, fill) in shown.items():
        y, x = divmod(index, grid.columns)
        colours = fill.split()
        stripe = 1 / len(colours)
        for part, colour in enumerate(colours):
            patches.append(Rectangle((x + part * stripe, y), stripe, 1, fc=colour, lw=0))
        ink = "black" if np.dot(to_rgb(colours[0]), (0.3, 0.59, 0.11)) > 0.47 else "white"
        axes.text(x + 0.5, y + 0.5, text, color=ink, size=size, ha="center", va="center_baseline")
    axes.add_collection(PatchCollection(patches, match_original=True))
    axes.hlines(range(rows), 0, grid.columns, "0.6", lw=0.5)
    axes.vlines(range(grid.columns), 0, rows, "0.6", lw=0.5)
    for box in grid.marks[step] if grid.marks else ():
        _mark(axes, *box)
    axes.set(xlim=(0, grid.columns), ylim=(rows, 0))


def _cloud(axes: Axes, cloud: Cloud, step: int) -> None:
    x, y = cloud.direction
    axes.plot([-1, 1], [0, 0], [0, 0], [-1, 1], color="0.8", lw=0.5)
    axes.plot([-x, x], [-y, y], color=cloud.colour, lw=2.4)
    axes.plot(*np.transpose(cloud.points), "o", color="0.33", ms=5)
    axes.plot(*cloud.points[step], "o", color=_WINDOW, mec="black", ms=9)
    axes.text(1.2, -1.15, f"{cloud.axes[0]} →", size=9, ha="right", va="center")
    axes.text(-1.2, 1.15, f"↑ {cloud.axes[1]}", size=9, va="center")
    axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25))


def _bars(axes: Axes, bars: Bars) -> None:
    size = min(10, _SIDE / len(bars.shares) / 2.5)
    for index, share in enumerate(bars.shares):
        axes.bar(index, share, color=bars.colour if index < bars.strong else "0.8")
        axes.text(index, share + 0.02, f"{share:.0%}", size=size, ha="center")
        axes.text(index, -0.07, str(index + 1), size=size, ha="center", va="center")
    axes.set(ylim=(-0.13, 1.15))
