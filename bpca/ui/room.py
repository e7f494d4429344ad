"""The class's room: the step that the presenter is on, and the votes. All of it is in memory."""

import hashlib
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from bpca.data.lessons import Lesson, Step

MOST_VOTERS = 1000
MOST_POLLS = 200
PATIENCE = 15 * 60
"""The seconds for which a lesson holds the class after its presenter's last sign of life."""


def _token() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Place:
    """A step of the lesson whose file is called `name`, counted from 1."""

    name: str
    lesson: Lesson = field(compare=False)
    number: int

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.number - 1]


@dataclass
class Poll:
    """One asking of a step's question. `run` counts the lessons that the presenter has begun."""

    run: int
    place: Place
    stop: str = field(default_factory=_token)
    """Names this step of this run. Asking again keeps it, and changes `id`."""
    id: str = field(default_factory=_token)
    asked: datetime = field(default_factory=datetime.now)
    votes: dict[bytes, int] = field(default_factory=dict)
    revealed: bool = False

    def voter(self, browser: str) -> bytes:
        """A browser's name in this poll, which it has in no other."""
        return hashlib.sha256(f"{self.id}{browser}".encode()).digest()

    def tally(self) -> list[int]:
        votes = list(self.votes.values())
        return [votes.count(choice) for choice in range(len(self.place.step.choices))]


@dataclass(frozen=True, eq=False)
class Seat:
    """An open page. `wake` is called, from any thread, when its view has changed."""

    browser: str
    presenter: bool
    wake: Callable[[], object] = lambda: None


class Room:
    """Whoever calls `start`, `show`, `reveal`, `ask_again`, `end` or `rows` is the presenter."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._lock, self._clock = threading.RLock(), clock
        self._polls: deque[Poll] = deque(maxlen=MOST_POLLS)
        self._poll: Poll | None = None
        self._seats: set[Seat] = set()
        self._runs = 0
        self._presenter_seen = clock()

    def poll(self, *, presenter: bool = False) -> Poll | None:
        """What the class is on. A lesson that its presenter has abandoned lets the class go."""
        if presenter:
            self._presenter_seen = self._clock()
        return self._poll if self._clock() - self._presenter_seen < PATIENCE else None

    def start(self, place: Place) -> None:
        """Begin a run, in which nobody has voted."""
        with self._lock:
            self._runs += 1
            self._polls = deque((poll for poll in self._polls if poll.votes), MOST_POLLS)
            self._open(Poll(self._runs, place))

    def show(self, place: Place) -> None:
        """Take the class to a step. One that this run has been on is as it was left."""
        with self._lock:
            if self._poll is None or self._poll.place.name != place.name:
                return self.start(place)
            for poll in reversed(self._polls):
                if (poll.run, poll.place, poll.place.step) == (self._runs, place, place.step):
                    return self._turn_to(poll)
            self._open(Poll(self._runs, place))

    def reveal(self, poll_id: str) -> None:
        with self._lock:
            if self._poll and self._poll.id == poll_id:
                self._poll.revealed = True
                self._turn_to(self._poll)

    def ask_again(self, poll_id: str) -> None:
        """Put the same question anew. The first votes stay in `rows`."""
        with self._lock:
            if self._poll and self._poll.id == poll_id:
                fresh = Poll(self._runs, self._poll.place)
                self._open(replace(fresh, stop=self._poll.stop))

    def end(self) -> None:
        with self._lock:
            self._turn_to(None)

    def _open(self, poll: Poll) -> None:
        self._polls.append(poll)
        self._turn_to(poll)

    def _turn_to(self, poll: Poll | None) -> None:
        self._poll, self._presenter_seen = poll, self._clock()
        for seat in self._seats:
            seat.wake()

    def _wake_presenters(self, and_browser: str | None = None) -> None:
        for seat in self._seats:
            if seat.presenter or seat.browser == and_browser:
                seat.wake()

    def vote(self, seat: Seat, poll_id: object, choice: object) -> None:
        """Count or change a student's vote, if it is for a choice of the open question."""
        with self._lock:
            poll = self.poll()
            if seat.presenter or poll is None or poll.id != poll_id or poll.revealed:
                return
            voter = poll.voter(seat.browser)
            has_room = voter in poll.votes or len(poll.votes) < MOST_VOTERS
            if has_room and type(choice) is int and 0 <= choice < len(poll.place.step.choices):
                poll.votes[voter] = choice
                self._wake_presenters(and_browser=seat.browser)

    @contextmanager
    def seated(self, seat: Seat) -> Iterator[None]:
        with self._lock:
            self._seats.add(seat)
            self._wake_presenters()
        try:
            yield
        finally:
            with self._lock:
                self._seats.remove(seat)
                self._wake_presenters()

    def view(self, seat: Seat) -> dict[str, Any]:
        """All that a page may know. Until the reveal, that is neither the tally nor the answer."""
        with self._lock:
            view: dict[str, Any] = {}
            if seat.presenter:
                view["connected"] = len({s.browser for s in self._seats if not s.presenter})
                view["downloadable"] = any(poll.votes for poll in self._polls)
            if (poll := self.poll(presenter=seat.presenter)) is None:
                return view
            step = poll.place.step
            view |= {"run": poll.run, "stop": poll.stop, "poll": poll.id, "revealed": poll.revealed}
            view |= {"title": poll.place.lesson.title, "number": poll.place.number}
            view |= {"question": step.question, "choices": step.choices}
            view["mine"] = poll.votes.get(poll.voter(seat.browser))
            if seat.presenter:
                view["voted"] = len(poll.votes)
            if poll.revealed:
                view |= {"tally": poll.tally(), "answer": step.answer, "reveal": step.reveal}
            return view

    def rows(self) -> list[dict[str, object]]:
        """One row for each choice of each question that got a vote."""
        with self._lock:
            return [
                {
                    "run": poll.run,
                    "asked": poll.asked.isoformat(" ", "seconds"),
                    "lesson": poll.place.lesson.title,
                    "step": poll.place.number,
                    "question": poll.place.step.question,
                    "choice": choice,
                    "votes": count,
                    "correct": poll.place.step.answer and int(choice == poll.place.step.answer),
                }
                for poll in self._polls
                if poll.votes
                for choice, count in zip(poll.place.step.choices, poll.tally(), strict=True)
            ]


ROOM = Room()
