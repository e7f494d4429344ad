"""What surrounds every page: navigation, its heading, sharing, presenting, notices and errors."""

from collections.abc import Callable
from typing import NoReturn, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

from bpca.errors import BpcaError
from bpca.ui import guide, jobs, routes, share, stage, state, text
from bpca.ui.components import web_file

T = TypeVar("T")


def heading(sentence: str = "", title: str | None = None) -> DeltaGenerator:
    """Start a page: its title, and one sentence (Markdown) that says what to look at.

    Returns the sentence's place, for a page whose sentence depends on its controls.
    """
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.title(title or routes.ROUTES[st.session_state.page].title, anchor=False)
        share.buttons()
    place = st.container(key="sentence")
    return place.markdown(sentence) if sentence else place.empty()


def main() -> None:
    """One run of the dashboard."""
    sections: dict[str, list] = {}
    for name, route in routes.ROUTES.items():
        sections.setdefault(route.section, []).append(routes.page(name))
    # With no icon set first, the browser would fetch the page's own from Google.
    st.set_page_config(page_icon="🟩", layout="wide")
    page = st.navigation(sections, position="top")
    st.set_page_config(f"{page.title} · BPCA Explorer")
    st.session_state.page = page.url_path or "home"
    state.begin(st.session_state.page)
    st.html(f"<style>{web_file('style.css')}</style>")
    share.apply_mode()
    stage.fit()
    notices = st.empty()
    with st.container(key="guide"):
        guide.banner(st.session_state.page)
    with guide.curtain():
        complete = _draw(page.run)
    st.session_state.noticed = bool(state.notices())
    if state.notices():
        with notices.container(key="notices"):
            for notice in state.notices():
                st.warning(text.plain(notice), icon=":material/info:")
    state.end(complete=complete)


def _draw(draw: Callable[[], object]) -> bool:
    """Draw a page or a region. Returns whether it came to its end with nothing to wait for."""
    with jobs.page_run():
        try:
            draw()
            return not st.session_state.waiting
        except BpcaError as error:
            text.error(error)
        except Finished:
            pass
    return False


def region(draw: Callable[[], T]) -> Callable[[], T]:
    """Draw some controls and their result. They then redraw only that, which is quicker.

    What follows must not change with them, but a download can ask for what `draw` last returned.
    """
    own: list[str] = []
    latest: list[T] = []
    endings: list[Exception] = []

    def draw_and_keep() -> None:
        before = state.names_read()
        latest[:] = [draw()]
        own[:] = state.names_read() - before

    def run() -> None:
        if not (now := get_script_run_ctx()) or not now.fragment_ids_this_run:
            try:
                return draw_and_keep()
            except (BpcaError, Finished) as ending:  # It would get no further than the fragment.
                return endings.append(ending)
        state.resume(own)
        is_simple = not (st.session_state.waiting or st.session_state.noticed)
        if not (is_simple and _draw(draw_and_keep)) or state.notices():
            state.rerun()
        state.end(complete=True)

    st.fragment(run)()
    if endings:
        raise endings.pop()
    return lambda: latest[0]


class Finished(Exception):
    """A page has ended early."""


def stop() -> NoReturn:
    """End a page early. `st.stop` would also cut off the notices and the URL."""
    raise Finished


def on_error(error: Exception) -> bool:
    """Streamlit has logged the traceback; the visitor gets a sentence."""
    text.error(
        error
        if isinstance(error, BpcaError)
        else "Something went wrong on this page. The server's terminal has the cause."
    )
    return True
