"""Jobs move only when a test lets them, so nothing here depends on the clock."""

import math
import threading

import pytest

from bpca import BpcaError, memory
from bpca.ui.queue import Queue

WAIT = 30


class Work:
    """A job of `steps` batches that writes its name in a log, once it is released."""

    def __init__(self, name, log, steps=3):
        self.name, self.log, self.steps = name, log, steps
        self.began, self.release = threading.Event(), threading.Event()

    def __call__(self, report):
        self.began.set()
        assert self.release.wait(WAIT)
        for step in range(self.steps):
            self.log.append(self.name)
            report((step + 1) / self.steps, partial=step)
        return self.name


def stepwise(**options):
    """A queue in which every report ends a turn."""
    return Queue(trial=-1, turn=-1, patience=math.inf, **options)


def start(queue, log, names, steps=3, browser=""):
    works = [Work(name, log, steps) for name in names]
    jobs = [queue.submit(work.name, work.name, work, browser) for work in works]
    assert works[0].began.wait(WAIT)
    return works, jobs


def finish(works, jobs):
    for work in works:
        work.release.set()
    assert all(job.done.wait(WAIT) for job in jobs)


def test_jobs_know_their_place_and_take_turns():
    queue, log = stepwise(), []
    works, jobs = start(queue, log, "abc")
    assert [queue.place(job) for job in jobs] == [0, 1, 2]
    finish(works, jobs)
    assert "".join(log) == "abcabcabc"
    assert [job.value for job in jobs] == ["a", "b", "c"]


def test_only_a_few_jobs_are_half_done_at_a_time():
    queue, log = stepwise(most_started=2), []
    finish(*start(queue, log, "abc", steps=2))
    assert "".join(log) == "abcabcc"  # c has its trial, and begins again once there is room.


def test_a_browsers_tabs_share_one_turn_and_hold_nobody_up():
    queue, log = stepwise(), []
    tabs, theirs = start(queue, log, "uvw", browser="one student")
    other = Work("x", log)
    finish([other, *tabs], [queue.submit("x", "x", other), *theirs])
    assert "".join(log) == "uxvw" + "uxux" + "vvvwww"


def test_a_short_job_starts_beside_a_long_one_that_never_reports():
    queue = Queue(patience=0)
    works, jobs = start(queue, [], "abcdef", browser="one student")
    assert queue.submit("other", "short", lambda report: "done").done.wait(WAIT)
    assert not any(job.done.is_set() for job in jobs)
    finish(works, jobs)


def test_only_a_few_jobs_that_never_report_run_at_once():
    queue = Queue(patience=0, most_started=2)
    tabs, theirs = start(queue, [], "abc", browser="one student")
    assert tabs[1].began.wait(WAIT)
    others, jobs = start(queue, [], "xy")
    assert not tabs[2].began.wait(0.1) and not others[1].began.is_set()
    finish(tabs + others, theirs + jobs)


def test_jobs_that_wait_for_memory_hold_nobody_back():
    queue = Queue(patience=math.inf)
    heavy = memory.room(10**10)(lambda report: "heavy")
    with memory.room(10**10):
        jobs = [queue.submit(f"{number}", number, heavy) for number in range(10)]
        assert queue.submit("other", "short", lambda report: "done").done.wait(WAIT)
        assert not any(job.done.is_set() for job in jobs)
    finish([], jobs)


def test_closing_ends_every_job():
    def endless(report):
        while True:
            report(0, partial="begun")

    queue = Queue()
    jobs = [queue.submit(name, name, endless) for name in "ab"]
    assert jobs[0].has_value.wait(WAIT)
    queue.close(WAIT)
    assert all(job.error and not job.thread.is_alive() for job in jobs)


def test_users_who_ask_for_the_same_thing_share_one_job_and_its_result():
    queue, log = Queue(), []
    works, [job] = start(queue, log, "a")
    assert queue.submit("second", "a", works[0]) is job
    queue.leave("a")
    finish(works, [job])
    assert queue.submit("third", "a", works[0]).value == "a"
    assert log == ["a"] * 3


def test_asking_for_something_else_ends_a_users_job_at_its_next_report():
    queue, log = Queue(), []
    works, [first] = start(queue, log, "a")
    second = queue.submit("a", "new", lambda report: "new")
    finish(works, [first, second])
    assert log == ["a"] and first.error and second.value == "new"


def test_the_job_of_a_user_who_has_gone_never_starts():
    queue, log = stepwise(is_present=lambda user: user != "b"), []
    works, jobs = start(queue, log, "abc", steps=1)
    finish(works, jobs)
    assert log == ["a", "c"] and not works[1].began.is_set()


@pytest.mark.parametrize(
    ("error", "shown"),
    [(BpcaError("Too big."), "Too big."), (KeyError("secret"), "failed"), (SystemExit(), "failed")],
)
def test_a_failure_is_reported_and_the_line_moves_on(error, shown):
    def fail(report):
        raise error

    queue = Queue()
    failed, after = queue.submit("a", 1, fail), queue.submit("b", 2, lambda report: "fine")
    assert failed.done.wait(WAIT) and after.done.wait(WAIT)
    assert shown in str(failed.error) and "secret" not in str(failed.error)
    assert after.value == "fine"
