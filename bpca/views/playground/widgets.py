"""The Playground's live view of a race."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import streamlit as st

from bpca.cache import cached
from bpca.draw.sheet import Sheet
from bpca.ui import downloads, jobs, sheet, stage, state, text
from bpca.ui.components import web_file
from bpca.views.playground import figures, live_chart
from bpca.views.playground.race import STEPS, Race, Setup, run
from bpca.views.playground.tasks import TASKS, Examples

_STYLE = Path(__file__).with_name("style.css")
_SLIDER = "playground-step"
_FRAME_SECONDS = 0.25


@dataclass
class _Player:
    """How much of a race this visitor has been shown.

    Training can be over before a browser has drawn anything, so each run shows one more of
    `STEPS`. Slowing the job instead would hold up everyone else in the queue.
    """

    watching: Hashable
    step: int = -1
    playing: bool = True

    def advance(self, race: Race) -> None:
        if self.playing:
            self.step = next((step for step in race.steps if step > self.step), race.steps[-1])
            self.playing = self.step < STEPS[-1]

    def toggle(self) -> None:
        self.playing = not self.playing
        if self.step == STEPS[-1]:
            self.step = -1

    def seek(self) -> None:
        self.step = st.session_state[_SLIDER]


def _player(setup: Setup, poolings: list[str]) -> _Player:
    """A new race plays from its start, as does one that a lesson has just unveiled."""
    watching = (setup, tuple(poolings), state.last_query().get("guess"))
    player = st.session_state.get("playground-player")
    if player is None or player.watching != watching:
        player = st.session_state["playground-player"] = _Player(watching)
    return player


def _next_frame(calls: Iterator[int]) -> None:
    if next(calls):  # The first call is the page's own, and the later ones are the timer's.
        state.rerun()


def _replay_controls(player: _Player) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        if player.playing:  # A moving slider would take a slow browser's old value for a drag.
            st.progress(player.step / STEPS[-1], f"Step {player.step} of {STEPS[-1]}")
            label, icon = "Pause", "pause"
        else:
            st.session_state[_SLIDER] = player.step
            st.select_slider(
                "Training step",
                STEPS,
                player.step,
                "step {}".format,
                key=_SLIDER,
                on_change=player.seek,
                label_visibility="collapsed",
            )
            at_end = player.step == STEPS[-1]
            label, icon = ("Replay", "replay") if at_end else ("Play", "play_arrow")
        st.button(
            label, key="play", icon=f":material/{icon}:", on_click=player.toggle, size="small"
        )
    if player.playing:
        st.fragment(_next_frame, run_every=_FRAME_SECONDS)(count())


@cached
def _first_seed(setup: Setup) -> tuple[Sheet, Examples]:
    training, test = setup.examples(setup.seeds[0])
    return figures.pictures(setup, training, test), test


def _reason(setup: Setup) -> str:
    usual = setup == Setup(setup.task, seeds=setup.seeds)
    return f"**{'Why?' if usual else 'With the usual settings:'}** {TASKS[setup.task].reason}"


def _offer(race: Race, networks: Sheet) -> None:
    found = figures.findings([race])
    with st.expander("Numbers and figures"):
        text.table(found.table, found.title)
        st.caption(found.note)
        downloads.offer("playground", found.figure, rows=lambda: found.numbers)
        st.caption("The pooled maps and the mistakes:")
        downloads.offer("playground-maps", networks)


def watch(setup: Setup, poolings: list[str]) -> None:
    """The task's pictures, and below them the networks as they train."""
    st.html(f"<style>{web_file(_STYLE)}</style>")
    pictures, test = _first_seed(setup)
    with stage.part("task"):
        sheet.show(pictures, "task-pictures")
    left, right = st.columns([2, 3], gap="medium")
    player = _player(setup, poolings)
    with left, st.container(key="race-status", gap=None):
        outcome = jobs.run(
            ("playground", setup, poolings), partial(run, setup, poolings), "Training"
        )
        if outcome.value is None:
            return
        player.advance(outcome.value)
        if outcome.done:
            _replay_controls(player)
    shown = outcome.value.until(player.step)
    networks = figures.networks(shown, test)
    with left, stage.part("curves"):
        st.html(live_chart.as_html(figures.curves(shown), f"Test accuracy to step {player.step}"))
    with left, stage.part("reason"):
        st.markdown(_reason(setup))
    for name, row in zip(("maps", "mistakes"), networks.rows, strict=True):
        with right, stage.part(name):
            sheet.show(replace(networks, rows=[row]), f"networks-{name}")
    st.caption(figures.DESIGNED)
    if outcome.done and outcome.value.scores:
        _offer(outcome.value, networks)
