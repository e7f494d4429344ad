"""What BPCA fits to each image: for unpooling, and for showing the method step by step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bpca.pooling.basis import Basis, Gradient, centre_moments, fit_basis
from bpca.pooling.blocks import check_maps, split_blocks
from bpca.pooling.passes import PlainPasses, run_passes
from bpca.pooling.sizes import NO_MARGINS, Margins, Size, Tiling, area, checked_window, grid
from bpca.pooling.tracing import by_autograd, is_eager, needs_autograd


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
    margins: Margins = NO_MARGINS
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
    tiling = Tiling(size, stride)
    basis = _fit(maps, tiling, area(size))
    blocks = split_blocks(maps, size, stride).to(basis.mean.device).double()
    standardised = (blocks.flatten(1, 3) - basis.mean.mT) * basis.scale.mT
    return Decomposition(
        _state(basis, maps, tiling),
        blocks,
        standardised.view(blocks.shape),
        basis.correlation,
        (basis.axes * (basis.correlation @ basis.axes)).sum(1).clamp_min(0),
        (standardised @ basis.axes).view(blocks.shape),
    )


def fit_state(maps: Tensor, tiling: Tiling, components: int) -> BPCAState:
    """The state for checked arguments. Gradients pass through it to the maps."""
    return _state(_fit(maps, tiling, components), maps, tiling)


def _fit(maps: Tensor, tiling: Tiling, components: int) -> Basis:
    if is_eager(maps):
        mean, covariance = _Moments.apply(maps, tiling)
    else:
        mean, covariance = _moments(PlainPasses(maps, tiling, 1))
    return fit_basis(mean, covariance, components)


def _state(basis: Basis, maps: Tensor, tiling: Tiling) -> BPCAState:
    mean, scale = basis.mean.squeeze(-1), basis.scale.squeeze(-1)
    deviation = scale.masked_fill(scale == 0, torch.inf).reciprocal()
    size, stride, margins = tiling
    map_size = (maps.shape[2], maps.shape[3])
    return BPCAState(mean, deviation, basis.axes, size, stride, map_size, margins)


def _moments(passes: PlainPasses) -> Sequence[Tensor]:
    return passes.solve(centre_moments, *passes.moments())


def _spread(passes: PlainPasses, grad: Tensor, mean: Tensor, *matrices: Tensor) -> tuple[Tensor]:
    return (passes.spread(mean, grad, *matrices),)


class _Moments(torch.autograd.Function):
    """The blocks' mean and covariance, in one pass each way."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, tiling: Tiling) -> tuple[Tensor, Tensor]:
        ctx.tiling = tiling
        mean, covariance = run_passes(_moments, maps, tiling, 1)
        ctx.save_for_backward(maps, mean)
        return mean, covariance

    @staticmethod
    def backward(ctx: Any, to_mean: Tensor, to_covariance: Tensor) -> tuple[Tensor, None]:
        (maps, mean), tiling = ctx.saved_tensors, ctx.tiling
        if needs_autograd(to_mean) or needs_autograd(to_covariance):
            grads = to_mean, to_covariance
            return by_autograd(lambda x: _moments(PlainPasses(x, tiling, 1)), maps, *grads), None
        blocks = grid(tiling.padded(maps.shape[2:]), tiling.size, tiling.stride)
        no_scores = maps.new_zeros(()).expand(*maps.shape[:2], *blocks)
        count, ones = maps.shape[1] * blocks[0] * blocks[1], torch.ones_like(mean)
        mix = (to_covariance + to_covariance.mT) / count
        gradient = Gradient(0 * ones, ones.squeeze(-1).diag_embed(), mix, to_mean / count)
        return run_passes(_spread, maps, tiling, 1, no_scores, mean, ones, *gradient)[0], None
