"""BPCA as a function of the maps: its passes in order, for autograd and for `torch.compile`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from bpca.pooling.basis import Basis, basis_backward, centre_moments, fit_basis
from bpca.pooling.blocks import like
from bpca.pooling.passes import PlainPasses, is_fusable, run_passes
from bpca.pooling.sizes import Tiling, area, grid, pair
from bpca.pooling.tracing import by_autograd, is_compiled, is_eager, needs_autograd


def bpca_pool(maps: Tensor, tiling: Tiling, components: int) -> Tensor:
    """What `BPCAPool2d` computes, for checked arguments."""
    if is_eager(maps):
        if torch.is_inference_mode_enabled():
            return run_passes(_scores, maps, tiling, components)[0]
    elif not (_is_opaque(maps) or is_fusable(tiling, maps)):
        return _plainly(maps, tiling, components)
    return _Pool.apply(maps, tiling, components)


def _plainly(maps: Tensor, tiling: Tiling, components: int) -> Tensor:
    """The scores, by operations that autograd can follow."""
    return _scores(PlainPasses(maps, tiling, components))[0]


def _fit(origin: Tensor, moments: Tensor, components: int) -> Basis:
    return fit_basis(*centre_moments(origin, moments), components)


def _scores(passes: PlainPasses) -> tuple[Tensor, ...]:
    """The scores, and what `_gradient` needs."""
    basis = Basis(*passes.solve(_fit, *passes.moments(), components=passes.components))
    scores = passes.project(basis.mean, basis.weights)
    return scores, basis.mean, basis.scale, basis.correlation, basis.axes


def _gradient(
    passes: PlainPasses,
    grad: Tensor,
    mean: Tensor,
    scale: Tensor,
    correlation: Tensor,
    axes: Tensor,
) -> tuple[Tensor]:
    products = passes.correlate(mean, grad)
    gradient = passes.solve(basis_backward, scale, correlation, axes, products)
    return (passes.spread(mean, grad, scale, *gradient),)


class _Pool(torch.autograd.Function):
    """Two passes each way, keeping nothing but the input and a few numbers an image."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, tiling: Tiling, components: int) -> Tensor:
        ctx.tiling, ctx.components = tiling, components
        if _is_opaque(maps):
            scores, *basis = _opaque_scores(maps, _numbers(tiling), components)
        else:
            scores, *basis = run_passes(_scores, maps, tiling, components)
        ctx.save_for_backward(maps, *basis)
        return scores if scores._base is None else scores.detach()  # a view would be read-only

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (maps, *basis), tiling, components = ctx.saved_tensors, ctx.tiling, ctx.components
        if _is_opaque(maps):
            return _opaque_gradient(maps, _numbers(tiling), components, grad, basis), None, None
        if needs_autograd(grad):
            return by_autograd(lambda x: _plainly(x, tiling, components), maps, grad), None, None
        return run_passes(_gradient, maps, tiling, components, grad, *basis)[0], None, None


# On the CPU the tuned passes are faster than any that torch.compile writes, and need no C++
# compiler. It is given them as two operators that it does not look into.


def _is_opaque(maps: Tensor) -> bool:
    return is_compiled() and maps.is_cpu


def _numbers(tiling: Tiling) -> list[int]:
    return [*pair(tiling.size), *pair(tiling.stride), *tiling.margins]


def _tiling(numbers: Sequence[int]) -> Tiling:
    height, width, down, across, left, right, top, bottom = numbers
    return Tiling((height, width), (down, across), (left, right, top, bottom))


@torch.library.custom_op("bpca::scores", mutates_args=())
def _opaque_scores(maps: Tensor, numbers: list[int], components: int) -> list[Tensor]:
    scores, *basis = run_passes(_scores, maps, _tiling(numbers), components)
    return [scores, *(matrix.contiguous() for matrix in basis)]


@_opaque_scores.register_fake
def _(maps: Tensor, numbers: list[int], components: int) -> list[Tensor]:
    tiling, (images, channels, *sides) = _tiling(numbers), maps.shape
    rows, columns = grid(tiling.padded(sides), tiling.size, tiling.stride)
    cells, scores = area(tiling.size), maps.new_empty(images, components * channels, rows, columns)
    widths = (1, 1, cells, components)
    basis = [maps.new_empty(images, cells, width, dtype=torch.float64) for width in widths]
    return [like(scores, maps), *basis]


@torch.library.custom_op("bpca::gradient", mutates_args=())
def _opaque_gradient(
    maps: Tensor, numbers: list[int], components: int, grad: Tensor, basis: list[Tensor]
) -> Tensor:
    return run_passes(_gradient, maps, _tiling(numbers), components, grad, *basis)[0]


@_opaque_gradient.register_fake
def _(maps: Tensor, *_: Any) -> Tensor:
    return like(maps.new_empty(maps.shape), maps)
