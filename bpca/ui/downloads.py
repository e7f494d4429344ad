"""Buttons that hand over a comparison as a figure, and its numbers. Files are made on a click."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import streamlit as st

from bpca.draw import Format
from bpca.draw.export import MEDIA_TYPES, Drawing, export
from bpca.draw.tables import csv_bytes, npz_bytes
from bpca.ui.controls import toolbar


def _button(label: str, name: str, suffix: str, kind: str, make: Callable[[], bytes]) -> None:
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


def offer(
    name: str,
    figure: Drawing | None = None,
    *,
    opacity: float = 0.6,
    rows: Callable[[], Iterable[Mapping[str, object]]] | None = None,
    arrays: Callable[[], Mapping[str, np.ndarray]] | None = None,
) -> None:
    """Offer the figure as `name.png`, `.svg` and `.pdf`, and its numbers as `.csv` and `.npz`."""

    def offer_figure(drawing: Drawing, format: Format) -> None:
        make = partial(export, drawing, format, opacity=opacity)
        _button("Figure", name, format, MEDIA_TYPES[format], make)

    with toolbar(f"downloads-{name}"):
        if figure:
            offer_figure(figure, "png")
            with st.popover("SVG, PDF", size="small"):
                offer_figure(figure, "svg")
                offer_figure(figure, "pdf")
        if rows:
            _button("Table", name, "csv", "text/csv", lambda: csv_bytes(rows()))
        if arrays:
            _button("Arrays", name, "npz", "application/zip", lambda: npz_bytes(arrays()))
