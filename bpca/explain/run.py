"""Running methods: all at once, or batch by batch."""

import time
import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.explain.method import Method
from bpca.explain.methods import METHODS, find_method
from bpca.explain.options import Options, check_seed, resolve
from bpca.explain.results import Attribution, Progress, RoughMapWarning, Steps
from bpca.explain.scorer import NoGradientError, Scorer

MAX_PASSES = 50_000
"""The most passes of the model that one request may take."""

_GRADIENT_COST = 3  # A pass with its gradient, in plain passes.

Request = Mapping[str, Mapping[str, Any]]
"""Each method's name, with its options."""


@dataclass(frozen=True)
class SharedRun:
    """One set of passes, and the methods that read it."""

    names: list[str]
    method: Method
    options: Options
    passes: int
    """For one zone."""

    def cost(self, zones: int) -> int:
        return self.passes * (zones * _GRADIENT_COST if self.method.needs_gradient else 1)


def plan(methods: Request, size: tuple[int, int]) -> list[SharedRun]:
    """The work that `methods` need, with the cheapest first."""
    runs: dict[object, SharedRun] = {}
    for name, given in methods.items():
        method = find_method(name)
        options = resolve(method.defaults, given, min(size))
        run = SharedRun([], method, options, method.passes(options, size))
        runs.setdefault((method.run, options), run).names.append(name)
    return sorted(runs.values(), key=lambda run: run.cost(1))


def count_passes(runs: Sequence[SharedRun], zones: int = 1) -> int:
    return sum(run.passes * (zones if run.method.needs_gradient else 1) for run in runs)


def check_limit(passes: int, model: nn.Module, image: Tensor) -> None:
    """Refuse more than `MAX_PASSES`, saying how long they would take."""
    if passes <= MAX_PASSES:
        return
    times = []
    for _ in range(2):  # The first pass also sets up the model's kernels.
        started = time.perf_counter()
        with torch.no_grad():
            model(image[None].clone())
        times.append(time.perf_counter() - started)
    seconds = min(times) * min(passes, 10**30)
    units = [(86400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds")]
    size, unit = next((pair for pair in units if seconds >= 2 * pair[0]), units[-1])
    raise BpcaError(
        f"This needs {passes:,} passes of the model, roughly {seconds / size:,.0f} {unit} here; "
        f"the limit is {MAX_PASSES:,}. Ask for fewer samples, methods or operators, a coarser "
        "grid or a longer stride."
    )


def stream(
    model: nn.Module,
    image: Any,
    targets: Sequence[Tensor],
    methods: Request,
    seed: int = 0,
    *,
    tested_in_bfloat16: bool = False,
) -> Iterator[Progress]:
    """Ever sharper maps for several targets and methods, which share what passes they can.

    Bad input is refused at once. Work is done only while the iterator is read: to cancel, stop.
    `tested_in_bfloat16` lets `precision="auto"` use that where the hardware gains.
    """
    scorer = Scorer(model, image, targets, tested_in_bfloat16)
    runs = plan(methods, scorer.size)
    check_limit(count_passes(runs, scorer.zones), scorer.model, scorer.image)
    return _progress(scorer, runs, check_seed(seed))


def _steps(scorer: Scorer, run: SharedRun, seed: int) -> Steps:
    """The caller's own modes hold again between batches."""
    steps = run.method.run(scorer, run.options, seed)
    while True:
        try:
            with scorer.without_autocast():
                step = next(steps, None)
        except NoGradientError as error:
            others = ", ".join(name for name, each in METHODS.items() if not each.needs_gradient)
            raise BpcaError(f"{error} These methods need no gradient: {others}.") from error
        if step is None:
            return
        yield step


def _progress(scorer: Scorer, runs: Sequence[SharedRun], seed: int) -> Iterator[Progress]:
    """Every run's first batch, so that each soon has a rough map; then the rest in turn."""
    results: dict[str, Attribution] = {}
    finished: frozenset[str] = frozenset()
    streams = [_steps(scorer, run, seed) for run in runs]
    costs, spent = [run.cost(scorer.zones) for run in runs], [0.0] * len(runs)
    for batches in (1, None):
        for index, run in enumerate(runs):
            for done, fresh in islice(streams[index], batches):
                if fresh:
                    results = results | {name: _own_result(name, fresh) for name in run.names}
                if done == run.passes:
                    finished = finished.union(run.names)
                spent[index] = costs[index] * done / run.passes
                fraction = sum(spent) / sum(costs)
                yield Progress(fraction, run.names[0], results, bool(fresh), finished)


def _own_result(name: str, shared: list[Attribution]) -> Attribution:
    result = shared[METHODS[name].output]
    if not result.maps.isfinite().all():
        raise BpcaError(f"{METHODS[name].label} met NaN or infinity in the model's gradient.")
    return result


def attribute(
    model: nn.Module, image: Any, target: Tensor, method: str, seed: int = 0, **options: Any
) -> Tensor:
    """How much each pixel of an image matters to `target`, as an (H, W) map on the CPU.

    `model` maps (N, C, H, W) to probabilities, and `target` has the shape of one picture's
    output. The model is run in evaluation mode, and is left as it was. The options are `steps`,
    `samples`, `noise`, `patch`, `stride`, `overlap`, `grid`, `layer` and `precision`; a method
    reads its own.

    A map that needs more passes comes with a `RoughMapWarning`; `stream` gives the figures.
    """
    about = find_method(method)
    [last] = deque(stream(model, image, [target], {method: options}, seed), maxlen=1)
    result = last.results[method]
    if result.is_rough:
        words = f"The {about.label} map is rough. {result.accuracy}."
        if about.until_right and options.get(about.until_right) is None:
            raise BpcaError(
                f"{words} The score jumps, hardly differs from black's, or has a false gradient. "
                f"Use another method, or give {about.until_right} to get the map as it is."
            )
        warnings.warn(f"{words} Give it more passes.", RoughMapWarning, stacklevel=2)
    return result.maps[0]
