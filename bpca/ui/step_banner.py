"""A lesson's step above a real page, whose results wait for a prediction or for the presenter.

`keys.js` presses these buttons, and finds them by their keys. A button that moves has the step in
its key, so that a second press on its way cannot move the next step too.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import streamlit as st

from bpca.data.lessons import Step
from bpca.ui import ballot, share, stage, state
from bpca.ui.components import web_file
from bpca.ui.room import ROOM, Place, Poll
from bpca.ui.text import plain

LESSONS_PAGE = "lessons"
IN_URL = ("lesson", "step", "guess")

_NO_GUESS = 0


def turn_to(place: Place) -> NoReturn:
    """Open a step."""
    where = {"lesson": place.name, "step": str(place.number)}
    state.turn_to(place.step.page, state.view_settings(place.step.settings) | where)


def read_number(name: str, label: str, allowed: range) -> int | None:
    def decode(text: str) -> int | None:
        return allowed[allowed.index(int(text))] if text else None

    return state.read(name, "", decode, label)


def _guess(step: Step) -> int | None:
    return read_number("guess", "Prediction", range(len(step.choices) + 1))


def _leave() -> None:
    state.write(**dict.fromkeys(IN_URL))


def _button(label: str, key: str, action: Callable[[], None] | None = None, **look: Any) -> bool:
    look = {"type": "tertiary", "size": "small"} | look
    return st.button(label, key=f"lesson-{key}", on_click=action, **look)


@contextmanager
def _banner(place: Place, *, here: bool, asking: bool) -> Iterator[Any]:
    """The step's box. It yields the bar at its top, which is ready for the lesson's buttons."""
    if here:
        if asking and state.is_new():  # Whatever the link says, the question is about these.
            state.reset(state.view_settings(place.step.settings))
        stage.set_for(place.step)
    st.html(f"<style>{web_file('lesson.css')}{web_file('veil.css')}</style>")
    with st.container(key="lesson", gap="xsmall"):
        bar = st.container(key="bar", horizontal=True, vertical_alignment="center", wrap=False)
        with bar:
            st.caption(plain(f"{place.lesson.title} · {place.number} of {len(place.lesson.steps)}"))
            if stage.is_presenting():
                share.buttons("lesson")
        yield bar
        if not here and st.button("Return to this step", key="lesson-return"):
            turn_to(place)


def _back(place: Place) -> None:
    if place.number > 1 and _button("Back", f"back-{place.number}"):
        turn_to(replace(place, number=place.number - 1))


def _next(place: Place, finish: Callable[[], None] = lambda: None) -> None:
    is_last = place.number == len(place.lesson.steps)
    if _button("Finish" if is_last else "Next", f"next-{place.number}", type="primary"):
        if is_last:
            finish()
            state.turn_to(LESSONS_PAGE, {})
        turn_to(replace(place, number=place.number + 1))


def alone(page: str, place: Place) -> None:
    """A step for someone who predicts, reveals and moves on at their own pace."""
    step = place.step
    here, guess = page == step.page, _guess(step)
    with _banner(place, here=here, asking=guess is None) as bar:
        with bar:
            _button("Leave", "leave", _leave)
            _back(place)
            if guess is not None:
                if stage.is_presenting():
                    _button("Ask again", "unguess", partial(state.write, guess=None))
                _next(place)
        if here and guess is None:
            _ask(step)
        elif here and guess is not None:
            _reveal(step, guess)


def _ask(step: Step) -> None:
    st.markdown(f"**{plain(step.question)}**")
    with st.container(horizontal=True, vertical_alignment="center"):
        for number, label in [*enumerate(step.choices, start=1), (_NO_GUESS, "Just show me")]:
            st.button(
                plain(label),
                key=f"lesson-guess-{number}",
                type="tertiary" if number == _NO_GUESS else "secondary",
                on_click=state.write,
                kwargs={"guess": str(number)},
            )
    st.html('<i class="bp-veil bp-veiled"></i>')


def _reveal(step: Step, guess: int) -> None:
    chosen = None if guess == _NO_GUESS else step.choices[guess - 1]
    verdict = f"**{plain(step.answer)}.**" if step.answer else ""
    if chosen and chosen == step.answer:
        verdict = f":green-badge[:material/check: As you predicted] {verdict}"
    elif chosen:
        colour = "orange" if step.answer else "gray"
        verdict = f":{colour}-badge[You said: {plain(chosen)}] {verdict}"
    st.markdown(f"{plain(step.question)}  \n{verdict} {plain(step.reveal)}")


def voting(now: Poll, *, following: bool) -> None:
    """The class's step, for a student. One who is not `following` can move on alone."""

    def leave() -> None:
        ballot.leave()
        _leave()

    state.forget("guess")
    with _banner(now.place, here=True, asking=not now.revealed) as bar:
        with bar:
            _button("Leave", "leave", leave)
            if not following:
                _back(now.place)
                _next(now.place)
        ballot.question(now)


def presenting(page: str, now: Poll) -> None:
    """The class's step, for the presenter."""

    def end() -> None:
        ROOM.end()
        _leave()

    def reveal() -> None:
        ROOM.reveal(now.id)
        state.write(guess=str(_NO_GUESS))  # A page may play its result when this changes.

    here = page == now.place.step.page
    _guess(now.place.step)
    with _banner(now.place, here=here, asking=not now.revealed) as bar:
        with bar:
            _button("End lesson", "end", end)
            _back(now.place)
            if now.revealed:
                _button("Ask again", f"again-{now.id}", partial(ROOM.ask_again, now.id))
                _next(now.place, finish=ROOM.end)
            elif here:
                _button("Reveal", f"reveal-{now.id}", reveal, type="primary")
        if here:
            ballot.question(now)
