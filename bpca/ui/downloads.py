"""Buttons that hand over a comparison as a figure, and its numbers. Files are made on a click."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import cycle

import numpy as np
import streamlit as st
from streamlit import runtime
from streamlit.runtime.media_file_storage import MediaFileKind

from bpca.draw.export import MEDIA_TYPES, Drawing, Format, export
from bpca.draw.tables import csv_bytes, npz_bytes
from bpca.memory import MB, room
from bpca.ui.controls import toolbar
from bpca.ui.text import plain

_TYPES = MEDIA_TYPES | {"csv": "text/csv", "npz": "application/zip"}
_FIGURE_BYTES = 150 * MB
_places = cycle(map(str, range(16)))


def _held(make: Callable[[], bytes], file: str, kind: str) -> bytes:
    """Make a file, and hold it among the latest few until its browser has fetched it.

    Streamlit drops it after two runs of anybody's page, which in a class is too soon.
    """
    data, files = make(), runtime.get_instance().media_file_mgr
    with files._lock:  # Its `add` would warn in the terminal that no page is running here.
        file_id = files._storage.load_and_get_id(data, kind, MediaFileKind.DOWNLOADABLE, file)
        files._files_by_session_and_coord["latest downloads"][next(_places)] = file_id
    return data


@room(_FIGURE_BYTES)
def _draw(figure: Drawing | Callable[[], Drawing], opacity: float, suffix: Format) -> bytes:
    return export(figure() if callable(figure) else figure, suffix, opacity=opacity)


def offer(
    name: str,
    figure: Drawing | Callable[[], Drawing] | None = None,
    *,
    opacity: float = 0.6,
    rows: Callable[[], Iterable[Mapping[str, object]]] | None = None,
    arrays: Callable[[], Mapping[str, np.ndarray]] | None = None,
    masks: Mapping[str, tuple[str, Callable[[], bytes]]] | None = None,
) -> None:
    """Offer the figure as `name.png`, `.svg` and `.pdf`, and its numbers as `.csv` and `.npz`.

    `masks` holds PNG files by their stems, each with its label.
    """

    def button(label: str, suffix: str, make: Callable[[], bytes], stem: str = name) -> None:
        file, kind = f"{stem}.{suffix}", _TYPES[suffix]
        st.download_button(
            f"{label} ({suffix.upper()})",
            partial(_held, make, file, kind),
            file,
            kind,
            key=f"download-{stem}-{suffix}",
            on_click="ignore",
            icon=":material/download:",
            size="small",
        )

    with toolbar(f"downloads-{name}"):
        if figure:
            draw = partial(_draw, figure, opacity)
            button("Figure", "png", partial(draw, "png"))
            with st.popover("SVG, PDF", size="small"):
                button("Figure", "svg", partial(draw, "svg"))
                button("Figure", "pdf", partial(draw, "pdf"))
        if rows:
            button("Table", "csv", lambda: csv_bytes(rows()))
        if arrays:
            button("Arrays", "npz", lambda: npz_bytes(arrays()))
        if masks:
            with st.popover("Masks", size="small"):
                for stem, (label, make) in masks.items():
                    button(plain(label), "png", make, stem)
