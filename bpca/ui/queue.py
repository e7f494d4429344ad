"""One line for all heavy work: jobs take turns, and stop when nobody is waiting for them."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from bpca import devices, memory
from bpca.cache import recall, remember
from bpca.errors import BpcaError
from bpca.progress import Report

T = TypeVar("T")

_LOG = logging.getLogger(__name__)
_TRIALS_A_BROWSER = 2  # One may have been given up, and not have come to a report yet.


class _Abandoned(BaseException):
    """Not an `Exception`, so that no job's own error handling swallows it."""


class _Postponed(BaseException):
    """There is no room for another half-done job. This one will begin again when there is."""


class _Stage(Enum):
    NEW = auto()
    TRIAL = auto()
    LONG = auto()
    POSTPONED = auto()


class Job(Generic[T]):
    """Work that everyone who asks for the same key shares."""

    thread: threading.Thread

    def __init__(self, key: Hashable, browser: str) -> None:
        self.key, self.browser = key, browser
        self.stage, self.turn_began = _Stage.NEW, 0.0
        self.users: set[str] = set()
        self.fraction, self.text = 0.0, ""
        self.value: T | None = None
        """The latest partial result, and in the end the result."""
        self.version = 0
        self.error: BpcaError | None = None
        self.done = threading.Event()
        self.has_value = threading.Event()
        self.started = time.monotonic()
        self.waited = 0.0

    def seconds_left(self) -> float | None:
        """At the pace so far, if no other job took turns."""
        spent = time.monotonic() - self.started - self.waited
        return spent * (1 - self.fraction) / self.fraction if self.fraction > 0 else None


class Queue:
    """Every new job goes first, for a `trial` of some tenths of a second, in which short ones end.

    The others then take turns of `turn` seconds. Half-done jobs hold memory, so a browser has one
    of those at most, and all together `most_started`. A trial that does not report for `patience`
    seconds stops holding the others back, as long as no more than `most_started` such run at once.
    One that only waits, for memory or for another thread's result, holds nobody back.

    Each job has a thread of its own, since torch keeps its gradient and precision modes by thread.
    """

    def __init__(
        self,
        is_present: Callable[[str], bool] = lambda _user: True,
        give_way: Callable[[], None] = lambda: None,
        trial: float = 0.4,
        turn: float = 2.0,
        patience: float = 0.4,
        most_started: int = 6,
    ) -> None:
        self._is_present, self._give_way = is_present, give_way
        self._seconds = {_Stage.TRIAL: trial, _Stage.LONG: turn}
        self._patience, self._most_started = patience, most_started
        self._changed = threading.Condition()
        self._line: list[Job] = []
        self._is_closed = False
        self._token = object()  # Tells this queue's finished jobs from all else in the cache.

    @property
    def is_busy(self) -> bool:
        return bool(self._line)

    def submit(
        self, user: str, key: Hashable, work: Callable[[Report], T], browser: str = ""
    ) -> Job[T]:
        """The job for `key`: finished, in line or new. The user, one tab, gives up any other."""
        with self._changed:
            if (finished := recall((self._token, key))) and finished.done.is_set():
                return finished
            job = next((job for job in self._line if job.key == key and job.users), None)
            if job is None:
                job = Job(key, browser or user)
                job.thread = threading.Thread(target=self._run, args=(job, work), daemon=True)
                job.thread.start()
                self._line.append(job)
            job.users.add(user)
            self.leave(user, but=job)
            return job

    def leave(self, user: str, but: Job | None = None) -> None:
        """Stop waiting. A job that nobody waits for ends at its next report."""
        with self._changed:
            for job in self._line:
                if job is not but:
                    job.users.discard(user)
            self._changed.notify_all()

    def close(self, seconds: float = 10) -> None:
        """End every job at its next report. Python aborts if it exits while one is inside torch."""
        with self._changed:
            self._is_closed, jobs = True, list(self._line)
            self._changed.notify_all()
        deadline = time.monotonic() + seconds
        for job in jobs:
            job.thread.join(deadline - time.monotonic())

    def place(self, job: Job) -> int:
        """The job's place in line: 1 if it is next, and 0 once it is running."""
        with self._changed:
            if job not in self._line or job.stage is _Stage.TRIAL:
                return 0
            ahead = {_Stage.NEW: _Stage.TRIAL, _Stage.POSTPONED: _Stage.LONG}.get(job.stage)
            return len(self._at(ahead)) + self._at(job.stage).index(job)

    def _at(self, stage: _Stage | None) -> list[Job]:
        return [job for job in self._line if job.stage is stage]

    def _has_room_for(self, job: Job) -> bool:
        browsers = [other.browser for other in self._at(_Stage.LONG)]
        return len(browsers) < self._most_started and job.browser not in browsers

    def _to_the_back(self, job: Job, stage: _Stage) -> None:
        job.stage = stage
        self._line.remove(job)
        self._line.append(job)
        self._changed.notify_all()

    def _next(self) -> Job | None:
        """Whose turn it is. Of new jobs, that of the browser with the fewest begun goes first."""
        now = time.monotonic()
        trials = [job for job in self._at(_Stage.TRIAL) if not memory.is_aside(job.thread)]
        if fresh := [job for job in trials if now - job.turn_began < self._patience]:
            return fresh[0]
        begun = [job.browser for job in self._line if job.stage is not _Stage.NEW]
        busy = [job.browser for job in trials]
        new = [job for job in self._at(_Stage.NEW) if busy.count(job.browser) < _TRIALS_A_BROWSER]
        if new and len(trials) <= self._most_started:
            return min(new, key=lambda job: begun.count(job.browser))
        for job in self._at(_Stage.POSTPONED):
            if self._has_room_for(job):
                self._to_the_back(job, _Stage.LONG)
        return next(iter(self._at(_Stage.LONG)), None)

    def _wait_for_turn(self, job: Job, begins: bool) -> None:
        since = time.monotonic()
        while True:
            job.users = set(filter(self._is_present, job.users))
            if self._is_closed or not job.users:
                raise _Abandoned
            if job.stage is _Stage.TRIAL or self._next() is job:
                break
            self._changed.wait(0.05 if job.stage is _Stage.NEW else 0.25)
        job.waited += time.monotonic() - since
        if begins:
            job.turn_began = time.monotonic()
        if job.stage is _Stage.NEW:
            job.stage = _Stage.TRIAL

    def _between_batches(self, job: Job) -> None:
        self._give_way()
        with self._changed:
            over = time.monotonic() - job.turn_began > self._seconds[job.stage]
            if over and job.stage is _Stage.TRIAL and not self._has_room_for(job):
                self._to_the_back(job, _Stage.POSTPONED)
                raise _Postponed
            if over:
                self._to_the_back(job, _Stage.LONG)
            self._wait_for_turn(job, begins=over)

    def _work(self, job: Job, work: Callable[[Report], Any]) -> Any:
        @devices.turn(taken=False)
        def report(fraction: float, partial: Any = None, text: str = "") -> None:
            job.fraction, job.text = min(max(fraction, 0.0), 1.0), text
            if partial is not None:
                job.value, job.version = partial, job.version + 1
                job.has_value.set()
            self._between_batches(job)

        while True:
            with self._changed:
                self._wait_for_turn(job, begins=True)
            with suppress(_Postponed), devices.turn():
                return work(report)

    def _run(self, job: Job, work: Callable[[Report], Any]) -> None:
        try:
            job.value = self._work(job, work)
            remember((self._token, job.key), job)
        except _Abandoned:
            job.error = BpcaError("The work was stopped.")
        except BpcaError as error:
            job.error = BpcaError(str(error))
        except BaseException:  # A user's layer may even call sys.exit.
            _LOG.exception("A job failed")
            job.error = BpcaError("This computation failed. The server's terminal has the cause.")
        with self._changed:
            self._line.remove(job)
            job.done.set()
            job.has_value.set()
            self._changed.notify_all()
