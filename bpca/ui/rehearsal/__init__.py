"""A lesson's step, run on its real page with no browser: to check its link, or keep its result."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

import streamlit as st

from bpca.data.lessons import Step
from bpca.errors import BpcaError
from bpca.ui import fetch, jobs, routes, shell, state
from bpca.ui.rehearsal import headless
from bpca.ui.rehearsal.elements import Element, assemble
from bpca.ui.rehearsal.settings import Setting, describe

_FAILED = "Something went wrong. The terminal has the cause."


@dataclass
class Rehearsal:
    """How a step's page stands."""

    page: Element = field(default_factory=lambda: Element("stack"))
    settings: dict[str, Setting] = field(default_factory=dict)
    """Those that the page read, by their names in the link."""
    error: str = ""
    """Why the page refused to go on."""
    download: str = ""
    """The download that the page needs and lacks."""
    stopped: bool = False
    """Whether the page ended early."""
    has_jobs: bool = False
    """Whether it asks the queue for heavy work."""
    waiting: bool = False
    """Whether some of that work is still undone."""


class _Barrier:
    """Stands for an unfinished job, behind which `jobs.run` starts no other."""

    met = False

    def __bool__(self) -> bool:
        self.met = True
        return True


def link(step: Step) -> dict[str, str]:
    """A step's own settings."""
    return state.view_settings(step.settings)


def _run(session: headless.Session, step: Step, *, starts_jobs: bool) -> tuple[Rehearsal, bool]:
    """One run of the page, and whether it wants another, as one that plays frames does."""
    found, barrier = Rehearsal(stopped=True, error=_FAILED), _Barrier()
    readings: dict[str, state.Reading] = {}

    def script() -> None:
        page = st.navigation([routes.page(name) for name in routes.ROUTES], position="hidden")
        st.session_state.page = step.page
        state.begin(step.page)
        with jobs.page_run():
            st.session_state.waiting = False if starts_jobs else barrier
            try:
                with suppress(shell.Finished):
                    page.run()
                    found.stopped = False
                found.error = ""
            except BpcaError as error:
                found.error = str(error)
            found.waiting = bool(st.session_state.waiting) if starts_jobs else barrier.met
        found.download = st.session_state.pop(fetch.LACKING, "")
        readings.update(state.readings())
        state.end(complete=False)

    sent = session.run(script, urlencode(link(step) | {"lesson": "rehearsal"}), step.page)
    found.page = assemble(sent)
    found.settings = describe(readings, found.page, session.state)
    return found, any(message.HasField("auto_rerun") for message in sent) and not found.download


def _leave_the_queue() -> None:
    with jobs.page_run():
        pass


def rehearse(step: Step, until: Callable[[Rehearsal], bool] = lambda _: False) -> Rehearsal:
    """Run a step's page to its final result, or `until` it has come far enough.

    The first run starts no job. In a server, the others wait in the queue as a visitor's do.
    """
    with headless.session() as session:
        found, goes_on = _run(session, step, starts_jobs=False)
        has_jobs = found.waiting
        while (found.waiting or goes_on) and not until(found):
            if found.waiting and "job" in session.state:
                session.state["job"].done.wait()
            found, goes_on = _run(session, step, starts_jobs=True)
        session.run(_leave_the_queue)
    return replace(found, has_jobs=has_jobs)
