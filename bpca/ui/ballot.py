"""A page's end of the room: whether it goes where the class goes, and the component that votes."""

from typing import Any

import streamlit as st

from bpca.ui import gate, settings, state, visitor
from bpca.ui.components import mount, web_file
from bpca.ui.room import ROOM, Place, Poll, Seat

_CHOICE = "class"  # A browser keeps `_FOLLOWING` under this name, or the run that it has left.
_FOLLOWING = "following"


def is_open() -> bool:
    """Whether this server has a class that can vote."""
    return settings.current.presenter_key is not None


def is_presenter() -> bool:
    return is_open() and gate.is_presenter(st.context.cookies)


def poll() -> Poll | None:
    return ROOM.poll(presenter=is_presenter())


def follows(now: Poll, own: Place | None) -> bool:
    """Whether this student goes with the class, from `own`, the page's place in a lesson.

    One who has left the run does not, nor one in a lesson of their own. A link into the class's
    lesson is a way of joining it.
    """
    choice = visitor.kept(_CHOICE)
    is_free = own is None or (state.is_new() and own.name == now.place.name)
    if choice != now.run and is_free:
        join()
        return True
    return choice == _FOLLOWING


def join() -> None:
    visitor.keep(_CHOICE, _FOLLOWING)


def leave() -> None:
    """Stop following, until the presenter begins another run."""
    now = poll()
    visitor.keep(_CHOICE, now and now.run)
    st.session_state.followed = None


def _mount(now: Poll | None, watch: list[str], **data: object) -> Any:
    """The page runs again when the room's view differs from this one in a field of `watch`."""
    presenter = is_presenter()
    view = ROOM.view(Seat(visitor.browser_id(), presenter))
    if view.get("stop") != (now and now.stop):  # The class has moved during this run.
        state.rerun()
    data |= {"view": view, "watch": watch, "presenter": presenter}
    events: dict[str, Any] = {"on_moved_change": state.write, "on_join_change": state.write}
    events["on_leave_change"] = leave
    return mount("ballot", "line", css=web_file("ballot.css"), key="ballot", data=data, **events)


def question(now: Poll) -> None:
    """The class's question. Its votes, its tally and the lifting of the veil need no rerun."""
    _mount(now, ["stop", "revealed"] if is_presenter() else ["stop"], voting=True)
    st.html(f'<i class="bp-veil {"" if now.revealed else "bp-veiled"}" data-stop="{now.stop}"></i>')


def offer(now: Poll | None, *, following: bool, free: bool, listing: bool) -> bool:
    """Say where the class is, on a page that is elsewhere. Returns whether to go there.

    A page that is `free` goes with the next run. On the `listing` of lessons, the presenter
    also learns who is connected, and can download the votes.
    """
    watch = ["stop"] if following else ["run"] if free else []
    return bool(_mount(now, watch, following=following, listing=listing).join)
