"""The pages. Each is `pages/<name>.py`, at the address `/<name>` with hyphens."""

from typing import NamedTuple

import streamlit as st

from bpca.paths import APP_DIR


class Route(NamedTuple):
    title: str
    icon: str
    section: str = ""


ROUTES = {
    "home": Route("Home", "home"),
    "how-pooling-works": Route("How pooling works", "grid_on"),
    "playground": Route("Playground", "science"),
    "feature-maps": Route("Feature maps", "layers"),
    "segmentation": Route("Segmentation", "pets"),
    "robustness": Route("Robustness", "foggy"),
    "explanations": Route("Explanations", "lightbulb"),
    "lessons": Route("Lessons", "school"),
    "results": Route("Results", "leaderboard"),
    "code-search": Route("Code search", "code", "Labs"),
    "few-labels": Route("Few labels", "forest", "Labs"),
    "evolution": Route("Evolution", "genetics", "Labs"),
}


def script(name: str) -> str:
    return str(APP_DIR / "pages" / f"{name.replace('-', '_')}.py")


def page(name: str) -> st.Page:
    """The page, for `st.navigation`, `st.page_link` and `st.switch_page`."""
    title, icon = ROUTES[name].title, f":material/{ROUTES[name].icon}:"
    return st.Page(script(name), title=title, icon=icon, url_path=name, default=name == "home")
