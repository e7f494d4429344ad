"""The loop behind every method that blackens parts of the picture.

A pass gives the model's whole output, so it serves all zones at once. Masks are made a batch at
a time; what is kept of a pass is its scores and its few grid cells.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.explain import noise
from bpca.explain.options import Options
from bpca.explain.precision import LOWER, PROBES, may_lower, survives
from bpca.explain.results import Attribution, Steps
from bpca.explain.scorer import Scorer

_GROWTH = 1.5  # A map is worked out again when it has this many times the passes.
_EXAMPLES = 4  # The masked pictures that set the ranges of 8-bit maps.


class Design(ABC):
    """Which masks a method tries, and how it turns their scores into maps."""

    name: ClassVar[str]
    sampled: ClassVar[tuple[str, ...]] = ()
    """The attributes that hold a random row for each sample."""

    def __init__(self, image: Tensor, options: Options, random: np.random.Generator) -> None:
        self.options, self.size = options, (image.shape[1], image.shape[2])
        self.draw(image, random)

    @staticmethod
    def passes(options: Options, _size: tuple[int, int]) -> int:
        """How many masks there are."""
        return options.samples

    @abstractmethod
    def draw(self, image: Tensor, random: np.random.Generator) -> None:
        """Make the random choices."""

    @abstractmethod
    def masks(self, passes: Tensor) -> Tensor:
        """The (N, H, W) masks with these numbers: 1 keeps a pixel and 0 blackens it."""

    @abstractmethod
    def estimate(self, scores: Tensor) -> Attribution:
        """The maps from the (N, Z) scores of the first N masks."""

    def passes_of(self, samples: Tensor) -> Tensor:
        """The passes that belong to these samples, in the order of a run with only those."""
        return samples

    def reliability(self, scores: Tensor, whole: Tensor) -> tuple[float, ...]:
        """For the finished maps, each one's expected correlation with an endless run's."""
        if not self.sampled:
            return ()
        maps = []
        for samples in torch.arange(self.options.samples).tensor_split(2):
            half, rows = copy.copy(self), slice(int(samples[0]), int(samples[-1]) + 1)
            vars(half).update({name: getattr(self, name)[rows] for name in self.sampled})
            maps.append(half.estimate(scores[self.passes_of(samples)]).maps)
        return noise.reliability(whole, *maps)

    @classmethod
    def run(cls, scorer: Scorer, options: Options, seed: int) -> Steps:
        design = cls(scorer.image, options, np.random.default_rng(seed))
        total = cls.passes(options, scorer.size)
        examples = design.masks(torch.arange(min(_EXAMPLES, scorer.batch, total)))
        for precision in LOWER if may_lower(scorer, options.precision, total) else ():
            # A model may fail in a lower precision. Any fault of its own comes up again below.
            with suppress(RuntimeError, TypeError, ValueError, AttributeError):
                faster = LOWER[precision](scorer, examples)
                if faster is not None and (yield from _sweep(design, scorer, faster, precision)):
                    return
        yield from _sweep(design, scorer)


def _sweep(
    design: Design, scorer: Scorer, faster: nn.Module | None = None, precision: str = "float32"
) -> Generator[tuple[int, dict[str, Attribution]], None, bool]:
    """Score every mask. It gives up, and returns False, if `faster` would change the maps."""
    total = design.passes(design.options, scorer.size)
    scores = torch.empty(total, scorer.zones, dtype=torch.float64)
    field = enlarge_cells(
        torch.randn(1, 8, 8, generator=torch.Generator().manual_seed(0)), scorer.size
    )
    trend, error, due = torch.empty(total), None, 0.0
    batch = scorer.batch * (1 if faster is None else 2)  # Its maps take less room.
    for start in range(0, total, batch):
        done = min(start + batch, total)
        masks = design.masks(torch.arange(start, done))
        scores[start:done] = scorer.masked(masks, faster)
        trend[start:done] = (masks * field).sum((1, 2))
        if done < min(due, total):
            yield done, {}
            continue
        due, result = done * _GROWTH, replace(design.estimate(scores[:done]), precision=precision)
        if faster is not None and 3 * done >= total:
            if error is None:
                probes = torch.arange(done - PROBES, done)
                exact = [scorer.masked(design.masks(part)) for part in probes.split(scorer.batch)]
                error = (scores[probes] - torch.cat(exact)).std(0)
            moved = scores[:done], result.maps, error, trend[:done]
            if not survives(lambda values: design.estimate(values).maps, *moved):
                return False
        if done == total:
            scorer.check_moved(scores)
            result = replace(result, reliability=design.reliability(scores, result.maps))
        yield done, {design.name: result}
    return True


def enlarge_cells(cells: Tensor, size: tuple[int, int]) -> Tensor:
    """(N, G, G) cells as (N, H, W) blocks of pixels."""
    return F.interpolate(cells[:, None].float(), size, mode="nearest-exact")[:, 0]
