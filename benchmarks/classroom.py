"""A class on one server: 30 visitors while another runs RISE, then 1,000 different uploads.

    python -m benchmarks.classroom [load] [memory]

The visitors run on the same computer as the server. The exit status is 1 if a target is missed.
"""

import os
import random
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import psutil

from benchmarks.serving import DASHBOARD, Server, serving
from benchmarks.visitor import Visitor, own_photo

CODE = "benchmark"
VISITORS, ACTIONS, PAUSE_SECONDS = 30, 12, (1, 5)
UPLOADS = 1000
SLOWDOWN_LIMIT, MEGABYTES_LIMIT = 10, 3000

Times = dict[str, list[float]]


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
            elif visitor.page == "segmentation":
                opacity = {"data": [draws.randrange(21) / 20]}
                seconds = visitor.change("opacity", double_array_value=opacity)
            else:
                block = {"data": [draws.choice("1234")]}
                seconds = visitor.change("block", string_array_value=block)
            if own is not None and visitor.number_shown() != own:
                raise RuntimeError(f"Visitor {number} saw picture {visitor.number_shown()}.")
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


def memory(server: Server) -> bool:
    """Ten uploads a visitor, who then leaves. Every other visitor is on the feature maps."""
    megabytes = []
    for first in range(1000, 1000 + UPLOADS, 10):
        with Visitor(server.address, CODE) as visitor:
            visitor.open("segmentation" if first % 20 else "feature-maps")
            for number in range(first, first + 10):
                visitor.upload(own_photo(number))
        megabytes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    print("MB after each 50 uploads:", *(f"{value:.0f}" for value in megabytes[4::5]))
    return max(megabytes) < MEGABYTES_LIMIT and megabytes[-1] < 1.05 * megabytes[-11]


def main(*names: str) -> int:
    parts = {"load": load, "memory": memory}
    environment = os.environ | {"BPCA_CLASS_CODE": CODE}
    with serving(*DASHBOARD, "--classroom", "--host=127.0.0.1", env=environment) as server:
        return int(not all([parts[name](server) for name in names or parts]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
