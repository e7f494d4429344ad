"""Work that nobody waits for stands still while the server is busy."""

import threading
import time

from bpca.ui import idle, jobs


def test_work_waits_at_each_report_until_all_is_quiet(monkeypatch):
    busy, steps, asked = threading.Event(), [], threading.Semaphore(0)

    def last_busy():
        if not busy.is_set():
            return 0.0
        asked.release()
        return time.monotonic() + 0.01

    def work(report):
        steps.append("first")
        busy.set()
        report(0.5)
        steps.append("second")

    monkeypatch.setattr(idle, "QUIET", 0.0)
    monkeypatch.setattr(jobs, "last_busy", last_busy)
    thread = idle.start(work)
    assert all(asked.acquire(timeout=30) for _ in range(3)) and steps == ["first"]
    busy.clear()
    thread.join(30)
    assert steps == ["first", "second"]
