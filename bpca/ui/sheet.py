"""Showing a sheet of pictures, with linked inspection and clicks."""

import base64
import html
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import streamlit as st
from PIL import Image

from bpca.draw.funnel import HEIGHT, Funnel
from bpca.draw.sheet import Cells, Panel, Sheet, is_photo
from bpca.ui.components import data_url, legend_data, mount

_MOST_VALUES = 2**16  # A larger panel is still marked, but its numbers stay on the server.

_encoded: WeakKeyDictionary[Sheet, dict[str, Any]] = WeakKeyDictionary()


def _cells(cells: Cells) -> dict[str, Any]:
    height, width = cells.values.shape
    about = {"width": width, "height": height, "field": cells.field, "tiles": cells.tiles}
    about |= {name: getattr(cells, name) for name in ("window", "standard", "suffix", "is_mean")}
    if cells.values.size > _MOST_VALUES:
        return about | {"names": list(cells.names)}
    # 16-bit steps of the largest value: half the bytes of float32, and finer than the digits shown.
    values = np.nan_to_num(cells.values, posinf=0, neginf=0)
    unit = float(np.abs(values).max() or 1) / 32767
    packed = base64.b64encode((values / unit).round().astype("<i2").tobytes()).decode()
    return about | {"names": list(cells.names), "unit": unit, "values": packed}


def _diagram(funnel: Funnel) -> dict[str, Any]:
    shapes = {"polygons": funnel.polygons(), "labels": funnel.labels()}
    return shapes | {"size": (funnel.width, HEIGHT), "alt": funnel.words, "caption": funnel.caption}


def _encode(sheet: Sheet) -> dict[str, Any]:
    images: dict[int, tuple[int, Image.Image]] = {}  # Panels that share an image send it once.

    def number(image: Image.Image | None) -> int | None:
        return None if image is None else images.setdefault(id(image), (len(images), image))[0]

    def panel(shown: Panel) -> dict[str, Any]:
        names = ("title", "alt", "colour", "caption", "given")
        text = {name: getattr(shown, name) for name in names}
        layers = {"image": number(shown.image), "overlay": number(shown.overlay)}
        return text | layers | {"cells": shown.cells and _cells(shown.cells)}

    rows = [
        {
            "label": row.label,
            "note": row.note,
            "lead": row.lead and panel(row.lead),
            "panels": [panel(shown) for shown in row.panels],
            "legends": [legend_data(legend) for legend in row.legends],
            "diagram": row.diagram and _diagram(row.diagram),
        }
        for row in sheet.rows
    ]
    about = {"title": sheet.title, "aspect": sheet.shape, "picture": number(sheet.picture)}
    about["indented"] = sheet.indented
    sources = [{"url": data_url(image), "photo": is_photo(image)} for _, image in images.values()]
    return about | {"rows": rows, "images": sources}


def show(
    sheet: Sheet,
    key: str,
    *,
    opacity: float = 0.6,
    on_click: Callable[[float, float], None] | None = None,
    marker: tuple[float, float] | None = None,
) -> None:
    """Draw a sheet. A sheet that comes from a cache is encoded only once.

    `on_click(x, y)` runs before the next run, with the place on a panel from 0 to 1; `marker` is
    such a place, drawn on every panel.
    """
    if sheet not in _encoded:
        _encoded[sheet] = _encode(sheet)

    def clicked() -> None:
        if on_click and (point := st.session_state[key].get("point")):
            on_click(*(min(max(float(point[axis]), 0.0), 1.0) for axis in "xy"))

    data = _encoded[sheet] | {"clickable": bool(on_click), "marker": marker, "opacity": opacity}
    mount("sheet", "inspect", key=key, data=data, on_point_change=clicked)


def photo(image: Image.Image, alt: str) -> None:
    """One small picture, which a lesson shows before the prediction."""
    tag = f'<img src="{data_url(image)}" alt="{html.escape(alt)}">'
    st.html(f'<div class="bp-photo bp-given">{tag}</div>', width="content")
