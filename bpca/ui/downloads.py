"""Buttons that hand over a comparison as a figure, and its numbers. Files are made on a click."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import streamlit as st

from bpca.draw.export import MEDIA_TYPES, Drawing, export
from bpca.draw.tables import csv_bytes, npz_bytes
from bpca.ui.controls import toolbar

_TYPES = MEDIA_TYPES | {"csv": "text/csv", "npz": "application/zip"}


def offer(
    name: str,
    figure: Drawing | None = None,
    *,
    opacity: float = 0.6,
    rows: Callable[[], Iterable[Mapping[str, object]]] | None = None,
    arrays: Callable[[], Mapping[str, np.ndarray]] | None = None,
) -> None:
    """Offer the figure as `name.png`, `.svg` and `.pdf`, and its numbers as `.csv` and `.npz`."""

    def button(label: str, suffix: str, make: Callable[[], bytes]) -> None:
        st.download_button(
            f"{label} ({suffix.upper()})",
            make,
            f"{name}.{suffix}",
            _TYPES[suffix],
            key=f"download-{name}-{suffix}",
            on_click="ignore",
            icon=":material/download:",
            size="small",
        )

    with toolbar(f"downloads-{name}"):
        if figure:
            draw = partial(export, figure, opacity=opacity)
            button("Figure", "png", draw)
            with st.popover("SVG, PDF", size="small"):
                button("Figure", "svg", partial(draw, "svg"))
                button("Figure", "pdf", partial(draw, "pdf"))
        if rows:
            button("Table", "csv", lambda: csv_bytes(rows()))
        if arrays:
            button("Arrays", "npz", lambda: npz_bytes(arrays()))
