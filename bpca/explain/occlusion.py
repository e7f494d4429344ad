"""Occlusion: the score's drops under the black patches that cover a pixel.

Xplique sums them. The presets take their mean, which is a drop that the score can really make, and
does not fade at the picture's edge. Captum's shows nothing until it ends, and cannot be stopped.
"""

import numpy as np
import torch
from torch import Tensor

from bpca.explain.masking import Design
from bpca.explain.options import Options
from bpca.explain.results import Attribution


def _starts(options: Options, length: int) -> range:
    return range(0, length - options.patch + 1, options.stride)


class Occlusion(Design):
    """Pass 0 is the whole picture. The patches are shuffled, so a rough map covers it all."""

    @staticmethod
    def passes(options: Options, size: tuple[int, int]) -> int:
        return 1 + len(_starts(options, size[0])) * len(_starts(options, size[1]))

    def draw(self, _image: Tensor, _random: np.random.Generator) -> None:
        def covered(length: int) -> Tensor:
            offsets = torch.arange(length) - torch.tensor(_starts(self.options, length))[:, None]
            return ((offsets >= 0) & (offsets < self.options.patch)).double()

        self.rows, self.columns = map(covered, self.size)
        count = len(self.rows) * len(self.columns)
        # The finished map must not depend on the seed, even in its rounding.
        self.order = torch.from_numpy(np.random.default_rng(0).permutation(count))

    def masks(self, passes: Tensor) -> Tensor:
        patches, across = self.order[passes - 1], len(self.columns)
        rows = self.rows[patches // across] * (passes > 0)[:, None]
        return 1 - rows.float()[:, :, None] * self.columns[patches % across].float()[:, None]

    def estimate(self, scores: Tensor) -> Attribution:
        def summed(values: Tensor) -> Tensor:
            table = values.new_zeros(values.shape[1], len(self.order))
            table[:, self.order[: len(values)]] = values.T
            return self.rows.T @ table.unflatten(1, (len(self.rows), -1)) @ self.columns

        drops = scores[0] - scores[1:]
        tried = summed(torch.ones_like(drops[:, :1]))
        maps = summed(drops) / tried.clamp_min(1)
        if self.options.overlap == "sum":
            maps *= torch.outer(self.rows.sum(0), self.columns.sum(0))
        return Attribution(maps.float())


METHOD = Occlusion.method(
    "Occlusion",
    "How far the score drops, on average, when a black square covers the pixel.",
    defaults={"patch": 3, "stride": None, "overlap": "sum"},
    presets={
        "quick": {"patch": 64, "stride": 32, "overlap": "mean"},
        "standard": {"patch": 32, "stride": 16, "overlap": "mean"},
        "thesis": {"patch": 40, "stride": 10, "overlap": "mean"},
    },
    in_pixels=("patch", "stride"),
    signed=True,
)
