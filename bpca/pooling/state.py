"""What BPCA fits to each image: for unpooling, and for showing the method step by step."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bpca.pooling.basis import Basis, fit_basis
from bpca.pooling.blocks import check_maps, split_blocks
from bpca.pooling.passes import PlainPasses, choose_passes
from bpca.pooling.sizes import Margins, Size, area, checked_window
from bpca.pooling.tracing import is_traced


class BPCAState(NamedTuple):
    """Each image's fit, in float64, for blocks of D = kernel_size² values read row by row."""

    mean: Tensor
    """(N, D)."""
    deviation: Tensor
    """(N, D): the population standard deviation, which is zero for a constant column."""
    axes: Tensor
    """(N, D, components): one unit axis a column."""
    kernel_size: Size
    stride: Size
    map_size: tuple[int, int]
    """The height and width before pooling."""
    margins: Margins = (0, 0, 0, 0)
    """The padding that the blocks cover too: left, right, top and bottom."""


@dataclass(frozen=True)
class Decomposition:
    """Every step of BPCA with all D components, in float64."""

    state: BPCAState
    blocks: Tensor
    """(N, C, H', W', D)."""
    standardised: Tensor
    """(N, C, H', W', D): (blocks − mean) / deviation."""
    correlation: Tensor
    """(N, D, D)."""
    eigenvalues: Tensor
    """(N, D), largest first: the variance of each component's scores."""
    scores: Tensor
    """(N, C, H', W', D). `scores[..., 0]` is what `BPCAPool2d` gives."""

    @property
    def explained(self) -> Tensor:
        """(N, D): each component's share of the variance, or zeros for a flat image."""
        return self.eigenvalues / self.eigenvalues.sum(-1, keepdim=True).clamp_min(1)

    def pooled(self, components: int = 1) -> Tensor:
        """The first scores as `BPCAPool2d` lays them out, and `BPCAUnpool2d` takes them."""
        return self.scores[..., :components].movedim(-1, 1).flatten(1, 2)


def decompose(maps: Tensor, kernel_size: Size = 2, stride: Size | None = None) -> Decomposition:
    """Work BPCA through on (N, C, H, W) maps, keeping every step."""
    size, stride = checked_window(kernel_size, stride)
    check_maps(maps, size)
    basis = _fit(maps, size, stride, area(size))
    blocks = split_blocks(maps, size, stride).to(basis.mean.device).double()
    standardised = (blocks.flatten(1, 3) - basis.mean.mT) * basis.scale.mT
    return Decomposition(
        _state(basis, maps, size, stride),
        blocks,
        standardised.view(blocks.shape),
        basis.correlation,
        (basis.axes * (basis.correlation @ basis.axes)).sum(1).clamp_min(0),
        (standardised @ basis.axes).view(blocks.shape),
    )


def fit_state(maps: Tensor, size: Size, stride: Size, components: int) -> BPCAState:
    """The state for checked arguments. Gradients pass through it to the maps."""
    return _state(_fit(maps, size, stride, components), maps, size, stride)


def _fit(maps: Tensor, size: Size, stride: Size, components: int) -> Basis:
    if is_traced():
        mean, covariance = PlainPasses(size, stride).moments(maps)
    else:
        mean, covariance = _Moments.apply(maps, size, stride)
    return fit_basis(mean, covariance, components)


def _state(basis: Basis, maps: Tensor, size: Size, stride: Size) -> BPCAState:
    scale = basis.scale.squeeze(-1)
    deviation = scale.masked_fill(scale == 0, torch.inf).reciprocal()
    map_size = (maps.shape[2], maps.shape[3])
    return BPCAState(basis.mean.squeeze(-1), deviation, basis.axes, size, stride, map_size)


class _Moments(torch.autograd.Function):
    """The blocks' mean and covariance, in one pass each way."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, size: Size, stride: Size) -> tuple[Tensor, Tensor]:
        ctx.block = size, stride
        mean, covariance = choose_passes(size, stride, 1, maps).moments(maps)
        ctx.save_for_backward(maps, mean)
        return mean, covariance

    @staticmethod
    def backward(ctx: Any, to_mean: Tensor, to_covariance: Tensor) -> tuple[Tensor, None, None]:
        maps, mean = ctx.saved_tensors
        size, stride = ctx.block
        recorded = torch.is_grad_enabled()
        passes = (
            PlainPasses(size, stride) if recorded else choose_passes(size, stride, 1, maps, to_mean)
        )
        no_scores = maps.new_zeros(()).expand(*maps.shape[:2], *passes.grid(maps))
        count = no_scores.shape[1:].numel()
        mix = (to_covariance + to_covariance.mT) / count
        spread = passes.spread(maps, mean, no_scores, torch.zeros_like(mean), mix, to_mean / count)
        return spread, None, None
