"""Heavy work as a page sees it: ask for a result, and get progress until it is there."""

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import uuid4

import streamlit as st
import torch
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from threadpoolctl import ThreadpoolController

from bpca import devices
from bpca.cache import key_of
from bpca.progress import Report
from bpca.ui import settings, state, visitor
from bpca.ui.queue import Job, Queue
from bpca.ui.text import plain

T = TypeVar("T")

_FIRST_WAIT = 0.3  # A result that comes this soon needs no progress bar.
_LONGEST_PAUSE = 0.4

_AT_ONCE = os.cpu_count() or 1
_TURN_SECONDS = 0.4  # A page that takes longer no longer keeps another waiting.

_drawing: dict[object, float] = {}
"""The threads that draw pages, with when each began."""
_line: deque[object] = deque()
_drawn = threading.Condition()
_last_drawn = 0.0


def _give_way() -> None:
    """Hold a job back while pages are being drawn, but never for long."""
    with _drawn:
        _drawn.wait_for(lambda: not _drawing, _LONGEST_PAUSE)


def _is_present(user: str) -> bool:
    return not runtime.exists() or bool(runtime.get_instance().is_active_session(user.split()[0]))


_QUEUE = Queue(_is_present, _give_way)
atexit.register(_QUEUE.close)


def last_busy() -> float:
    """When a page was last being drawn or a job was in line, as `time.monotonic` counts."""
    return time.monotonic() if _drawing or _QUEUE.is_busy else _last_drawn


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """`value` is the result if `done`; otherwise the latest partial result, or None."""

    value: T | None
    done: bool


def _user() -> str:
    context = get_script_run_ctx()
    return st.session_state.setdefault("user", f"{context and context.session_id} {uuid4()}")


@contextmanager
def _marked(drawing: bool) -> Iterator[None]:
    """Count this thread among those that draw pages, or leave it out, for a while."""

    def mark(on: bool) -> None:
        global _last_drawn
        with _drawn:
            _last_drawn = time.monotonic()
            _drawing.pop(threading.current_thread(), None)
            if on:
                _drawing[threading.current_thread()] = _last_drawn
            _drawn.notify_all()

    mark(drawing)
    try:
        with devices.turn(taken=drawing):
            yield
    finally:
        mark(not drawing)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _own_core() -> AbstractContextManager[object]:
    """In a class, a page computes on its own thread alone, which takes a quarter less of the CPU.

    `torch.set_num_threads` would also reach the queue's next threads.
    """
    if settings.is_private():
        return nullcontext()
    torch.get_num_threads()  # A thread's first call sets its count to the usual one.
    return _openmp().limit(limits=1)


def _wait_in_line() -> None:
    """Let pages start in order, one for each core. Dozens at once would all finish late."""

    def is_next() -> bool:
        recent = time.monotonic() - _TURN_SECONDS
        return _line[0] is ticket and sum(t > recent for t in _drawing.values()) < _AT_ONCE

    with _drawn:
        _line.append(ticket := threading.current_thread())
        while not _drawn.wait_for(is_next, _TURN_SECONDS / 4):
            pass
        _drawing[_line.popleft()] = time.monotonic()


@contextmanager
def page_run() -> Iterator[None]:
    """Wrap a page. If it no longer asks for the user's job, the job is given up."""
    st.session_state.waiting = False
    _wait_in_line()
    with _marked(drawing=True), _own_core():
        yield
    if not st.session_state.waiting:
        _QUEUE.leave(_user())


def run(key: object, work: Callable[[Report], T], label: str) -> Outcome[T]:
    """Do `work(report)` in the queue, showing progress, the place in line and Stop.

    `key` names everything that the result depends on: users with equal keys share the work.
    The page runs again as partial results arrive. Of several calls on a page, each waits for
    the one before it. `work` must not call Streamlit; a `BpcaError` in it is raised here.
    """
    key, session, slot = key_of(key), st.session_state, st.container()
    if session.waiting:
        return Outcome(None, False)
    held: Job[T] | None = session.get("job")
    if held and held.key == key and session.get("stopped"):
        with slot.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Stopped at {held.fraction:.0%}.", width="content")
            st.button("Start again", on_click=session.pop, args=("job",), key="job-again")
        return Outcome(held.value, False)
    ours = held is not None and held.key == key
    job = (
        held
        if held and ours and held.done.is_set()
        else _QUEUE.submit(_user(), key, work, visitor.browser_id())
    )
    if not job.done.is_set():
        session.job, session.stopped = job, False
        with _marked(drawing=False):
            job.done.wait(0 if ours else _FIRST_WAIT)
    if job.done.is_set():
        if job.error:
            abandoned, session.job = not job.users, None
            if abandoned:  # The connection was lost meanwhile.
                return run(key, work, label)
            raise job.error
        return Outcome(job.value, True)
    session.waiting = True
    version, value = job.version, job.value
    with slot:
        st.fragment(_watch, run_every=1.0 if _QUEUE.place(job) > 2 else 0.4)(job, version, label)
    return Outcome(value, False)


def _stop() -> None:
    st.session_state.stopped = True
    _QUEUE.leave(_user())


def _watch(job: Job[Any], version: int, label: str) -> None:
    context = get_script_run_ctx()
    polled = bool(context and context.fragment_ids_this_run)
    if polled and (job.done.is_set() or job.version != version or st.session_state.stopped):
        state.rerun()
    place, left = _QUEUE.place(job), job.seconds_left()
    status = f"number {place} in line" if place else job.text
    if left is not None and not place:
        time_left = f"{left:.0f} s" if left < 90 else f"{left / 60:.0f} min"
        status = ", ".join(filter(None, [status, f"about {time_left} left"]))
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, key="job"):
        st.progress(job.fraction, plain(f"{label}: {status}" if status else f"{label}…"))
        st.button("Stop", icon=":material/stop:", on_click=_stop, key="job-stop", size="small")
