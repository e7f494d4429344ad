"""BPCA's speed and memory, each as a ratio to max pooling. It needs only torch and safetensors.

The exit status is 1 if a ratio is over its limit.
"""

import argparse
import os
import sys
from contextlib import nullcontext
from itertools import accumulate
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import nn

from bpca import BPCAPool2d
from bpca.bench.costs import (
    Setting,
    Shape,
    choose_setting,
    costs_beside_max,
    layer_costs,
    layouts,
    network_costs,
)
from bpca.bench.measure import Work, peak_bytes
from bpca.devices import describe
from bpca.memory import reuse_freed_memory


class Case(NamedTuple):
    label: str
    arguments: tuple[int, ...]
    """For both `nn.MaxPool2d` and `BPCAPool2d`."""
    shapes: list[Shape]
    time_limit: float = torch.inf
    memory_limit: float = torch.inf
    components: int = 1
    compiled: bool = False
    tuned: bool = True
    """Whether the CPU may use the passes that only it has."""


OVERLAPPED: list[Shape] = [(12, 64, 80, 80), (3, 96, 147, 147), (16, 192, 35, 35)]
MIDDLING: list[Shape] = [(12, 48, 60, 84), (6, 160, 38, 50), (3, 24, 150, 202)]
PLAYGROUND: list[Shape] = [(32, 4, 16, 16)]
CASES = [
    Case("3×3, stride 2, padding 1", (3, 2, 1), OVERLAPPED, 2, 1.5),
    Case("3×3, stride 2", (3, 2), OVERLAPPED, 2, 1.5),
    Case("2×2", (2,), MIDDLING, 1.25),
    Case("2×2, small maps", (2,), [*PLAYGROUND, (24, 6, 12, 12), (1, 256, 10, 10)], 3),
    Case("3×3, small maps", (3,), PLAYGROUND, 3),
    Case("4×4, small maps", (4,), PLAYGROUND, 3),
    Case("2×2, four components", (2,), MIDDLING[:2], 4, components=4),
    Case("2×2, plain passes", (2,), MIDDLING, 4, tuned=False),
]
COMPILED = [
    Case("2×2, compiled", (2,), [(12, 96, 72, 88)], 1.5, compiled=True),
    Case(
        "2×2, compiled, a GPU's passes", (2,), [(12, 96, 72, 88)], 1.5, compiled=True, tuned=False
    ),
]

VARIANT_LIMITS = {"bpca": 1.25, "bpca-local": 3.0, "bpca-published": 3.0}
VARIANT_MAPS: list[Shape] = [(8, 256, 64, 64), (1, 64, 224, 224)]
STEP_LIMIT, INFERENCE_LIMIT = 1.10, 1.15
PICTURES = (16, 3, 128, 128)


def report(label: str, milliseconds: float, ratios: dict[str, tuple[float, float]]) -> bool:
    """Print one line of (ratio, limit) pairs, and say whether all are within their limits."""
    cells = (f"{key} {r:5.2f}×{'!' if r > limit else ' '}" for key, (r, limit) in ratios.items())
    print(f"  {label:<34}max {milliseconds:7.2f} ms ", *cells, flush=True)
    return all(ratio <= limit for ratio, limit in ratios.values())


def profiled_peak(work: Work) -> int:
    """As `peak_bytes`, which cannot see into compiled code."""
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # silent
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    recorder: Any = profile.profiler
    events = sorted(recorder.kineto_results.events(), key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events if event.name() == "[memory]"))


def measure(case: Case, setting: Setting) -> bool:
    print(case.label)
    met, compiled = True, case.compiled
    switch = "function._is_opaque" if compiled else "passes.can_tune"
    untuned = patch(f"bpca.pooling.{switch}", lambda *_: False)
    for shape in case.shapes:
        for layout in layouts(setting.device):
            ours: Any = BPCAPool2d(*case.arguments, components=case.components)  # type: ignore[arg-type]
            if compiled:
                torch.compiler.reset()
                ours = torch.compile(ours, fullgraph=True, dynamic=False)
            layers = {"max": nn.MaxPool2d(*case.arguments), "bpca": ours}  # type: ignore[arg-type]
            peak = profiled_peak if compiled else peak_bytes
            with nullcontext() if case.tuned else untuned:
                base, cost = costs_beside_max(layers, shape, layout, setting, peak)
            ratios = {
                "time": (cost.time_ratio, case.time_limit),
                "memory": (cost.memory_ratio, case.memory_limit),
            }
            met &= report(f"{shape} {layout}", base.milliseconds, ratios)
    return met


def measure_all(cases: list[Case], setting: Setting) -> bool:
    met = [measure(case, setting) for case in cases]
    return all(met)


def windows(setting: Setting) -> bool:
    return measure_all(CASES, setting)


def variants(setting: Setting) -> bool:
    print("The three variants at 2×2")
    met = True
    for shape in VARIANT_MAPS:
        for layout in layouts(setting.device):
            base, *costs = layer_costs(VARIANT_LIMITS, shape, layout, setting)
            ratios = {c.pooling: (c.time_ratio, VARIANT_LIMITS[c.pooling]) for c in costs}
            met &= report(f"{shape} {layout}", base.milliseconds, ratios)
    return met


def unet(setting: Setting) -> bool:
    print("A U-Net")
    base, ours = network_costs(["bpca"], PICTURES, setting)
    step = {"bpca": (ours.step_ratio, STEP_LIMIT)}
    inference = {"bpca": (ours.inference_ratio, INFERENCE_LIMIT)}
    met = report(f"{PICTURES} step", base.step_milliseconds, step)
    return report(f"{PICTURES} inference", base.inference_milliseconds, inference) and met


PARTS = {"windows": windows, "variants": variants, "unet": unet}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.pooling", description=__doc__)
    parser.add_argument("device", nargs="?", default="auto")
    parser.add_argument("--only", choices=list(PARTS))
    parser.add_argument("--compiled", action="store_true", help="only the layer, compiled")
    parser.add_argument("--cpu-time", action="store_true", help="one thread's CPU time")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    setting = choose_setting(options.device, "float32", options.repeats, options.cpu_time)
    reuse_freed_memory(1024)  # as training does; else page faults fall on either layer by chance
    print(f"{describe(setting.device)}, forward plus backward. ! marks a ratio over its limit.")
    if options.compiled:
        return int(not measure_all(COMPILED, setting))
    chosen = [options.only] if options.only else PARTS
    met = [PARTS[name](setting) for name in chosen]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
