"""RISE: each pixel's mean score over the smooth random masks that show it."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bpca.explain.masking import Design
from bpca.explain.results import Attribution, narrowed

_CHUNK = 1024


def _crops(grid: int, length: int) -> Tensor:
    """(shifts, length, grid): bilinear enlargement by one cell's width, cropped at each shift."""
    enlarged = F.interpolate(torch.eye(grid)[None], length + length // grid, mode="linear")[0]
    return enlarged.T.unfold(0, length, 1).mT


class Rise(Design):
    """A mask is `down[shift] @ cells @ across[shift].T`, so sums of masks need only their cells."""

    sampled = ("cells", "rows", "columns")

    def draw(self, _image: Tensor, random: np.random.Generator) -> None:
        grid, samples = self.options.grid, self.options.samples
        self.down, self.across = (_crops(grid, length) for length in self.size)
        self.cells = torch.from_numpy(random.integers(0, 2, (samples, grid, grid), np.uint8))
        shifts = random.integers(0, [len(self.down), len(self.across)], (samples, 2))
        self.rows, self.columns = torch.from_numpy(shifts).T

    def masks(self, passes: Tensor) -> Tensor:
        down, across = self.down[self.rows[passes]], self.across[self.columns[passes]]
        return down @ self.cells[passes].float() @ across.mT

    def estimate(self, scores: Tensor) -> Attribution:
        mean = scores.mean(0)
        weights = F.pad(scores - mean, (0, 1), value=1)  # The last column sums the masks alone.
        shifts = (len(self.down), len(self.across))
        table = weights.new_zeros(shifts[0] * shifts[1], weights.shape[1], *self.cells.shape[1:])
        for part in torch.arange(len(scores)).split(_CHUNK):
            weighted = weights[part, :, None, None] * self.cells[part, None]
            table.index_add_(0, self.rows[part] * shifts[1] + self.columns[part], weighted)
        wide = torch.einsum("abzij,bwj->aziw", table.unflatten(0, shifts), self.across.double())
        sums = torch.einsum("ahi,aziw->zhw", self.down.double(), wide)
        return Attribution(narrowed(mean[:, None, None] + sums[:-1] / sums[-1].clamp_min(1e-9)))


METHOD = Rise.method(
    "RISE",
    "The mean score of the random masks that show a pixel.",
    defaults={"grid": 7, "samples": 4000},
    presets={"quick": {"grid": 6, "samples": 400}, "thesis": {"grid": 13}},
    centred=True,
)
