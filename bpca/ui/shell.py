"""What surrounds every page: navigation, its heading, sharing, presenting, notices and errors."""

from typing import NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bpca.errors import BpcaError
from bpca.ui import guide, jobs, routes, share, stage, state, text
from bpca.ui.components import web_file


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
    notices = st.container(key="notices")
    with st.container(key="guide"):
        guide.banner(st.session_state.page)
    complete = False
    with guide.curtain(), jobs.page_run():
        try:
            page.run()
            complete = not st.session_state.waiting
        except BpcaError as error:
            text.error(error)
        except Finished:
            pass
    for notice in state.notices():
        notices.warning(text.plain(notice), icon=":material/info:")
    state.end(complete=complete)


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
