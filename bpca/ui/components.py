"""Mounting the browser components, whose scripts and styles are the files in `web/`."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from PIL import Image

from bpca.draw.colours import Legend, Scale
from bpca.draw.sheet import is_photo, png

_WEB = Path(__file__).with_name("web")


@cache
def web_file(name: str | Path) -> str:
    """A file in `web/`, or a feature's own by its whole path."""
    return (_WEB / name).read_text(encoding="utf-8")


def mount(name: str, *scripts: str, css: str | None = None, **arguments: Any) -> Any:
    """Show `web/<name>.js`, which may call what `dom.js` and `scripts` define."""
    code = "\n".join(web_file(f"{script}.js") for script in ("dom", *scripts, name))
    component = st.components.v2.component(f"bpca_{name}", js=code, css=css, isolate_styles=False)
    return component(**arguments)


def legend_data(legend: Legend) -> dict[str, Any]:
    """What `drawLegend` in `dom.js` takes."""
    if isinstance(legend, Scale):
        return {"stops": legend.stops(), "ends": legend.ends, "label": legend.label}
    return {"names": list(legend.names), "colours": list(legend.colours)}


def data_url(image: Image.Image) -> str:
    """The image inline, so that no address exists at which another visitor could fetch it."""
    if is_photo(image):
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=88)
        return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f"data:image/png;base64,{base64.b64encode(png(image)).decode()}"
