"""How much memory the work in progress may take, and what becomes of the memory that it frees."""

import ctypes
import gc
import math
import platform
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

MB = 10**6
SMALL = 100 * MB
"""Work up to this size has a line of its own, so that it never waits behind larger work."""
LARGEST_UPLOAD = 800 * MB
"""The most that reading a visitor's file may take."""

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


class Allowance:
    """Bytes that threads share, in the order of asking. Work that needs more runs alone."""

    def __init__(self, total: int) -> None:
        self.total, self.taken = total, 0
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def share(self, size: int) -> Iterator[None]:
        size, ticket = min(size, self.total), object()
        with self._changed:
            self._line.append(ticket)
            try:
                with aside():
                    while self._line[0] is not ticket or self.taken + size > self.total:
                        self._changed.wait()
            finally:
                self._line.remove(ticket)
                self._changed.notify_all()
            self.taken += size
        try:
            yield
        finally:
            with self._changed:
                self.taken -= size
                self._changed.notify_all()


class _Held(threading.local):
    """What one thread has taken, until its outermost `room` ends."""

    stack: ExitStack | None = None
    allowance: Allowance | None = None
    most: float = math.inf


_small, _large = Allowance(400 * MB), Allowance(450 * MB)
_held = _Held()
_aside: set[threading.Thread] = set()
_is_server = False

before_large_work: list[Callable[[], None]] = []
"""What can give memory up for it: see `lent`."""


@contextmanager
def room(size: int = 0) -> Iterator[None]:
    """Wait until work of about `size` bytes fits beside that of the other threads.

    What is taken inside another `room` stays taken until that one ends. So `room()` alone covers
    a picture from its decoding to its last use. Inside, never report progress or wait for a result
    that needs room itself.
    """
    with ExitStack() as own:
        if _held.stack is None:
            _held.stack = own
            own.callback(vars(_held).clear)
        allowance = _large if size > SMALL else _small
        if size and _held.allowance not in (allowance, _large):
            _held.stack.enter_context(allowance.share(size))
            _held.allowance = allowance
            if allowance is _large:
                for give_up in before_large_work:
                    give_up()
                tidy()
                _held.stack.callback(tidy)
        yield


@contextmanager
def room_for_upload() -> Iterator[None]:
    """A `room` in which readers refuse a file that needs more than `LARGEST_UPLOAD`."""
    with room():
        _held.most = LARGEST_UPLOAD
        yield


def lent() -> int:
    """The bytes that a server's cache gives up, while large work takes most of its allowance."""
    return _large.taken if _is_server and _large.taken > 2 * _large.total // 3 else 0


def most() -> float:
    """The most bytes that reading a file may take here. The user's own files have no limit."""
    return _held.most


@contextmanager
def aside() -> Iterator[None]:
    """Mark this thread as one that only waits for another, and takes no memory meanwhile."""
    _aside.add(threading.current_thread())
    try:
        yield
    finally:
        _aside.discard(threading.current_thread())


def is_aside(thread: threading.Thread) -> bool:
    return thread in _aside


def share_among_visitors() -> None:
    """Make this process a server, which must stay within its limits whatever it is sent."""
    global _is_server
    _is_server, _small.total = True, SMALL
    reuse_freed_memory(64)
    if _glibc:  # Otherwise each of many threads keeps a heap as large as it has ever needed.
        _glibc.mallopt(_M_ARENA_MAX, 1)


def tidy() -> None:
    """Give back what is no longer used.

    On a server, old runs of pages and Matplotlib's figures refer to themselves. Python collects
    such things by their number, however large the arrays that they hold.
    """
    if _is_server:
        gc.collect()
    if _glibc:
        _glibc.malloc_trim(0)


def reuse_freed_memory(megabytes: int) -> None:
    """Keep up to `megabytes` of freed memory in this process.

    glibc gives large blocks back to the kernel at once, and the page faults of asking for them
    again slow every training step on the CPU. Commands call this; the library never does.
    """
    if _glibc:
        _glibc.mallopt(_M_TRIM_THRESHOLD, megabytes << 20)
        _glibc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
