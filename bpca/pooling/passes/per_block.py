"""The passes of local BPCA, whose sums run over one block's channels.

The tuned ones take channels-last maps, and give values for each of an image's B blocks as
(..., N, B).
"""

from typing import Any

import torch
from torch import Tensor

from bpca.pooling.blocks import split_blocks
from bpca.pooling.passes.plain import product, working_dtype
from bpca.pooling.passes.sweep import Sweep
from bpca.pooling.passes.tuned import Values, dot, outer
from bpca.pooling.sizes import Size


def plain_blocks(maps: Tensor, size: Size, stride: Size) -> Tensor:
    """Every block's matrix X, as (N, H', W', C, D)."""
    return split_blocks(maps, size, stride).movedim(1, -2).to(working_dtype(maps))


def plain_gram(blocks: Tensor) -> Tensor:
    """XᵀX as (D, D, N, H', W')."""
    return product(blocks.mT, blocks).movedim((-2, -1), (0, 1)).contiguous()


def _gram(x: Values, g: Any, known: Values) -> Values:
    return outer(x)


def _weigh(x: Values, g: Any, known: Values) -> Values:
    return [dot(x, known)]


def _correlate(x: Values, g: Any, known: Values) -> Values:
    return [value * g for value in x]


def _spread(x: Values, g: Any, known: Values) -> Values:
    weights, mix = known[:4], known[4:]
    return [weights[i] * g + dot(mix[4 * i : 4 * i + 4], x) for i in range(4)]


def gram(maps: Tensor) -> Tensor:
    """XᵀX."""
    return Sweep(maps, per_block=True).sums(_gram, _nothing(maps)).unflatten(0, (4, 4))


def weigh(maps: Tensor, weights: Tensor) -> Tensor:
    """X w."""
    return Sweep(maps, per_block=True).scores(_weigh, weights.double().transpose(0, 1))


def correlate(maps: Tensor, grad: Tensor) -> Tensor:
    """Xᵀ g, for the output's gradient g."""
    return Sweep(maps, per_block=True).sums(_correlate, _nothing(maps), grad)


def spread(maps: Tensor, grad: Tensor, weights: Tensor, mix: Tensor) -> Tensor:
    """g wᵀ + X mix, in the block's place."""
    known = torch.cat([weights.double(), mix.flatten(0, 1)]).transpose(0, 1)
    return Sweep(maps, per_block=True).blocks(_spread, known, grad)


def _nothing(maps: Tensor) -> Tensor:
    return maps.new_empty(1, 0, 1, dtype=torch.float64)
