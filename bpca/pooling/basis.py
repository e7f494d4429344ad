"""BPCA's algebra: from the blocks' mean and covariance to the filter, and back for gradients.

The tuned passes run these same functions, and those of `axes`, as machine code. They may use only
the operations that `passes.matrices.Matrix` has.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from bpca.pooling.axes import axes_backward, principal_axes

_RESOLUTION = 1e-7  # a column that varies by less than this share of its mean is constant
_LEAST_VARIANCE = 1e-60


class Basis(NamedTuple):
    """Each image's statistics, in float64, for blocks of D values and m components."""

    mean: Tensor
    """(N, D, 1)."""
    scale: Tensor
    """(N, D, 1): one over each column's standard deviation, or zero for a constant column."""
    correlation: Tensor
    """(N, D, D)."""
    axes: Tensor
    """(N, D, m): the leading eigenvectors of `correlation`."""
    weights: Tensor
    """(N, D, m): scale · axes. A block x scores weightsᵀ(x − mean)."""


class Gradient(NamedTuple):
    """A block's gradient, which is linear in its scores' gradient g and in y = x − mean.

    It is scale · (own · y + left (rightᵀ y + start + g)), where g fills the first m of r rows.
    """

    own: Tensor
    """(N, D, 1)."""
    left: Tensor
    """(N, D, r)."""
    right: Tensor
    """(N, D, r)."""
    start: Tensor
    """(N, r, 1)."""


def column_scale(mean: Tensor, variance: Tensor) -> Tensor:
    """One over the standard deviation, or zero for a constant column."""
    constant = variance.addcmul(mean, mean, value=-(_RESOLUTION**2)) <= _LEAST_VARIANCE
    return variance.masked_fill(constant, torch.inf).rsqrt()


def centre_moments(origin: Tensor, moments: Tensor) -> tuple[Tensor, Tensor]:
    """The blocks' (N, D, 1) mean and (N, D, D) covariance.

    With y = x − origin, the (N, 1 + D, D) `moments` are the mean of yᵀ above the mean of y yᵀ.
    """
    shift = moments[:, :1].mT
    return origin + shift, moments[:, 1:].addcmul(shift, shift.mT, value=-1)


def fit_basis(mean: Tensor, covariance: Tensor, components: int) -> Basis:
    """Standardise the columns, and find their principal axes."""
    scale = column_scale(mean, covariance.diagonal(0, 1, 2).unsqueeze(-1))
    correlation = scale * covariance * scale.mT
    axes = principal_axes(correlation, components)
    return Basis(mean, scale, correlation, axes, scale * axes)


def basis_backward(scale: Tensor, correlation: Tensor, axes: Tensor, products: Tensor) -> Gradient:
    """The gradient through the mean, the scale and the axes, as well as through the filter.

    The (N, 1 + D, m) `products` are the mean of gᵀ above the mean of (x − mean) gᵀ.
    """
    to_axes, average = scale * products[:, 1:], products[:, :1]
    turns = axes_backward(correlation, axes, to_axes)
    left, right = torch.cat([axes, turns], -1), torch.cat([turns, axes], -1)
    through_scale = torch.cat([axes * to_axes, left * (correlation @ right)], -1).sum(-1, True)
    start = torch.cat([-average, average * 0], -1).mT
    return Gradient(-through_scale * scale, left, scale * right, start)
