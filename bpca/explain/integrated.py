"""Integrated Gradients: the trapezoid rule along the path from black to the picture.

A score often leaps within a few hundredths of that path, which even steps miss or overrate. So
unless `steps` is given, new steps go where the integral is known to be wrong: over any stretch,
it must equal the score's change. Captum has only fixed rules, and returns no scores.
"""

import math

import numpy as np
import torch
from torch import Tensor

from bpca.explain.method import Method
from bpca.explain.options import Options
from bpca.explain.results import TOLERANCE, Attribution, Completeness, Steps
from bpca.explain.scorer import NO_GRADIENT, NoGradientError, Scorer, with_gradients

USUAL_STEPS = 32
"""For estimates of a job's length."""
MOST_STEPS = 512

_FIRST = np.linspace(0, 1, 12) ** 2  # Dense near black, where scores change fastest.
_SKETCH = [0, 4, 8, 11]  # Of those, the steps behind the first rough map.
_ROUND = 4  # Steps added at a time.
_UNSIGNED = 0.25  # The stretches' errors must be small without cancelling, too.
_NARROWEST = 1e-6  # A change within less than this is a jump, which has no gradient.


def _at(scorer: Scorer, shares: np.ndarray, zones: range) -> tuple[Tensor, Tensor]:
    """For N shares of the picture's brightness: (Z, N) scores, and (Z, N, H, W) maps of g·x."""
    maps = []
    with with_gradients():
        images = torch.tensor(shares).to(scorer.image).view(-1, 1, 1, 1) * scorer.image
        scores = scorer(images.requires_grad_(), scorer.quick)
        for zone in zones:
            [gradient] = torch.autograd.grad(
                scores[:, zone].sum(), images, retain_graph=zone < zones[-1], allow_unused=True
            )
            if gradient is None:
                raise NoGradientError(NO_GRADIENT)
            maps.append((gradient * scorer.image).mean(1))
    return scores.detach().cpu().T[zones], torch.stack(maps).cpu()


def _result(scorer: Scorer, maps: Tensor, changes: list[float], steps: list[int]) -> Attribution:
    totals = (len(scorer.image) * maps.double().sum((1, 2))).tolist()  # Maps are channel means.
    sums = tuple(map(Completeness, totals, changes, steps))
    return Attribution(maps.float(), completeness=sums)


def _even(scorer: Scorer, steps: int) -> Steps:
    """Xplique's rule. The ends come first, and each batch spans the whole path."""
    rounds = math.ceil(steps / max(2, scorer.batch))
    inner = [np.arange(first, steps - 1, rounds) for first in range(1, rounds + 1)]
    ends, maps = _at(scorer, np.array([0.0, 1.0]), range(scorer.zones))
    total, done, changes = maps.mean(1), 2, ends.diff()[:, 0].tolist()
    for points in inner:
        if len(points):
            total = total + _at(scorer, points / (steps - 1), range(scorer.zones))[1].sum(1)
        elif steps > 2:
            continue
        done += len(points)
        yield done, [_result(scorer, total / (done - 1), changes, [done] * scorer.zones)]
    scorer.check_moved(ends.T)


class _Path:
    """One zone's steps so far, in order from black."""

    def __init__(self, scorer: Scorer, zone: int) -> None:
        self.scorer, self.zone = scorer, zone
        self.shares, self.scores, self.slopes = np.empty((3, 0))
        self.rounding = 0.0
        self.maps: dict[float, Tensor] = {}

    def add(self, shares: np.ndarray) -> None:
        [scores], [maps] = _at(self.scorer, shares, range(self.zone, self.zone + 1))
        slopes = len(self.scorer.image) * maps.double().sum((1, 2))
        self.maps |= dict(zip(shares, maps, strict=True))
        rounding = torch.finfo(scores.dtype).eps * float(scores.abs().max())
        self.rounding = max(self.rounding, rounding)
        places = self.shares.searchsorted(shares)
        self.shares = np.insert(self.shares, places, shares)
        self.scores = np.insert(self.scores, places, scores.numpy())
        self.slopes = np.insert(self.slopes, places, slopes.numpy())

    @property
    def change(self) -> float:
        return float(self.scores[-1] - self.scores[0])

    def integral(self) -> Tensor:
        halves = np.diff(self.shares) / 2
        weights = np.pad(halves, (0, 1)) + np.pad(halves, (1, 0))
        total = torch.zeros(self.scorer.size, dtype=torch.float64)
        for share, weight in zip(self.shares, weights, strict=True):
            total.add_(self.maps[share], alpha=weight)
        return total

    def next_shares(self) -> np.ndarray:
        """The middles of the worst stretches; none when the sum is right, or cannot be mended."""
        widths = np.diff(self.shares)
        errors = widths * (self.slopes[1:] + self.slopes[:-1]) / 2 - np.diff(self.scores)
        change = abs(self.change)
        is_right = (
            abs(errors.sum()) <= TOLERANCE * change and abs(errors).sum() <= _UNSIGNED * change
        )
        if is_right or len(self.shares) >= MOST_STEPS or not np.isfinite(errors).all():
            return np.empty(0)
        mendable = np.where(
            (widths > _NARROWEST) & (abs(errors) > 2 * self.rounding), abs(errors), 0
        )
        if mendable.sum() <= TOLERANCE * abs(errors).sum():
            return np.empty(0)
        count = min(max(_ROUND, len(widths) // 8), MOST_STEPS - len(self.shares))
        worst = np.sort(mendable.argsort()[-count:])
        return (self.shares[:-1] + widths / 2)[worst[mendable[worst] > 0]]


def _so_far(scorer: Scorer, paths: list[_Path]) -> Attribution:
    maps = torch.stack([path.integral() for path in paths])
    changes, steps = [path.change for path in paths], [len(path.shares) for path in paths]
    return _result(scorer, maps, changes, steps)


def _adaptive(scorer: Scorer) -> Steps:
    """Each zone has steps of its own, so its map does not depend on the others."""
    paths = [_Path(scorer, zone) for zone in range(scorer.zones)]
    for path in paths:
        for start in range(0, len(_SKETCH), scorer.batch):
            path.add(_FIRST[_SKETCH[start : start + scorer.batch]])
    yield 1, [_so_far(scorer, paths)]
    wanted, done = [np.delete(_FIRST, _SKETCH)] * len(paths), 1
    while any(map(len, wanted)):
        batches = [
            (path, shares[start : start + scorer.batch])
            for path, shares in zip(paths, wanted, strict=True)
            for start in range(0, len(shares), scorer.batch)
        ]
        for number, (path, shares) in enumerate(batches):
            if number:
                yield done, []
            path.add(shares)
        wanted, steps = [p.next_shares() for p in paths], [len(p.shares) for p in paths]
        # The end is not known beforehand, so progress only nears it.
        nearly = USUAL_STEPS * max(steps) // (max(steps) + USUAL_STEPS // 2)
        done = nearly if any(map(len, wanted)) else USUAL_STEPS
        yield done, [_so_far(scorer, paths)]
    scorer.check_moved(torch.tensor(np.stack([path.scores[[0, -1]] for path in paths]).T))


def integrated_gradients(scorer: Scorer, options: Options, _seed: int) -> Steps:
    return _even(scorer, options.steps) if options.steps else _adaptive(scorer)


METHOD = Method(
    "Integrated Gradients",
    "Each pixel's share of the score, as the picture fades in from black.",
    integrated_gradients,
    defaults={"steps": None},
    presets={"thesis": {"steps": 20}},
    passes=lambda options, _size: options.steps or USUAL_STEPS,
    until_right="steps",
    signed=True,
    by_pixel=True,
)
