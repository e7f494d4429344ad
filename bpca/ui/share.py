"""Sharing a page's link, and presenting it."""

from typing import Any
from urllib.parse import urlencode, urlsplit

import streamlit as st

from bpca.ui import settings, stage, state
from bpca.ui.components import web_file


def apply_mode() -> None:
    """Keep the class code in the URL, and enlarge the type while presenting."""
    if code := settings.current.class_code:
        state.pin("code", code)
    if stage.is_presenting():
        st.html(f"<style>{web_file('present.css')}</style>")


def _qr_code(link: str) -> str:
    import segno

    return segno.make(link).png_data_uri(scale=8, border=3)


def link() -> str:
    """This page with its settings, at the address that others can reach."""
    here = urlsplit(st.context.url or "")
    local = here.hostname in ("localhost", "127.0.0.1")
    origin = (local and settings.current.class_address) or f"{here.scheme}://{here.netloc}"
    settings_shared = {k: v for k, v in state.last_query().items() if k not in ("present", "guess")}
    query = urlencode(settings_shared, safe=",:")
    return f"{origin}{here.path or '/'}" + (f"?{query}" if query else "")


@st.dialog("Share this view")
def _dialog(address: str) -> None:
    if settings.current.class_code and len(address) < 1000:
        st.image(_qr_code(address), width="stretch", alt="A QR code of the link")
    st.code(address, language=None, wrap_lines=True)
    st.caption(
        "The link holds every setting of this page, the seed included. It never holds an "
        "upload: whoever opens it sees a sample picture instead."
    )
    if settings.is_private():
        st.caption(
            "It opens wherever the dashboard runs. For a class: `bpca dashboard --classroom`."
        )


def buttons(where: str = "page") -> None:
    """Share, and Present or its Exit, beside a page's title or in a lesson's bar."""
    small: dict[str, Any] = {"type": "tertiary", "size": "small"}
    if st.button("Share", icon=":material/share:", key=f"{where}-share", **small):
        _dialog(link())
    if stage.is_presenting():
        st.button(
            "Exit",
            icon=":material/close_fullscreen:",
            key=f"{where}-exit",
            on_click=state.write,
            kwargs={"present": None},
            **small,
        )
        return
    st.button(
        "Present",
        icon=":material/co_present:",
        key="present",
        on_click=state.write,
        kwargs={"present": "1"},
        **small,
    )
