"""Rows of labelled panels on a Matplotlib figure: a sheet's pictures, or a board's grids."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from bpca.draw.board import BoardPanel
from bpca.draw.colours import Legend, Scale
from bpca.draw.funnel import HEIGHT, Funnel
from bpca.draw.sheet import Panel, Sheet, flatten, is_photo

PANEL, _GAP, _LINE = 2.6, 0.14, 0.21  # inches
_DPI = 150

P = TypeVar("P", Panel, BoardPanel)


def _lines(text: str, width: int) -> list[str]:
    return [line for part in text.splitlines() for line in textwrap.wrap(part, width)]


class Page:
    """Draws from the top down, in inches. `widest` counts the panels of the longest row."""

    def __init__(self, title: str, widest: int, aspect: float = 1) -> None:
        self.columns, self.height = min(6, widest), PANEL / aspect
        self.width = max(2, self.columns) * (PANEL + _GAP) + _GAP
        self.figure = Figure((1, 1), dpi=_DPI)  # One inch, so that figure units are inches.
        self.top = 0.0
        self._paragraph(title, 15, weight="bold")

    def row(
        self,
        heading: str,
        panels: Sequence[P],
        paint: Callable[[Axes, P], None],
        diagram: Funnel | None = None,
        indent: int = 0,
    ) -> None:
        """Panels with their titles and captions, on as many lines as they need."""
        self.top -= 0.15
        self._paragraph(heading, 12)
        if diagram:
            self._diagram(diagram)
        for start in range(0, len(panels), self.columns):
            tallest = 0
            for index, panel in enumerate(panels[start : start + self.columns], indent):
                x, caption = index * (PANEL + _GAP), _lines(panel.caption, 36)
                title = panel.title if len(panel.title) < 29 else f"{panel.title[:27]}…"
                self._text(x, 0.03, title, 11, weight="bold", color=panel.colour or "0.2")
                paint(self._frame(x, 0.26, self.height), panel)
                self._text(x, self.height + 0.32, "\n".join(caption), 10, color="0.25")
                tallest = max(tallest, len(caption))
            self.top -= self.height + 0.36 + 0.17 * tallest

    def legend(self, legend: Legend) -> None:
        if isinstance(legend, Scale):
            bar = legend.paint(np.linspace(legend.low, legend.high, 255)[None]).convert("RGB")
            self._frame(0, 0.05, 0.12).imshow(bar, aspect="auto", interpolation="none")
            words = f"{' to '.join(legend.ends)}   {legend.label}"
            self._text(PANEL + _GAP, 0.04, words, 10, color="0.25")
            self.top -= _LINE + 0.04
            return
        patches = [Patch(facecolor=colour, edgecolor="0.6") for colour in legend.colours]
        across = max(1, int(self.width / (0.6 + 0.08 * max(map(len, legend.names)))))
        corner = (-0.1, self.top + 0.1)
        self.figure.legend(
            patches, legend.names, loc=2, bbox_to_anchor=corner, ncols=across, frameon=False
        )
        self.top -= _LINE * -(-len(patches) // across) + 0.04

    def _diagram(self, funnel: Funnel) -> None:
        unit = min(1 / 72, self.width / funnel.width)
        for corners, colour in funnel.polygons():
            points = [(x * unit, self.top - y * unit) for x, y in corners]
            self.figure.add_artist(Polygon(points, facecolor=colour, linewidth=0))
        for x, side in funnel.labels():
            self._text(x * unit, (HEIGHT - 8) * unit, side, 8, ha="center", color="0.25")
        self.top -= HEIGHT * unit + 0.06
        self._paragraph(funnel.caption, 10, color="0.25")

    def _text(self, x: float, down: float, words: str, size: int, **style: Any) -> None:
        self.figure.text(x, self.top - down, words, va="top", size=size, **style)

    def _paragraph(self, words: str, size: int, **style: Any) -> None:
        for line in _lines(words, int(self.width * 125 / size)):
            self._text(0, 0, line, size, **style)
            self.top -= size / 50

    def _frame(self, x: float, down: float, height: float) -> Axes:
        axes = self.figure.add_axes((x, self.top - down - height, PANEL, height))
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_color("0.8")
        return axes


def draw(sheet: Sheet, opacity: float) -> Figure:
    def paint(axes: Axes, panel: Panel) -> None:
        size = (round(PANEL * _DPI), round(PANEL * _DPI / sheet.shape))
        if not is_photo(panel.image):  # Even blocks of pixels, which no viewer's smoothing blurs.
            zoom = -(-size[0] // panel.image.width)
            size = (zoom * panel.image.width, zoom * panel.image.height)
        axes.imshow(flatten(panel, opacity, size), aspect="auto", interpolation="none")

    rows = [[row.lead, *row.panels] if row.lead else row.panels for row in sheet.rows]
    any_lead = any(row.lead for row in sheet.rows)
    page = Page(sheet.title, max(map(len, rows)), sheet.shape)
    for row, panels in zip(sheet.rows, rows, strict=True):
        heading = "   ".join(filter(None, [row.label, row.note]))
        lacks_lead = any_lead and not row.lead and len(panels) < page.columns
        page.row(heading, panels, paint, row.diagram, indent=lacks_lead)
        for legend in row.legends:
            page.legend(legend)
    return page.figure
