"""A page's settings, kept in its URL so that a link restores them.

Streamlit's own binding would put labels in the URL, and drop a wrong value without a word.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from bpca.ui import visitor

T = TypeVar("T")

SHARED = ("picture", "present", "lesson", "step", "guess", "code")
"""The settings that go with the user from page to page."""

_PIN = "at"  # A board writes this into the URL by itself.
_TABS = 8  # How many of a browser's sessions can be taken up again.


@dataclass
class _State:
    page: str = ""
    pages: dict[str, dict[str, str]] = field(default_factory=dict)
    shared: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    """The settings that this run has read. They belong in the URL."""
    unread: set[str] = field(default_factory=set)
    """What else belongs there: the page may not have come as far as its control yet."""
    published: dict[str, str] = field(default_factory=dict)
    shown: dict[str, dict[str, str]] = field(default_factory=dict)
    """What the URL last held of each page's own settings."""
    from_link: set[str] = field(default_factory=set)
    notices: dict[str, list[str]] = field(default_factory=dict)
    """By the control that they stand beside."""
    running: bool = False
    ours: bool = False
    """Whether the page itself caused this run; the browser's URL may then lag behind."""

    def store(self, name: str) -> dict[str, str]:
        return self.shared if name in SHARED else self.pages.setdefault(self.page, {})


def _state() -> _State:
    return st.session_state.setdefault("state", _State())


def _unpinned(query: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in query.items() if name != _PIN}


def _own(query: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in query.items() if name not in SHARED}


def begin(page: str) -> None:
    """Start a run. A link, or the browser's back button, replaces the page's settings."""
    state, link, context = _state(), st.query_params.to_dict(), get_script_run_ctx()
    is_new, moved, state.page = not state.page, page != state.page, page
    back = bool(context and context.is_history_navigation)
    changed = _unpinned(link) != _unpinned(state.published) and not state.ours
    if moved or back or changed:
        _follow(link, whole=back or not moved or "step" in link, back=back)
        state.unread = {*state.shared, *state.pages.get(page, ())}
    else:
        state.unread = set(_query())
    state.defaults, state.ours, state.running = {}, False, True
    _publish()
    if is_new:
        _take_up(link)


def _follow(link: dict[str, str], *, whole: bool, back: bool) -> None:
    """Take a link's settings. The navigation bar's links carry none, so they are not `whole`."""
    state, own = _state(), _own(link)
    as_left = back and own == state.shown.get(state.page)  # Then hidden controls keep their values.
    if (own or whole) and not as_left:
        state.pages[state.page] = own
    staying = ("picture",) if back and "step" not in link else () if whole else SHARED
    state.shared = {name: text for name, text in state.shared.items() if name in staying}
    state.shared |= {name: link[name] for name in SHARED if name in link}
    state.from_link, state.published, state.notices = set(link), link, {}


def _take_up(link: dict[str, str]) -> None:
    """After a reload, bring back what the URL lacks: hidden controls, and the other pages'."""
    state = _state()
    for view, pages in (visitor.kept("settings") or {}).values():
        if view == (state.page, _unpinned(link)):
            linked, state.pages = state.pages.get(state.page, {}), deepcopy(pages)
            state.pages[state.page] = _unpinned(state.pages.get(state.page, {})) | linked
            return


def _remember() -> None:
    """Keep this session's settings for a reload, the latest session first."""
    state, context = _state(), get_script_run_ctx()
    session = context.session_id if context else ""
    others = [tab for tab in (visitor.kept("settings") or {}).items() if tab[0] != session]
    own = session, ((state.page, _unpinned(state.published)), deepcopy(state.pages))
    visitor.keep("settings", dict([own, *others][:_TABS]))


def end(*, complete: bool) -> None:
    """Finish a run. One that is not `complete` leaves what it has not read in the URL."""
    state = _state()
    state.running = state.ours = False
    state.unread = {"picture"} | (set() if complete else state.unread)
    _publish()
    _remember()


def read(name: str, default: str, decode: Callable[[str], T], label: str) -> T:
    """A setting's value. `decode` raises `ValueError` for text that it cannot use."""
    state = _state()
    state.defaults[name] = default
    linked = name in state.from_link
    state.from_link.discard(name)
    try:
        return decode(state.store(name).get(name, default))
    except ValueError:
        state.store(name).pop(name, None)
        if linked:
            notify(f"The link's value for “{label}” cannot be used here, so it has its default.")
        return decode(default)


def write(**texts: str | None) -> None:
    """Change settings, from a callback or before they are read. None restores a default."""
    state = _state()
    state.notices = {}
    for name, text in texts.items():
        if text is None:
            state.store(name).pop(name, None)
        else:
            state.store(name)[name] = text
    state.ours = True
    if not state.running:
        _publish()


def forget(*names: str) -> None:
    """Drop settings during a run, and keep its notices."""
    for name in names:
        _state().store(name).pop(name, None)


def pin(name: str, text: str) -> None:
    """Keep a value in the URL, whatever the user does."""
    _state().defaults[name], _state().store(name)[name] = "", text


def rerun() -> None:
    """Run the whole page again, from a fragment or a dialog."""
    _state().ours = True
    st.rerun()


def _query() -> dict[str, str]:
    """The settings that differ from their defaults."""
    state = _state()
    names = dict.fromkeys([*state.defaults, *sorted(state.unread)])
    texts = {name: state.store(name)[name] for name in names if name in state.store(name)}
    return {name: text for name, text in texts.items() if text != state.defaults.get(name)}


def _publish() -> None:
    """Bring the browser's URL up to date."""
    state, now = _state(), _query()
    state.shown[state.page] = _own(now)
    if now != state.published:
        state.published = now
        st.query_params.from_dict(now)


def last_query() -> dict[str, str]:
    """What the URL holds."""
    return _state().published


def widget_key(name: str) -> str:
    """The session key of the widget that shows a setting."""
    return f"{'' if name in SHARED else _state().page}--{name}"


def notify(message: str, beside: str = "") -> None:
    """Show plain text above the page, or `beside` a control, until the user changes something."""
    if message not in notices(beside):
        notices(beside).append(message)


def notices(beside: str = "") -> list[str]:
    return _state().notices.setdefault(beside, [])
