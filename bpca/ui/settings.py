"""What the command line chose for this server."""

from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st


@dataclass
class Settings:
    """`streamlit run app.py` leaves these as they are."""

    class_code: str | None = None
    """In classroom mode, what a visitor must bring."""
    presenter_key: str | None = None
    """In classroom mode, what the presenter must bring. No page may show it."""
    class_address: str | None = None
    """In classroom mode, where visitors reach the server."""
    folders: dict[str, Path] = field(default_factory=dict)
    """Picture folders offered by name to everyone."""
    open_address: str | None = None
    """What to open in the browser once the server is up."""


current = Settings()


def is_private() -> bool:
    """Whether only this computer's user can connect, and so may browse folders and download."""
    loopback = st.get_option("server.address") in ("127.0.0.1", "localhost", "::1")
    return loopback and current.class_code is None
