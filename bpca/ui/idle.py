"""Work that nobody waits for yet, done while the server has nothing else to do."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bpca import devices
from bpca.progress import Report
from bpca.ui import jobs

QUIET = 3.0
"""The seconds without a page or a job after which such work goes on."""


class _Ended(BaseException):
    """Not an `Exception`, so that the work's own error handling does not swallow it."""


def start(work: Callable[[Report], object]) -> threading.Thread:
    """Do `work(report)` in a thread, which each report holds back until all is quiet."""
    ending, started = threading.Event(), time.monotonic()

    @devices.turn(taken=False)
    def report(fraction: float, partial: Any = None, text: str = "") -> None:
        while not ending.is_set():
            if (left := max(started, jobs.last_busy()) + QUIET - time.monotonic()) <= 0:
                return
            ending.wait(left)
        raise _Ended

    def run() -> None:
        with suppress(_Ended), devices.turn():
            report(0)
            work(report)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()

    @atexit.register
    def end() -> None:  # Python aborts if it exits while a thread is inside torch.
        ending.set()
        thread.join(10)

    return thread
