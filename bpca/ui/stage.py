"""The named parts of a page, and how a lesson's step puts some of them on a projector."""

import re

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bpca.data.lessons import Step
from bpca.ui import state
from bpca.ui.components import mount, web_file

_ANY_PART = '[class*="st-key-part-"]'
_ALWAYS = ".st-key-guide, .st-key-notices, .st-key-job, [data-testid='stAlertContentError']"


def part(name: str) -> DeltaGenerator:
    """A piece of evidence, which a step can name in its `show`."""
    return st.container(key=f"part-{name}")


def is_presenting() -> bool:
    return state.read("present", "0", lambda text: bool(["0", "1"].index(text)), "Present")


def _selector(key: str) -> str:
    """Streamlit's class for a key. A teacher's text cannot break out of it."""
    return ".st-key-" + re.sub(r"[^a-zA-Z0-9_-]", "-", key)


def set_for(step: Step) -> None:
    """While presenting, leave only what the step names on the screen."""
    if not is_presenting():
        return
    parts = ", ".join(_selector(f"part-{name}") for name in step.show) or _ANY_PART
    keys = ["strip" if name == "picture" else state.widget_key(name) for name in step.controls]
    kept = ", ".join([_ALWAYS, parts, *map(_selector, keys)])
    styles = web_file("step.css").replace("PARTS", parts).replace("KEPT", kept)
    st.html(f"<style>{styles}</style>")


def fit() -> None:
    """While presenting, size the pictures so that the evidence needs no scrolling."""
    if is_presenting():
        mount("fit", key="fit", data={"parts": _ANY_PART})
