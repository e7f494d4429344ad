"""Following a lesson: its step stands above a real page, whose results wait for a prediction."""

import streamlit as st

from bpca.data.lessons import Lesson, Step, find_lessons
from bpca.ui import routes, stage, state
from bpca.ui.components import web_file
from bpca.ui.text import plain

_LESSONS_PAGE = "lessons"
_NO_GUESS = 0


def catalogue() -> tuple[dict[str, Lesson], list[str]]:
    """The lessons, read afresh so that a teacher sees each edit; and those that are faulty."""
    return find_lessons([name for name in routes.ROUTES if name != _LESSONS_PAGE])


def go(name: str, lesson: Lesson, number: int) -> None:
    """Open a step, counted from 1."""
    step = lesson.steps[number - 1]
    # A link pasted from Share may carry its author's class code or place in another lesson.
    own = {k: text for k, text in step.settings.items() if k == "picture" or k not in state.SHARED}
    _turn_to(step.page, own | {"lesson": name, "step": str(number)})


def _turn_to(page: str, query: dict[str, str]) -> None:
    kept = {k: text for k, text in state.last_query().items() if k in ("present", "code")}
    st.switch_page(routes.page(page), query_params=query | kept)


def _leave() -> None:
    state.write(lesson=None, step=None, guess=None)


def _named(name: str) -> tuple[str, Lesson] | None:
    if not name:
        return None
    if (lesson := catalogue()[0].get(name)) is None:
        raise ValueError(name)
    return name, lesson


def _number(name: str, label: str, allowed: range) -> int | None:
    def decode(text: str) -> int | None:
        return allowed[allowed.index(int(text))] if text else None

    return state.read(name, "", decode, label)


def banner(page: str) -> None:
    """Show the current step, if the user is following a lesson."""
    if page == _LESSONS_PAGE:
        state.forget("lesson", "step", "guess")
    if not (found := state.read("lesson", "", _named, "Lesson")):
        return
    name, lesson = found
    number = _number("step", "Step", range(1, len(lesson.steps) + 1)) or 1
    step = lesson.steps[number - 1]
    guess = _number("guess", "Prediction", range(len(step.choices) + 1))
    if page == step.page:
        stage.set_for(step)
    with st.container(key="lesson", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.caption(plain(f"{lesson.title} · {number} of {len(lesson.steps)}"))
            st.button("Leave", type="tertiary", size="small", on_click=_leave, key="lesson-leave")
            if number > 1 and st.button("Back", type="tertiary", size="small", key="lesson-back"):
                go(name, lesson, number - 1)
            if guess is not None:
                _onwards(name, lesson, number)
        if page != step.page:
            if st.button("Return to this step", key="lesson-return"):
                go(name, lesson, number)
        elif guess is None:
            _ask(step)
        else:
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
    st.html(f"<style>{web_file('veil.css')}</style>")
    st.html('<i class="bp-veiled"></i>')


def _reveal(step: Step, guess: int) -> None:
    chosen = None if guess == _NO_GUESS else step.choices[guess - 1]
    verdict = f"**{plain(step.answer)}.**" if step.answer else ""
    if chosen and chosen == step.answer:
        verdict = f":green-badge[:material/check: As you predicted] {verdict}"
    elif chosen:
        colour = "orange" if step.answer else "gray"
        verdict = f":{colour}-badge[You said: {plain(chosen)}] {verdict}"
    st.markdown(f"{plain(step.question)}  \n{verdict} {plain(step.reveal)}")


def _onwards(name: str, lesson: Lesson, number: int) -> None:
    is_last = number == len(lesson.steps)
    if st.button("Finish" if is_last else "Next", type="primary", size="small", key="lesson-next"):
        if is_last:
            _turn_to(_LESSONS_PAGE, {})
        go(name, lesson, number + 1)
