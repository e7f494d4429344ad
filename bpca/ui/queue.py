"""One line for all heavy work: jobs take turns, and stop when nobody is waiting for them."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from bpca import devices
from bpca.cache import recall, remember
from bpca.errors import BpcaError
from bpca.progress import Report

T = TypeVar("T")

_LOG = logging.getLogger(__name__)


class _Abandoned(BaseException):
    """Not an `Exception`, so that no job's own error handling swallows it."""


class Job(Generic[T]):
    """Work that everyone who asks for the same key shares."""

    def __init__(self, key: Hashable) -> None:
        self.key = key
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
    """The first job in line runs; after `turn` seconds it goes to the back. A user has one job.

    Each job has a thread of its own, since torch keeps its gradient and precision modes by thread.
    """

    def __init__(
        self,
        is_present: Callable[[str], bool] = lambda _user: True,
        give_way: Callable[[], None] = lambda: None,
        turn: float = 2.0,
        most_started: int = 6,
    ) -> None:
        self._is_present, self._give_way = is_present, give_way
        self._turn, self._most_started = turn, most_started
        self._changed = threading.Condition()
        self._line: list[Job] = []
        self._started: set[Job] = set()
        self._running: Job | None = None
        self._token = object()  # Tells this queue's finished jobs from all else in the cache.

    def submit(self, user: str, key: Hashable, work: Callable[[Report], T]) -> Job[T]:
        """The job for `key`: finished, in line or new. The user gives up any other in line."""
        with self._changed:
            if finished := recall((self._token, key)):
                return finished
            job = next((job for job in self._line if job.key == key and job.users), None)
            if job is None:
                self._line.append(job := Job(key))
                threading.Thread(target=self._run, args=(job, work), daemon=True).start()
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

    def place(self, job: Job) -> int:
        """The job's place in line: 1 if it is next, and 0 once it is running."""
        with self._changed:
            waiting = [other for other in self._line if other is not self._running]
            return waiting.index(job) + 1 if job in waiting and self._running else 0

    def _wait_for_turn(self, job: Job) -> None:
        since = time.monotonic()
        while True:
            job.users = set(filter(self._is_present, job.users))
            if not job.users:
                raise _Abandoned
            if (self._running or self._next()) is job:
                self._running = job
                self._started.add(job)
                job.waited += time.monotonic() - since
                return
            self._changed.wait(1)

    def _next(self) -> Job:
        # Half-done jobs hold memory, so only a few are begun at a time.
        has_room = len(self._started) < self._most_started
        return next(job for job in self._line if has_room or job in self._started)

    def _run(self, job: Job, work: Callable[[Report], Any]) -> None:
        turn_ends = 0.0

        @devices.turn(taken=False)
        def report(fraction: float, partial: Any = None, text: str = "") -> None:
            nonlocal turn_ends
            job.fraction, job.text = min(max(fraction, 0.0), 1.0), text
            if partial is not None:
                job.value, job.version = partial, job.version + 1
                job.has_value.set()
            self._give_way()
            with self._changed:
                over = time.monotonic() > turn_ends
                if over:
                    self._line.remove(job)
                    self._line.append(job)
                    self._running = None
                    self._changed.notify_all()
                self._wait_for_turn(job)
                turn_ends = time.monotonic() + self._turn if over else turn_ends

        finished = False
        try:
            with self._changed:
                self._wait_for_turn(job)
            turn_ends = time.monotonic() + self._turn
            with devices.turn():
                job.value, finished = work(report), True
        except _Abandoned:
            job.error = BpcaError("The work was stopped.")
        except BpcaError as error:
            job.error = BpcaError(str(error))
        except Exception:
            _LOG.exception("A job failed")
            job.error = BpcaError("This computation failed. The server's terminal has the cause.")
        with self._changed:
            if finished:
                remember((self._token, job.key), job)
            self._line.remove(job)
            self._started.discard(job)
            self._running = None if self._running is job else self._running
            job.done.set()
            job.has_value.set()
            self._changed.notify_all()
