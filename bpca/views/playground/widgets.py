"""The Playground's live view of a race."""

from functools import partial
from pathlib import Path

import streamlit as st

from bpca.cache import cached
from bpca.draw.sheet import Sheet
from bpca.ui import charts, downloads, jobs, sheet, text
from bpca.ui.components import web_file
from bpca.views.playground import figures
from bpca.views.playground.race import STEPS, Race, Setup, run
from bpca.views.playground.tasks import TASKS, Examples

_STYLE = Path(__file__).with_name("style.css")


@cached
def _first_seed(setup: Setup) -> tuple[Sheet, Examples]:
    training, test = setup.examples(setup.seeds[0])
    return figures.pictures(setup, training, test), test


def _train_again() -> None:
    """The queue keeps finished work, so a race that is to be watched again needs a new key."""
    st.session_state.playground_attempt = object()


def _replay(race: Race) -> Race:
    """Controls for a finished race. Returns it as it stood at the chosen step."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="replay"):
        key = f"replay-{hash((race.setup, race.poolings))}"  # A new race opens at its end.
        step = st.select_slider(
            "Replay", STEPS, STEPS[-1], "step {}".format, key=key, label_visibility="collapsed"
        )
        st.button("Train again", icon=":material/replay:", on_click=_train_again, size="small")
    return race.until(step)


def watch(setup: Setup, poolings: list[str]) -> None:
    """The task's pictures, and below them the networks as they train."""
    st.html(f"<style>{web_file(_STYLE)}</style>")
    pictures, test = _first_seed(setup)
    sheet.show(pictures, "task-pictures")
    left, right = st.columns([2, 3], gap="medium")
    with left, st.container(key="race-status"):
        key = ("playground", setup, poolings, st.session_state.get("playground_attempt"))
        outcome = jobs.run(key, partial(run, setup, poolings), "Training")
        if outcome.value is None:
            return
        race = _replay(outcome.value) if outcome.done else outcome.value
    with left:
        charts.show(figures.curves(race), "Test accuracy during training")
    networks = figures.networks(race, test)
    with right:
        sheet.show(networks, "networks")
    task = TASKS[setup.task]
    usual = setup == Setup(setup.task, seeds=setup.seeds)
    with st.container(key="reason"):
        st.markdown(f"**{'Why?' if usual else 'With the usual settings:'}** {task.reason}")
        st.caption(figures.DESIGNED)
    if outcome.done and race.scores:
        found = figures.findings([race])
        with st.expander("Numbers and figures"):
            text.table(found.table, found.title)
            st.caption(found.note)
            downloads.offer("playground", found.figure, rows=lambda: found.numbers)
            st.caption("The pooled maps and the mistakes:")
            downloads.offer("playground-maps", networks)
