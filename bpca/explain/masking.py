"""The loop behind every method that blackens parts of the picture.

A pass gives the model's whole output, so it serves all zones at once. Masks are made a batch at
a time; what is kept of a pass is its scores and its few grid cells.
"""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bpca.explain import noise
from bpca.explain.method import Method
from bpca.explain.options import Options
from bpca.explain.precision import chosen_precision, in_bfloat16
from bpca.explain.results import Attribution, Steps
from bpca.explain.scorer import Scorer

_GROWTH = 1.5  # A map is worked out again when it has this many times the passes.


class Design(ABC):
    """Which masks a method tries, and how it turns their scores into maps."""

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
        precision = chosen_precision(scorer, options.precision)
        model = in_bfloat16(scorer) if precision == "bfloat16" else scorer.quick
        scores = torch.empty(total, scorer.zones, dtype=torch.float64)
        next_map = 0.0
        for passes in torch.arange(total).split(scorer.batch):
            scores[passes] = scorer.masked(design.masks(passes), model)
            done = int(passes[-1]) + 1
            if done < min(next_map, total):
                yield done, []
                continue
            next_map = done * _GROWTH
            result = replace(design.estimate(scores[:done]), precision=precision)
            if done == total:
                scorer.check_moved(scores)
                result = replace(result, reliability=design.reliability(scores, result.maps))
            yield done, [result]

    @classmethod
    def method(cls, label: str, summary: str, defaults: dict[str, Any], **facts: Any) -> Method:
        """The design's registry entry."""
        defaults = defaults | {"precision": "auto"}
        return Method(
            label, summary, cls.run, defaults, passes=cls.passes, needs_gradient=False, **facts
        )


def enlarge_cells(cells: Tensor, size: tuple[int, int]) -> Tensor:
    """(N, G, G) cells as (N, H, W) blocks of pixels."""
    return F.interpolate(cells[:, None].float(), size, mode="nearest-exact")[:, 0]
