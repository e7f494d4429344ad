"""Sobol and HSIC: how much the score depends on each cell of a grid."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from scipy.stats import qmc
from torch import Tensor

from bpca.explain.masking import Design, enlarge_cells
from bpca.explain.options import Options
from bpca.explain.results import Attribution

_CHUNK = 256  # A power of two, as Sobol points come.


def _points(count: int, dimensions: int, random: np.random.Generator) -> Iterator[Tensor]:
    """Scrambled Sobol points, a chunk at a time."""
    sequence = qmc.Sobol(dimensions, rng=random)
    for start in range(0, count, _CHUNK):
        yield torch.from_numpy(sequence.random(_CHUNK)[: count - start]).float()


def _smooth(cells: Tensor, grid: int, size: tuple[int, int]) -> Attribution:
    """(Z, G²) values enlarged bicubically. `antialias` selects the usual kernel, a = −½."""
    square = cells.reshape(-1, 1, grid, grid).float()
    return Attribution(F.interpolate(square, size, mode="bicubic", antialias=True)[:, 0])


class Sobol(Design):
    """Jansen's total-order indices. The N masks A come first, then each one's G² variants C."""

    sampled = ("a", "b")

    @staticmethod
    def passes(options: Options, _size: tuple[int, int]) -> int:
        return options.samples * (options.grid**2 + 1)

    def passes_of(self, samples: Tensor) -> Tensor:
        count, cells = self.a.shape
        variants = count + samples[:, None] * cells + torch.arange(cells)
        return torch.cat([samples, variants.flatten()])

    def draw(self, _image: Tensor, random: np.random.Generator) -> None:
        points = _points(self.options.samples, 2 * self.options.grid**2, random)
        self.a, self.b = torch.cat(list(points)).chunk(2, dim=1)

    def masks(self, passes: Tensor) -> Tensor:
        count, cells = self.a.shape
        variant = passes - count
        rows = torch.where(variant < 0, passes, variant // cells)
        swapped = (variant >= 0)[:, None] & (torch.arange(cells) == variant[:, None] % cells)
        chosen = torch.where(swapped, self.b[rows], self.a[rows])
        return enlarge_cells(chosen.unflatten(1, (self.options.grid, -1)), self.size)

    def estimate(self, scores: Tensor) -> Attribution:
        count, cells = self.a.shape
        plain, variants = scores[:count], scores[count:]
        order = torch.arange(len(variants))
        squares = scores.new_zeros(cells, scores.shape[1])
        squares.index_add_(0, order % cells, (plain[order // cells] - variants).square())
        tried = torch.bincount(order % cells, minlength=cells).clamp_min(1)[:, None]
        variance = (plain - plain.mean(0)).square().sum(0) / max(1, len(plain) - 1)
        indices = torch.where(variance > 0, squares / (2 * tried * variance), 0)
        return _smooth(indices.T, self.options.grid, self.size)


class Hsic(Design):
    """The dependence between each cell's being shown and the score, through a Gaussian kernel."""

    sampled = ("shown",)

    def draw(self, _image: Tensor, random: np.random.Generator) -> None:
        points = _points(self.options.samples, self.options.grid**2, random)
        self.shown = torch.cat([chunk > 0.5 for chunk in points])

    def masks(self, passes: Tensor) -> Tensor:
        return enlarge_cells(self.shown[passes].unflatten(1, (self.options.grid, -1)), self.size)

    def estimate(self, scores: Tensor) -> Attribution:
        centred = self.shown[: len(scores)].float()
        centred -= centred.mean(0)
        cells = torch.zeros(scores.shape[1], centred.shape[1])
        for zone, own in zip(cells, scores.T, strict=True):
            kernel_width = float(own.quantile(0.5)) or float(own.abs().max()) or 1
            scaled = own / kernel_width
            for part, rows in zip(scaled.split(_CHUNK), centred.split(_CHUNK), strict=True):
                # The columns sum to zero, so taking 1 off the kernel changes only the rounding.
                kernel = (part[:, None] - scaled).float().square_().div_(-2).expm1_()
                zone += (rows * (kernel @ centred)).sum(0)
        return _smooth(2 * cells / len(scores), self.options.grid, self.size)


SOBOL = Sobol.method(
    "Sobol",
    "Each cell's share of the score's variance.",
    defaults={"grid": 8, "samples": 32},
    presets={"quick": {"grid": 5, "samples": 8}, "thesis": {"grid": 13}},
)
HSIC = Hsic.method(
    "HSIC",
    "How much the score depends on a cell's being shown.",
    defaults={"grid": 8, "samples": 500},
    presets={"quick": {"grid": 6, "samples": 256}, "thesis": {"grid": 13, "samples": 1500}},
)
