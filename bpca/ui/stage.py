"""The named parts of a page, and how a lesson's step puts some of them on a projector."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bpca.data.lessons import Step


def part(name: str) -> DeltaGenerator:
    """A piece of evidence, which a step can name in its `show`."""
    return st.container(key=f"part-{name}")


def set_for(step: Step) -> None:
    """While presenting, leave only what the step names on the screen."""
