"""How pages share the CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor

import torch

from bpca.ui import jobs, settings

WAIT = 30


def test_pages_start_in_order_and_no_more_at_once_than_there_are_cores(monkeypatch):
    monkeypatch.setattr(jobs, "_AT_ONCE", 1)
    monkeypatch.setattr(jobs, "_TURN_SECONDS", 1000)
    started, release = [], threading.Event()

    def draw(number):
        jobs._wait_in_line()
        with jobs._marked(drawing=True):
            started.append(number)
            release.wait(WAIT)

    with ThreadPoolExecutor(4) as threads:
        for number in range(4):
            threads.submit(draw, number)
            while not (started and len(jobs._line) == number):
                release.wait(0.001)
        assert started == [0]
        release.set()
    assert started == [0, 1, 2, 3]


def test_a_slow_page_does_not_keep_the_next_one_waiting(monkeypatch):
    monkeypatch.setattr(jobs, "_AT_ONCE", 1)
    monkeypatch.setattr(jobs, "_TURN_SECONDS", 0.01)
    monkeypatch.setattr(jobs, "_drawing", {})
    with jobs._marked(drawing=True), ThreadPoolExecutor(1) as threads:
        threads.submit(jobs._wait_in_line).result(WAIT)
        assert len(jobs._drawing) == 2


def test_a_classs_page_has_one_thread_and_other_threads_keep_theirs():
    settings.current.class_code, usual = "abcdefgh", torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with jobs._own_core(), ThreadPoolExecutor(1) as threads:
            assert (torch.get_num_threads(), threads.submit(torch.get_num_threads).result()) == (
                1,
                2,
            )
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(usual)
