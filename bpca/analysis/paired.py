"""Differences between two operators, paired by picture and by seed, with 95% intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bpca.metrics import MaskScores

RESAMPLES = 2000
UNCLEAR = "no clear difference"

Interval = tuple[float, float]
Measure = Callable[[np.ndarray], dict[str, float]]
"""Turns what was counted on each picture, summed over pictures, into named scores."""


@dataclass(frozen=True)
class Difference:
    """An operator's score minus the baseline's, averaged over the seeds."""

    pooling: str
    measure: str
    difference: float
    over_pictures: Interval | None
    """How it varies with the choice of test pictures: a paired bootstrap."""
    over_seeds: Interval | None
    """How it varies from one training to the next: a paired t interval."""
    verdict: str
    """`higher` or `lower` only if every interval there is leaves out zero."""


def tally_measure(classes: Sequence[str]) -> Measure:
    """A segmenter's scores from a `tally`, or a classifier's accuracy."""

    def measure(counts: np.ndarray) -> dict[str, float]:
        scores = MaskScores.of_tally(counts)
        if len(scores.iou) == 1:
            return {"accuracy": scores.accuracy}
        each = zip(classes, scores.iou, strict=True)
        ious = {f"IoU {name}": np.nan if iou is None else iou for name, iou in each}
        return {"accuracy": scores.accuracy, "mIoU": scores.miou, "Dice": scores.dice} | ious

    return measure


def differences(counts: Mapping[str, np.ndarray], measure: Measure) -> list[Difference]:
    """Each operator against the first. Its counts are (seeds, pictures, ...), in one order."""
    baseline, *others = counts
    names = list(measure(counts[baseline][0].sum(axis=0)))
    scores = {pooling: _resampled(runs, measure) for pooling, runs in counts.items()}
    several = counts[baseline].shape[1] > 1
    found = []
    for pooling in others:
        gaps = np.moveaxis(scores[pooling] - scores[baseline], -1, 0)
        for name, gap in zip(names, gaps, strict=True):
            if np.isnan(gap[0]).any():  # A class that one of the two never meets.
                continue
            found.append(summarise(pooling, name, gap if several else gap[:1]))
    return found


def summarise(pooling: str, measure: str, gap: np.ndarray) -> Difference:
    """Judge a gap of shape (`resamples`, seeds). One row alone says nothing of the pictures."""
    over_pictures = _percentiles(gap[1:].mean(axis=1)) if len(gap) > 1 else None
    over_seeds = t_interval(gap[0]) if len(gap[0]) > 1 else None
    verdict = _verdict([i for i in (over_pictures, over_seeds) if i])
    return Difference(pooling, measure, float(gap[0].mean()), over_pictures, over_seeds, verdict)


def resamples(count: int) -> Iterator[np.ndarray]:
    """How often each picture counts: once each, then in `RESAMPLES` draws, always the same."""
    generator = np.random.default_rng(0)
    yield np.ones(count)
    for _ in range(RESAMPLES):
        yield np.bincount(generator.integers(count, size=count), minlength=count).astype(float)


def _resampled(runs: np.ndarray, measure: Measure) -> np.ndarray:
    """(1 + RESAMPLES, seeds, measures): the pictures as they are, then the same draws for all."""
    flat = runs.reshape(*runs.shape[:2], -1).astype(np.float64)
    rows = []
    for weights in resamples(runs.shape[1]):
        rows.append([list(measure(s.reshape(runs.shape[2:])).values()) for s in weights @ flat])
    return np.array(rows)


def _percentiles(values: np.ndarray) -> Interval:
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def t_interval(values: np.ndarray) -> Interval:
    """Student's 95% interval for the mean of two or more values, or of paired differences."""
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def _verdict(intervals: list[Interval]) -> str:
    if intervals and all(low > 0 for low, _ in intervals):
        return "higher"
    return "lower" if intervals and all(high < 0 for _, high in intervals) else UNCLEAR
