"""A class on one server, over loopback. The exit status is 1 after an error or a missed limit.

    python -m benchmarks.classroom [load] [memory] [--uploads 1000] [--pause 10]

`load`: 30 visitors, each pausing 1 to 5 s between 12 actions, while another runs RISE.

`memory`: 60 visitors make 1,000 uploads in about ten minutes. Each pauses 4 to 16 s before every
action (`--pause` is the mean), and after each upload changes a setting and then the page, or now
and then reloads. A tenth of the uploads are 12-megapixel photos, and the rest have one megapixel.
Every tenth visitor also downloads a figure, and another tenth swap operators into a network. Two
thirds of the way through, five more visitors upload 100 megapixels each at once. In the end
everyone's last three uploads must still be there. An interaction is any action but a figure or
one of those five.
"""

import argparse
import os
import random
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import count
from urllib.parse import parse_qs

import numpy as np

from benchmarks.large_pictures import KINDS, Peak, large_photo
from benchmarks.serving import DASHBOARD, Server, serving
from benchmarks.visitor import Visitor, own_photo

CODE = "benchmark"
VISITORS, ACTIONS, PAUSE_SECONDS = 30, 12, (1, 5)
FULL_CLASS, UPLOADS, LESSON_PAUSE = 60, 1000, 10.0
SLOWDOWN_LIMIT, MEGABYTES_LIMIT, SECONDS_LIMIT = 10, 2500, 0.5

Times = dict[str, list[float]]


def change_setting(visitor: Visitor, draws: random.Random) -> float:
    if visitor.page == "segmentation":
        usual = visitor.widget("--models").options[:3]
        return visitor.change("models", string_array_value={"data": draws.sample(list(usual), 2)})
    return visitor.change("block", string_array_value={"data": [draws.choice("1234")]})


def check(visitor: Visitor, own: int) -> None:
    if (shown := visitor.number_shown()) != own:
        raise RuntimeError(f"The owner of picture {own} saw picture {shown}.")


def browse(address: str, number: int, photos: list[bytes], times: Times, pause: bool) -> None:
    """Upload, change settings, move to the other page, and upload again at some point."""
    draws = random.Random(number)
    later = ["upload", "page", "page", *["setting"] * (ACTIONS - 5)]
    actions = ["page", "upload", *draws.sample(later, len(later))]
    pages, own = ["feature-maps", "segmentation"][:: draws.choice((1, -1))], None
    with Visitor(address, CODE) as visitor:
        for action in actions:
            time.sleep(draws.uniform(*PAUSE_SECONDS) if pause else 0)
            if action == "page":
                pages.reverse()
                seconds = visitor.open(pages[0])
            elif action == "upload":
                own = 2 * number + (own is not None)
                seconds = visitor.upload(photos[own])
            else:
                seconds = change_setting(visitor, draws)
            if own is not None:
                check(visitor, own)
            times[action].append(seconds)
            times["all"].append(seconds)


def explain(address: str, finished: threading.Event) -> None:
    with Visitor(address, CODE) as visitor:
        for seed in count():
            visitor.open("explanations", f"methods=rise&preset=thesis&seed={seed}")
            while visitor.polled:
                if finished.is_set():
                    return
                visitor.poll()


def load(server: Server) -> bool:
    photos = [own_photo(number) for number in range(2 * VISITORS + 10)]
    alone: Times = defaultdict(list)
    together: Times = defaultdict(list)
    browse(server.address, VISITORS, photos, defaultdict(list), pause=False)
    for number in range(VISITORS + 1, VISITORS + 5):
        browse(server.address, number, photos, alone, pause=False)
    finished = threading.Event()
    with ThreadPoolExecutor(VISITORS + 1) as threads:
        explaining = threads.submit(explain, server.address, finished)
        try:
            list(
                threads.map(
                    lambda n: browse(server.address, n, photos, together, True), range(VISITORS)
                )
            )
        finally:
            finished.set()
        explaining.result()
    print(f"{len(together['all'])} actions, no error, and each visitor saw only their own upload.")
    print(f"{'Median and 95th percentile, ms':<32}{'alone':>12}{'in the class':>16}{'ratio':>8}")
    ratios = {}
    for action in ("setting", "page", "upload", "all"):
        (a, b), (c, d) = (1000 * np.percentile(t[action], (50, 95)) for t in (alone, together))
        ratios[action] = d / b
        print(f"{action:<32}{a:6.0f}{b:6.0f}{c:10.0f}{d:6.0f}{d / b:7.1f}×")
    return ratios["all"] <= SLOWDOWN_LIMIT


def attend(
    visitor: Visitor, number: int, photos: dict[int, bytes], times: Times, pause: float
) -> dict[str, int]:
    """One student's lesson. Returns the links to their last three uploads."""
    draws, links = random.Random(number), {}
    pages = ["feature-maps", "segmentation"][:: draws.choice((1, -1))]

    def act(name: str, action: Callable[[], float]) -> None:
        time.sleep(pause * draws.uniform(0.4, 1.6))
        times[name].append(action())

    time.sleep(draws.uniform(0, 2 * pause))
    times["page"].append(visitor.open(pages[0]))
    own = range(number, len(photos), FULL_CLASS)
    for photo in own:
        act("upload", partial(visitor.upload, photos[photo]))
        check(visitor, photo)
        link = "picture=" + parse_qs(visitor.query)["picture"][0]
        links[link] = photo
        act("setting", partial(change_setting, visitor, draws))
        if draws.random() < 0.1:
            act("reload", visitor.reload)
        else:
            pages.reverse()
            act("page", partial(visitor.open, pages[0], link))
        check(visitor, photo)
        if photo == own[number // 10 % len(own)] and number % 10 == 0:
            act("figure", partial(visitor.download, "png"))
        if photo == own[number // 10 % len(own)] and number % 10 == 5:
            act("page", partial(visitor.open, "feature-maps", f"{link}&mode=swap"))
            check(visitor, photo)
    return dict(list(links.items())[-3:])


def memory(server: Server, uploads: int, pause: float) -> bool:
    sizes = [(4000, 3000) if number % 10 == 9 else (1200, 900) for number in range(uploads)]
    random.Random(0).shuffle(sizes)
    photos = {number: own_photo(number, size) for number, size in enumerate(sizes)}
    large = {4000 + index: large_photo(4000 + index, kind) for index, kind in enumerate(KINDS)}
    times: Times = defaultdict(list)
    failed = threading.Event()

    def upload_large(visitor: Visitor, number: int) -> None:
        visitor.open("segmentation")
        while len(times["upload"]) < uploads * 2 // 3 and not failed.wait(0.05):
            pass
        times["100 megapixels"].append(visitor.upload(large[number]))
        check(visitor, number)

    with ExitStack() as stack:
        peak = stack.enter_context(Peak(server.pid))
        everyone = [
            stack.enter_context(Visitor(server.address, CODE))
            for _ in range(FULL_CLASS + len(large))
        ]
        students, others = everyone[:FULL_CLASS], everyone[FULL_CLASS:]
        for page in ("feature-maps", "segmentation"):  # The teacher has opened them already.
            others[0].open(page)
        threads = stack.enter_context(ThreadPoolExecutor(len(everyone)))
        stack.callback(failed.set)
        at_once = threads.map(upload_large, others, large)
        lessons = threads.map(
            partial(attend, photos=photos, times=times, pause=pause), students, count()
        )
        for visitor, links in zip(students, list(lessons), strict=True):
            for link, photo in links.items():
                visitor.open("feature-maps", link)
                check(visitor, photo)
        list(at_once)
    times["interactions"] = [
        t for name in ("setting", "page", "reload", "upload") for t in times[name]
    ]
    print("No error on a page, no crossed result and no lost upload.")
    print(f"{'ms':<16}{'count':>8}{'median':>8}{'95th':>8}")
    for name, seconds in times.items():
        if seconds:
            median, high = 1000 * np.percentile(seconds, (50, 95))
            print(f"{name:<16}{len(seconds):8}{median:8.0f}{high:8.0f}")
    print(f"The server's peak: {peak.megabytes:.0f} MB")
    slow = np.percentile(times["interactions"], 95)
    return bool(peak.megabytes < MEGABYTES_LIMIT and slow < SECONDS_LIMIT)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=["load", "memory"])
    parser.add_argument("--uploads", type=int, default=UPLOADS)
    parser.add_argument("--pause", type=float, default=LESSON_PAUSE)
    arguments = parser.parse_args()
    parts: dict[str, Callable[[Server], bool]] = {
        "load": load,
        "memory": partial(memory, uploads=arguments.uploads, pause=arguments.pause),
    }
    environment, passed = os.environ | {"BPCA_CLASS_CODE": CODE}, []
    for name in arguments.names:
        with tempfile.TemporaryFile("w+") as log:
            words = *DASHBOARD, "--classroom", "--host=127.0.0.1"
            try:
                with serving(*words, env=environment, stderr=log) as server:
                    passed.append(parts[name](server))
            finally:
                log.seek(0)
                print(complaints := log.read(), end="", file=sys.stderr)
        passed.append("Traceback" not in complaints)
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
