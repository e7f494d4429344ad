"""How soon the first rough map arrives, and how much memory a job takes above idle.

    python benchmarks/explanation_limits.py [NETWORK] [METHOD[:SAMPLES]]... [--one-thread]

Methods run in the standard preset, in turn; by default, those that need no gradient.
Memory is the peak so far in this process. With `--one-thread`, times are CPU time.
"""

import threading
import time
from functools import partial
from typing import Annotated

import psutil
import torch
import typer

from bpca.analysis import explanations, networks, zones
from bpca.analysis.picture import Picture
from bpca.data.samples import load_sample
from bpca.explain import METHODS, stream


def main(
    network: Annotated[str, typer.Argument()] = "unet-bpca",
    methods: Annotated[list[str] | None, typer.Argument()] = None,
    one_thread: bool = False,
) -> None:
    clock = time.thread_time if one_thread else time.perf_counter
    if one_thread:
        torch.set_num_threads(1)
    loaded = networks.load(networks.find(network))
    subject = zones.predict(loaded, Picture.of(load_sample("kitten"), "kitten"))
    target = subject.target(zones.Zone(subject.usual_class()))
    tested = loaded.tested_in_bfloat16
    run = partial(stream, loaded.predict, subject.image, [target], tested_in_bfloat16=tested)
    process = psutil.Process()
    idle = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while True:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    few = {"samples": 2, "steps": 2, "grid": 2, "patch": subject.side}
    # Importing Captum and lime, and making machine code, are no part of any one job.
    list(run(dict.fromkeys(METHODS, few)))
    for text in methods or [name for name, each in METHODS.items() if not each.needs_gradient]:
        method, _, count = text.partition(":")
        samples = int(count) if count else None
        request = explanations.request(
            [method], "standard", loaded.entry.size, samples=samples, steps=samples
        )
        started, first = clock(), None
        for step in run(request):
            if first is None and step.results[method].maps.std() > 0:
                first = clock() - started
        whole = clock() - started
        print(
            f"{text}: {explanations.passes([subject], request)} passes in {whole:.1f} s "
            f"({step.results[method].precision}), first map after {(first or whole):.2f} s "
            f"({(first or whole) / whole:.1%}), {(peak - idle) >> 20} MB above idle",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
