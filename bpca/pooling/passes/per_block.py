"""The passes of local BPCA, whose sums run over one block's channels.

The tuned ones take channels-last maps and work in float64. They give and take values for each of
an image's B blocks as (..., N, B).
"""

from functools import cache
from typing import Any

from torch import Tensor

from bpca.pooling.blocks import split_blocks
from bpca.pooling.passes.formulas import Formula, Row, Rows, dot, outer
from bpca.pooling.passes.plain import product, working_dtype
from bpca.pooling.passes.sweep import Sweep
from bpca.pooling.passes.tuned import Job, run_tuned
from bpca.pooling.sizes import Size, Tiling


def plain_blocks(maps: Tensor, size: Size, stride: Size) -> Tensor:
    """Every block's matrix X, as (N, H', W', C, D)."""
    return split_blocks(maps, size, stride).movedim(1, -2).to(working_dtype(maps))


def plain_gram(blocks: Tensor) -> Tensor:
    """XᵀX as (D, D, N, H', W')."""
    return product(blocks.mT, blocks).movedim((-2, -1), (0, 1)).contiguous()


def _gram(x: Row, g: Row) -> Rows:
    return outer(x)


def _weigh(x: Row, g: Row, weights: Rows) -> Rows:
    return [[dot(x, row)] for row in weights]


def _correlate(x: Row, g: Row) -> Rows:
    return [[value * g[0] for value in x]]


def _spread(x: Row, g: Row, weights: Rows, mix: Rows) -> Rows:
    return [[dot(row, x, weight * g[0])] for weight, row in zip(weights[0], mix, strict=True)]


def gram(maps: Tensor, tiling: Tiling) -> Tensor:
    """XᵀX."""
    return _run(Sweep.sums, _gram, maps, tiling)


def weigh(maps: Tensor, tiling: Tiling, weights: Tensor) -> Tensor:
    """X w."""
    return _run(Sweep.scores, _weigh, maps, tiling, None, weights.double()[None])


def correlate(maps: Tensor, tiling: Tiling, grad: Tensor) -> Tensor:
    """Xᵀ g, for the output's gradient g."""
    return _run(Sweep.sums, _correlate, maps, tiling, grad)[0]


def spread(maps: Tensor, tiling: Tiling, grad: Tensor, weights: Tensor, mix: Tensor) -> Tensor:
    """g wᵀ + X mix, added into the block's place."""
    return _run(Sweep.blocks, _spread, maps, tiling, grad, weights.double()[None], mix)


def _run(method: Job, formula: Formula, maps: Tensor, tiling: Tiling, *given: Any) -> Tensor:
    return run_tuned(_job(method, formula), maps, tiling, 1, *given, per_block=True)[0]


@cache  # A job is planned once, so it must stay the same object.
def _job(method: Job, formula: Formula) -> Job:
    return lambda passes, *given: [method(passes.sweep, formula, *given)]
