"""A sheet, a board or charts as a file for slides and papers."""

import io
import re
import threading
import warnings
from typing import Any

from bpca.draw import Format
from bpca.draw.board import BoardStep
from bpca.draw.charts import Charts
from bpca.draw.sheet import Sheet

Drawing = Sheet | BoardStep | Charts

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}

_SETTINGS: Any = {
    "text.parse_math": False,  # A user's $ is a dollar sign.
    "svg.fonttype": "none",  # Text, not outlines.
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3.
    "svg.hashsalt": "bpca",  # With no date either, the same drawing gives the same bytes.
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_DRAWING = threading.Lock()  # Matplotlib's fonts and settings are shared between threads.

warnings.filterwarnings("ignore", "Glyph .* missing from font")


def export(drawing: Drawing, format: Format = "png", *, opacity: float = 0.6) -> bytes:
    """The drawing with its titles, captions and scales, on white. `opacity` is for overlays."""
    import matplotlib

    from bpca.draw import board_figure, chart_figure, sheet_figure

    with _DRAWING, matplotlib.rc_context(_SETTINGS):
        match drawing:
            case Sheet():
                figure = sheet_figure.draw(drawing, opacity)
            case BoardStep():
                figure = board_figure.draw(drawing.board, drawing.step)
            case Charts():
                figure = chart_figure.draw(drawing)
        file = io.BytesIO()
        figure.savefig(
            file, format=format, metadata=_UNDATED.get(format), bbox_inches="tight", pad_inches=0.25
        )
    return _NOT_IN_XML.sub(b"", file.getvalue()) if format == "svg" else file.getvalue()
