"""A sheet as one labelled picture for slides."""

import io
import textwrap
import threading
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bpca.draw.colours import Legend, Scale
from bpca.draw.sheet import Panel, Sheet, SheetRow, flatten

_PANEL, _GAP, _LINE = 2.6, 0.14, 0.21  # inches
_DPI = 150
_DRAWING = threading.Lock()  # Matplotlib's fonts are shared between threads.

warnings.filterwarnings("ignore", "Glyph .* missing from font")


def _lines(text: str, width: int) -> list[str]:
    return [line for part in text.splitlines() for line in textwrap.wrap(part, width)]


def _panels(row: SheetRow) -> list[Panel]:
    return [row.lead, *row.panels] if row.lead else list(row.panels)


class _Page:
    """Draws from the top down, in inches."""

    def __init__(self, sheet: Sheet, opacity: float) -> None:
        self.sheet, self.opacity = sheet, opacity
        self.columns = min(6, max(len(_panels(row)) for row in sheet.rows))
        self.width = max(2, self.columns) * (_PANEL + _GAP) + _GAP
        self.figure = Figure((1, 1), dpi=_DPI)  # One inch, so that figure units are inches.
        self.top = 0.0

    def text(self, x: float, down: float, words: str, size: int = 11, **style: object) -> None:
        self.figure.text(x, self.top - down, words, va="top", size=size, parse_math=False, **style)  # type: ignore[arg-type]

    def paragraph(self, words: str, size: int, **style: object) -> None:
        for line in _lines(words, int(self.width * 125 / size)):
            self.text(0, 0, line, size, **style)
            self.top -= size / 50

    def image(self, x: float, down: float, pixels: np.ndarray, width: float, height: float) -> None:
        axes = self.figure.add_axes((x, self.top - down - height, width, height))
        axes.imshow(pixels, aspect="auto", interpolation="nearest")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_color("0.8")

    def panels(self, panels: Sequence[Panel]) -> None:
        height = _PANEL / self.sheet.shape
        size = (round(_PANEL * _DPI), round(height * _DPI))
        captions = [_lines(panel.caption, 36) for panel in panels]
        for index, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
            x = index * (_PANEL + _GAP)
            title = panel.title if len(panel.title) < 29 else f"{panel.title[:27]}…"
            self.text(x, 0.03, title, weight="bold", color=panel.colour or "0.2")
            self.image(x, 0.26, np.asarray(flatten(panel, self.opacity, size)), _PANEL, height)
            self.text(x, height + 0.32, "\n".join(caption), 10, color="0.25")
        self.top -= height + 0.36 + 0.17 * max(map(len, captions))

    def legend(self, legend: Legend) -> None:
        if isinstance(legend, Scale):
            bar = legend.paint(np.linspace(legend.low, legend.high, 255)[None]).convert("RGB")
            self.image(0, 0.05, np.asarray(bar), _PANEL, 0.12)
            ends = f"{legend.low:g} to {legend.high:g}".replace("-", "−")
            self.text(_PANEL + _GAP, 0.04, f"{ends}   {legend.label}", 10, color="0.25")
            self.top -= _LINE + 0.04
            return
        patches = [Patch(facecolor=colour, edgecolor="0.6") for colour in legend.colours]
        across = max(1, int(self.width / (0.6 + 0.08 * max(map(len, legend.names)))))
        box = self.figure.legend(
            patches, legend.names, loc=2, bbox_to_anchor=(-0.1, self.top + 0.1), ncols=across
        )
        box.set_frame_on(False)
        for text in box.get_texts():
            text.set_parse_math(False)
        self.top -= _LINE * -(-len(patches) // across) + 0.04


def figure_png(sheet: Sheet, opacity: float = 0.6) -> bytes:
    """The whole sheet with its titles, captions and scales, on white."""
    with _DRAWING:
        page = _Page(sheet, opacity)
        page.paragraph(sheet.title, 15, weight="bold")
        for row in sheet.rows:
            page.top -= 0.15
            page.paragraph("   ".join(filter(None, [row.label, row.note])), 12)
            panels = _panels(row)
            for start in range(0, len(panels), page.columns):
                page.panels(panels[start : start + page.columns])
            for legend in row.legends:
                page.legend(legend)
        buffer = io.BytesIO()
        page.figure.savefig(buffer, format="png", bbox_inches="tight", pad_inches=0.25)
    return buffer.getvalue()
