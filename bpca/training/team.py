"""Processes under `torchrun` that each do their own work, and meet only to swap notes.

They use torchrun's key-value store and no process group, whose collectives time out when one
process is hours ahead. Each shows a pulse instead, so only a dead one is given up on.
"""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from bpca.errors import BpcaError
from bpca.training.processes import are_several

POLL = 0.2
SILENCE = 120.0
"""Seconds without a pulse, after which a process is taken for dead."""
ARRIVAL = 600.0
"""Seconds for every process to start."""
PARTING = 10.0
"""Seconds for the others to hear why the work ends, since the store may end with this process."""
_PIECE = 4 << 20  # The store refuses values of more than 8 MB.
_LOST = "The first machine stopped, or the network to it failed."


class Team:
    """This process among the others. Process 0 leads. With no store, it is a team of one."""

    def __init__(self, store: Any = None, rank: int = 0, size: int = 1) -> None:
        self._store, self.rank, self.size = store, rank, size
        self.doing = ""
        """Names this process's work, for the message if it fails."""
        self._fault = ""

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def check(self) -> None:
        """Stop if another process has failed. It costs nothing, so call it at every step."""
        if self._fault:
            raise BpcaError(self._fault)

    def wait(self, is_ready: Callable[[], bool]) -> None:
        """Wait for as long as it takes, unless a process fails."""
        while not is_ready():
            self.check()
            time.sleep(POLL)

    def claim(self, name: str) -> bool:
        """True in the first process that asks, and in no other."""
        return self.size == 1 or self._store.add(f"claim/{name}", 1) == 1

    def post(self, name: str, value: Any) -> None:
        """Leave a note, of anything that JSON holds."""
        self._store.set(f"note/{name}", json.dumps(value))

    def has(self, name: str) -> bool:
        return self._store.check([f"note/{name}"])

    def read(self, name: str) -> Any:
        """A note, once it is there."""
        self.wait(lambda: self.has(name))
        return json.loads(self._store.get(f"note/{name}"))

    def gather(self, name: str, value: Any) -> list[Any]:
        """Every process's value, in order of rank, once all have come this far."""
        if self.size == 1:
            return [value]
        self.post(f"{name}/{self.rank}", value)
        return [self.read(f"{name}/{rank}") for rank in range(self.size)]

    def send(self, name: str, data: bytes) -> None:
        """Leave bytes of any length, for one process to `take`."""
        starts = range(0, len(data), _PIECE)
        for number, start in enumerate(starts):
            self._store.set(f"piece/{name}/{number}", data[start : start + _PIECE])
        self.post(name, len(starts))

    def take(self, name: str) -> bytes:
        """What was sent. The store keeps it no longer."""
        keys = [f"piece/{name}/{number}" for number in range(self.read(name))]
        data = b"".join(self._store.get(key) for key in keys)
        for key in keys:
            self._store.delete_key(key)
        return data

    @contextmanager
    def together(self, machine: str) -> Iterator[None]:
        """All leave this block together. An error ends all, and each machine says it once."""
        ended = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(ended,), daemon=True)
        watcher.start()
        try:
            yield
            self.gather("end", None)
        except (Exception, KeyboardInterrupt) as error:
            cause, speaks = self._fault or self._described(error), True
            with suppress(dist.DistError):
                cause = self._store.compare_set("fault", "", cause).decode()
                speaks = self.claim(f"speaker/{machine}")
            if not speaks:
                raise SystemExit(1) from error
            raise BpcaError(cause) from error
        finally:
            ended.set()
            watcher.join(PARTING)
            self._part()

    def _described(self, error: BaseException) -> str:
        if isinstance(error, dist.DistError):
            return _LOST
        who = f"Process {self.rank} on {socket.gethostname()}"
        if isinstance(error, KeyboardInterrupt):
            return f"{who} was interrupted."
        kind = "" if isinstance(error, BpcaError | OSError) else f"{type(error).__name__}: "
        where = f" in {self.doing}" if self.doing else ""
        return f"{who} failed{where}, so all have stopped. {kind}{error}"

    def _watch(self, ended: threading.Event) -> None:
        """Show a pulse, and listen for a fault. The leader watches all, and all watch it."""
        watched = range(1, self.size) if self.leads else [0]
        heard = dict.fromkeys(watched, (0, time.monotonic()))
        try:
            while not ended.wait(POLL) and not self._fault:
                self._store.add(f"pulse/{self.rank}", 1)
                for rank, (before, when) in heard.items():
                    if (beats := self._store.add(f"pulse/{rank}", 0)) != before:
                        heard[rank] = beats, time.monotonic()
                    elif time.monotonic() - when > SILENCE:
                        silent = f"Process {rank} was killed or cut off, so all have stopped."
                        self._store.compare_set("fault", "", silent)
                if self._store.check(["fault"]):
                    self._fault = self._store.get("fault").decode()
        except dist.DistError:
            self._fault = _LOST

    def _part(self) -> None:
        with suppress(dist.DistError):
            parted, deadline = self._store.add("parted", 1), time.monotonic() + PARTING
            while parted < self.size and time.monotonic() < deadline:
                time.sleep(POLL)
                parted = self._store.add("parted", 0)


def _session(store: Any, rank: int, size: int) -> str:
    """A name for this attempt, since a store outlives torchrun's restarts with all its notes.

    Each process asks under a new name of its own, so it cannot find an earlier leader's answer.
    """
    name, deadline = secrets.token_hex(8), time.monotonic() + ARRIVAL
    if rank:
        store.set(f"bpca/asks/{rank}", name)
        session = store.get(f"bpca/answer/{name}").decode()
        store.add(f"bpca/{session}/arrived", 1)
        return session
    while missing := size - 1 - store.add(f"bpca/{name}/arrived", 0):
        if time.monotonic() > deadline:
            raise BpcaError(f"{missing} of the {size} processes did not start: see their output.")
        for key in (f"bpca/asks/{other}" for other in range(1, size)):
            if store.check([key]):
                store.set(f"bpca/answer/{store.get(key).decode()}", name)
        time.sleep(POLL)
    return name


def meet(store: Any, rank: int, size: int) -> Team:
    """This process's place in a team, once all have reached `store`."""
    return Team(dist.PrefixStore(f"bpca/{_session(store, rank, size)}", store), rank, size)


@contextmanager
def assembled() -> Iterator[Team]:
    """The processes that `torchrun` started, or this one alone."""
    if not are_several():
        yield Team()
        return
    try:
        team = meet(*next(dist.rendezvous("env://", timeout=timedelta(seconds=ARRIVAL))))
    except (dist.DistError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise BpcaError(f"The other processes could not be reached. {cause}") from error
    with team.together(os.environ.get("GROUP_RANK", str(team.rank))):
        yield team
