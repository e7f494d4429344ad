"""Following a lesson: which step a page is on, by its link or with the class."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from bpca.data.lessons import Lesson, find_lessons
from bpca.ui import ballot, routes, state, step_banner
from bpca.ui.room import ROOM, Place, Poll
from bpca.ui.step_banner import LESSONS_PAGE, turn_to


def catalogue() -> tuple[dict[str, Lesson], list[str]]:
    """The lessons, read afresh so that a teacher sees each edit; and those that are faulty."""
    return find_lessons([name for name in routes.ROUTES if name != LESSONS_PAGE])


def go(name: str, lesson: Lesson, number: int) -> None:
    """Begin a lesson at a step, counted from 1: with the class if the presenter does."""
    place = Place(name, lesson, number)
    if ballot.is_presenter():
        ROOM.start(place)
    elif ballot.is_open():
        ballot.leave()
    turn_to(place)


def _named(name: str) -> tuple[str, Lesson] | None:
    if not name:
        return None
    if (lesson := catalogue()[0].get(name)) is None:
        raise ValueError(name)
    return name, lesson


def _linked(page: str) -> Place | None:
    """The step that the URL names."""
    if page == LESSONS_PAGE:
        state.forget(*step_banner.IN_URL)
    if not (found := state.read("lesson", "", _named, "Lesson")):
        return None
    name, lesson = found
    number = step_banner.read_number("step", "Step", range(1, len(lesson.steps) + 1))
    return Place(name, lesson, number or 1)


def banner(page: str) -> None:
    """Show the current step, if the user is following a lesson, and where the class is."""
    own = _linked(page)
    if ballot.is_presenter():
        _for_presenter(page, own)
    elif ballot.is_open():
        _for_student(page, own)
    elif own:
        step_banner.alone(page, own)


def _for_presenter(page: str, own: Place | None) -> None:
    """A page that comes to a step takes the class along. The presenter's other pages follow."""
    session = st.session_state
    if (shown := own and (own, own.step)) != session.get("presented"):
        if own:
            ROOM.show(own)
        session.presented = shown
    now = ballot.poll()
    if own and now and own == now.place:
        step_banner.presenting(page, now)
        return
    if own and now:
        session.presented = now.place, now.place.step
        turn_to(now.place)
    state.forget(*step_banner.IN_URL)
    if ballot.offer(now, following=False, free=False, listing=page == LESSONS_PAGE) and now:
        turn_to(now.place)


def _for_student(page: str, own: Place | None) -> None:
    session, now = st.session_state, ballot.poll()
    following = now is not None and ballot.follows(now, own)
    if now is None:
        if session.get("followed"):
            state.notify("The class's lesson has ended. The next one will open here.")
            state.forget(*step_banner.IN_URL)
            own = None
        ballot.leave()
    elif own == now.place and page == now.place.step.page:
        # Whoever is on the class's step votes on it, and is not given its answer.
        session.followed = now.stop if following else None
        step_banner.voting(now, following=following)
        return
    elif following:
        _keep_up(now)
        own = None
    if own:
        step_banner.alone(page, own)
    if ballot.offer(now, following=following, free=own is None, listing=False) and now:
        ballot.join()
        turn_to(now.place)


def _keep_up(now: Poll) -> None:
    """Go to the class's step. One who has wandered off from it may stay until the next."""
    if st.session_state.get("followed") != now.stop:
        turn_to(now.place)
    state.forget(*step_banner.IN_URL)


@contextmanager
def curtain() -> Iterator[None]:
    """While a new step's page is drawn, hide what is left of the old one's."""
    if not state.is_turning():
        yield
        return
    place = st.container(key="curtain").empty()
    place.html('<i class="bp-curtain"></i>')
    yield
    place.empty()
