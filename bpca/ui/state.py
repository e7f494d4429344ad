"""A page's settings, kept in its URL so that a link restores them.

Streamlit's own binding would put labels in the URL, and drop a wrong value without a word.
"""

from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from bpca.ui import routes, visitor

T = TypeVar("T")

SHARED = ("picture", "present", "lesson", "step", "guess", "code")
"""The settings that go with the user from page to page."""

_KEPT = ("present", "code")  # From one step to the next.
_BROWSERS_OWN = ("at", "opacity")  # Components write these into the URL by themselves.
_TABS = 8  # How many of a browser's sessions can be taken up again.


@dataclass(frozen=True)
class Reading:
    """A setting as a run read it. `error` is why its first value was refused."""

    label: str
    text: str
    widget: str
    error: ValueError | None = None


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
    owners: dict[str, str] = field(default_factory=dict)
    """What each page's tied settings were chosen for."""
    from_link: set[str] = field(default_factory=set)
    notices: dict[str, list[str]] = field(default_factory=dict)
    """By the control that they stand beside."""
    readings: dict[str, Reading] = field(default_factory=dict)
    running: bool = False
    ours: bool = False
    """Whether the page itself caused this run; the browser's URL may then lag behind."""
    new: bool = True
    """Whether no run of this session has ended yet."""
    destination: tuple[str, dict[str, str]] | None = None
    """The page and the query of the last `turn_to`, until the user goes elsewhere."""
    turning: bool = False
    """Whether no run has ended there yet."""
    turns: int = 0

    def store(self, name: str) -> dict[str, str]:
        return self.shared if name in SHARED else self.pages.setdefault(self.page, {})


def is_view_setting(name: str) -> bool:
    """Whether a setting changes what a page shows, unlike a class code or a place in a lesson."""
    return name == "picture" or name not in SHARED


def view_settings(link: dict[str, str]) -> dict[str, str]:
    """A link pasted from Share may also hold its author's class code, or a place in a lesson."""
    return {name: text for name, text in link.items() if is_view_setting(name)}


def _state() -> _State:
    return st.session_state.setdefault("state", _State())


def _unpinned(query: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in query.items() if name not in _BROWSERS_OWN}


def _own(query: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in query.items() if name not in SHARED}


def begin(page: str) -> None:
    """Start a run. A link, or the browser's back button, replaces the page's settings."""
    state, link, context = _state(), st.query_params.to_dict(), get_script_run_ctx()
    back = bool(context and context.is_history_navigation)
    _hold_course(page, link, back=back)
    first, moved, state.page = not state.page, page != state.page, page
    changed = _unpinned(link) != _unpinned(state.published) and not state.ours
    if moved or back or changed or state.turning:
        _follow(link, whole=back or not moved or "step" in link, back=back)
        state.unread = {*state.shared, *state.pages.get(page, ())}
    else:
        state.unread = set(_query())
    state.defaults, state.readings, state.ours, state.running = {}, {}, False, True
    _publish()
    if first:
        _take_up(link)


def turn_to(page: str, query: dict[str, str]) -> NoReturn:
    """Go to a page with just these settings, as from one step of a lesson to another.

    Until the browser has caught up, its requests still carry the old page, URL or widgets' values,
    in any mixture. `_hold_course`, `write` and `widget_key` keep those from the new settings.
    """
    state = _state()
    query = query | {name: state.shared[name] for name in _KEPT if name in state.shared}
    state.destination, state.turning, state.turns = (page, query), True, state.turns + 1
    st.switch_page(routes.page(page), query_params=query)


def _is_elsewhere(link: dict[str, str]) -> bool:
    """Whether a link is not for the step that was last turned to."""
    turned = _state().destination
    return turned is not None and any(link.get(k) != turned[1].get(k) for k in ("lesson", "step"))


def _hold_course(page: str, link: dict[str, str], *, back: bool) -> None:
    """Send a request from the step that was left on to the one that was turned to."""
    state = _state()
    if state.destination and (page != state.destination[0] or _is_elsewhere(link)):
        if "step" in link and not back:
            turn_to(*state.destination)
        state.destination, state.turning = None, False
    if back and "step" in link:
        state.turning, state.turns = True, state.turns + 1


def is_turning() -> bool:
    """Whether the browser may still show another step's page."""
    return _state().turning


def is_new() -> bool:
    """Whether the page has just been opened or reloaded."""
    return _state().new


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
    state.running = state.ours = state.new = state.turning = False
    state.unread = {"picture"} | (set() if complete else state.unread)
    _publish()
    _remember()


def names_read() -> set[str]:
    return set(_state().defaults)


def resume(redrawn: Collection[str]) -> None:
    """Start a run of only those controls. What the rest of the page has read still counts."""
    state = _state()
    state.unread = set(_query())
    state.defaults = {name: text for name, text in state.defaults.items() if name not in redrawn}
    state.ours, state.running = False, True


def read(name: str, default: str, decode: Callable[[str], T], label: str) -> T:
    """A setting's value. `decode` raises `ValueError` for text that it cannot use."""
    state = _state()
    state.defaults[name] = default
    linked = name in state.from_link
    state.from_link.discard(name)
    text = state.store(name).get(name, default)
    try:
        value = decode(text)
    except ValueError as error:
        state.store(name).pop(name, None)
        state.readings[name] = Reading(label, default, widget_key(name), error)
        if linked:
            notify(f"The link's value for “{label}” cannot be used here, so it has its default.")
        return decode(default)
    state.readings.setdefault(name, Reading(label, text, widget_key(name)))
    return value


def readings() -> dict[str, Reading]:
    """The settings that this run has read so far."""
    return _state().readings


def write(**texts: str | None) -> None:
    """Change settings, from a callback or before they are read. None restores a default."""
    state, link = _state(), st.query_params.to_dict()
    if "step" in link and _is_elsewhere(link):  # This was meant for the step that has been left.
        return
    state.notices = {}
    for name, text in texts.items():
        if text is None:
            state.store(name).pop(name, None)
        else:
            state.store(name)[name] = text
    state.ours = True
    if not state.running:
        _publish()


def reset(texts: dict[str, str]) -> None:
    """Give the page just these settings and this picture, during a run and before they are read."""
    state = _state()
    state.pages[state.page] = {}
    forget("picture")
    for name, text in texts.items():
        state.store(name)[name] = text
    state.unread |= set(texts)
    state.from_link |= set(texts)


def forget(*names: str) -> None:
    """Drop settings during a run, and keep its notices."""
    for name in names:
        _state().store(name).pop(name, None)


def tie(owner: str, *names: str) -> None:
    """Drop settings that were chosen for another `owner`, such as a picture. A link's stay."""
    state = _state()
    if state.owners.get(state.page) != owner:
        forget(*(name for name in names if name not in state.from_link))
    state.owners[state.page] = owner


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
    """The session key of the widget that shows a setting. Each step has widgets of its own."""
    state = _state()
    return f"{'' if name in SHARED else state.page}{state.turns or ''}--{name}"


def notify(message: str, beside: str = "") -> None:
    """Show plain text above the page, or `beside` a control, until the user changes something."""
    if message not in notices(beside):
        notices(beside).append(message)


def notices(beside: str = "") -> list[str]:
    return _state().notices.setdefault(beside, [])
