"""Live votes over loopback. The exit status is 1 if a reveal takes over 2 s to reach every phone.

    python -m benchmarks.votes [--phones 60] [--lesson 2-max-against-average]

A presenter goes through a lesson. Each phone is a session and a socket to the room, as a browser's
page is: it follows to each step, votes, and waits for the tally. Drawing is not timed.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

from benchmarks.serving import DASHBOARD, serving
from benchmarks.visitor import Visitor

CODE, KEY = "benchmark", "benchmarkpresenter"
SECONDS_LIMIT = 2.0

View = dict[str, Any]


class Screen(Visitor):
    """A visitor that is connected to the room too."""

    def __init__(self, address: str, *, presenter: bool = False) -> None:
        super().__init__(address, CODE)
        if presenter:
            self.http.get(f"{address}/?presenter={KEY}").raise_for_status()
            self.socket = self._connect()
        cookies = {"Cookie": "; ".join(f"{k}={v}" for k, v in self.http.cookies.items())}
        line = f"ws{address.removeprefix('http')}/live/line"
        self.line = self.enter_context(
            connect(line, additional_headers=cookies, proxy=None, max_queue=None)
        )
        self.open("lessons")

    def wait_for(self, wanted: Callable[[View], object]) -> View:
        deadline = time.monotonic() + 120
        while not wanted(view := json.loads(self.line.recv(deadline - time.monotonic()))):
            pass
        return view

    def click(self, key: str) -> None:
        self._run(WidgetState(id=self.widget(key).id, trigger_value=True))

    def follow(self, number: int) -> tuple[View, float]:
        """Come to a step. Returns the room's view of it, and when its page had come."""
        view = self.wait_for(lambda view: view.get("number") == number)
        self._run()
        if f"step={number}" not in self.query:
            raise RuntimeError(f"A phone is at {self.query}, and not at step {number}.")
        return view, time.perf_counter()

    def hear_reveal(self) -> tuple[list[int], float]:
        return self.wait_for(lambda view: view["revealed"])["tally"], time.perf_counter()


def ask(presenter: Screen, phones: list[Screen], button: str, number: int) -> float:
    """Go to a step with a button, vote and reveal. Returns the seconds that the reveal took."""
    with ThreadPoolExecutor(len(phones) + 1) as threads:
        arriving = [threads.submit(phone.follow, number) for phone in phones]
        start = time.perf_counter()
        presenter.click(button)
        views, arrivals = zip(*(each.result() for each in arriving), strict=True)
        followed, cast = max(arrivals) - start, [0] * len(views[0]["choices"])

        start = time.perf_counter()
        for index, (phone, view) in enumerate(zip(phones, views, strict=True)):
            phone.line.send(json.dumps({"poll": view["poll"], "choice": index % len(cast)}))
            cast[index % len(cast)] += 1
        presenter.wait_for(lambda view: view.get("voted") == len(phones) and not view["revealed"])
        counted = time.perf_counter() - start

        hearing = [threads.submit(screen.hear_reveal) for screen in [presenter, *phones]]
        start = time.perf_counter()
        presenter.click("lesson-reveal")
        tallies, heard = zip(*(each.result() for each in hearing), strict=True)
    if any(tally != cast for tally in tallies):
        raise RuntimeError(f"The votes were {cast}, but the screens show {tallies}.")
    revealed = max(heard) - start
    print(f"{number:>4}{followed:>10.2f}{counted:>10.2f}{revealed:>10.2f}")
    return revealed


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--phones", type=int, default=60)
    parser.add_argument("--lesson", default="2-max-against-average")
    arguments = parser.parse_args()
    environment = os.environ | {"BPCA_CLASS_CODE": CODE, "BPCA_PRESENTER_KEY": KEY}
    with (
        serving(*DASHBOARD, "--classroom", "--host=127.0.0.1", env=environment) as server,
        ExitStack() as screens,
    ):
        presenter = screens.enter_context(Screen(server.address, presenter=True))
        phones = [screens.enter_context(Screen(server.address)) for _ in range(arguments.phones)]
        print(f"Seconds until the last of {len(phones)} phones has followed, is counted, and knows")
        print(f"{'step':>4}{'followed':>10}{'counted':>10}{'revealed':>10}")
        times = [ask(presenter, phones, f"start-{arguments.lesson}", 1)]
        while presenter.widget("lesson-next").label == "Next":
            times.append(ask(presenter, phones, "lesson-next", len(times) + 1))
    print(f"The slowest reveal took {max(times):.2f} s; the limit is {SECONDS_LIMIT:.0f} s.")
    return int(max(times) > SECONDS_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
