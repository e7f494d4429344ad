"""Buttons that hand over a comparison as a figure, and its numbers. Files are made on a click."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import streamlit as st

from bpca.draw.sheet import Sheet
from bpca.draw.tables import csv_bytes, npz_bytes
from bpca.ui.controls import toolbar


def _figure(sheet: Sheet, opacity: float) -> bytes:
    from bpca.draw.figure import figure_png

    return figure_png(sheet, opacity)


def offer(
    name: str,
    figure: Sheet | Callable[[], bytes] | None = None,
    *,
    opacity: float = 0.6,
    rows: Callable[[], Iterable[Mapping[str, object]]] | None = None,
    arrays: Callable[[], Mapping[str, np.ndarray]] | None = None,
) -> None:
    """Offer `name.png` (a sheet, or a function that makes a PNG), `name.csv` and `name.npz`."""
    files: dict[tuple[str, str, str], Callable[[], bytes] | None] = {
        ("Figure", "png", "image/png"): (
            partial(_figure, figure, opacity) if isinstance(figure, Sheet) else figure
        ),
        ("Table", "csv", "text/csv"): (lambda: csv_bytes(rows())) if rows else None,
        ("Arrays", "npz", "application/zip"): (lambda: npz_bytes(arrays())) if arrays else None,
    }
    with toolbar(f"downloads-{name}"):
        for (label, suffix, kind), make in files.items():
            if make:
                st.download_button(
                    f"{label} ({suffix.upper()})",
                    make,
                    f"{name}.{suffix}",
                    kind,
                    key=f"download-{name}-{suffix}",
                    on_click="ignore",
                    icon=":material/download:",
                    size="small",
                )
