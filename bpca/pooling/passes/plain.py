"""The passes in torch's own operations: any block size, any device, differentiable.

A block is a vector x of D = size² values. Statistics are small float64 tensors.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from bpca.pooling.blocks import like, split_blocks
from bpca.pooling.sizes import Size, area, grid, pair


class PlainPasses:
    """What BPCA reads from (N, C, H, W) maps and writes back, given its statistics."""

    def __init__(self, size: Size, stride: Size) -> None:
        self.size, self.stride = size, stride

    def moments(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """The blocks' (N, D, 1) mean and (N, D, D) covariance."""
        origin = self._first_block(maps)
        shifted = self._columns(maps, origin)
        mean = shifted.mean((1, 3), keepdim=True)
        centred = shifted - mean
        covariance = as_float64(product(centred, centred.mT)).mean(1) / centred.shape[-1]
        return origin + as_float64(mean.squeeze(1)), covariance

    def project(self, maps: Tensor, mean: Tensor, weights: Tensor) -> Tensor:
        """Wᵀ(x − mean) for (N, D, m) weights, as (N, m·C, H', W') maps."""
        columns = self._columns(maps, mean)
        scores = product(moved(weights, columns).mT.unsqueeze(1), columns)
        return like(scores.transpose(1, 2).flatten(1, 2).unflatten(2, self.grid(maps)), maps)

    def correlate(self, maps: Tensor, mean: Tensor, grad: Tensor) -> tuple[Tensor, Tensor]:
        """Σ g as (N, m, 1) and Σ (x − mean) gᵀ as (N, D, m), for the scores' gradient g."""
        columns = self._columns(maps, mean)
        grad = _by_channel(grad, columns)
        total = as_float64(grad.sum(-1, keepdim=True)).sum(1)
        return total, as_float64(product(columns, grad.mT)).sum(1)

    def spread(
        self, maps: Tensor, mean: Tensor, grad: Tensor, weights: Tensor, mix: Tensor, offset: Tensor
    ) -> Tensor:
        """W g + mix (x − mean) + offset for each block, added into that block's place."""
        columns = self._columns(maps, mean)
        weights, mix, offset = (
            moved(part, columns).unsqueeze(1) for part in (weights, mix, offset)
        )
        blocks = product(weights, _by_channel(grad, columns)) + product(mix, columns) + offset
        batch, channels, height, width = maps.shape
        blocks = blocks.reshape(batch, channels * area(self.size), columns.shape[-1])
        joined = F.fold(blocks, (height, width), self.size, stride=self.stride)
        return like(joined, maps)

    def _first_block(self, maps: Tensor) -> Tensor:
        """An origin near the data, from which a constant column measures exactly zero."""
        height, width = pair(self.size)
        corner = maps.detach()[:, 0, :height, :width]
        return as_float64(corner).reshape(maps.shape[0], area(self.size), 1)

    def _columns(self, maps: Tensor, origin: Tensor) -> Tensor:
        """x − origin as (N, C, D, H'·W')."""
        maps = maps.to(working_dtype(maps))
        columns = split_blocks(maps, self.size, self.stride).flatten(2, 3).mT
        return columns - moved(origin, maps).unsqueeze(1)

    def grid(self, maps: Tensor) -> list[int]:
        return grid(maps.shape[2:], self.size, self.stride)


def working_dtype(maps: Tensor) -> torch.dtype:
    """float64 where it is cheap or asked for, and float32 on a GPU."""
    return torch.float64 if maps.is_cpu or maps.dtype == torch.float64 else torch.float32


def as_float64(tensor: Tensor) -> Tensor:
    """In float64, which Apple's GPUs lack."""
    return (tensor.cpu() if tensor.is_mps else tensor).double()


def moved(statistic: Tensor, to: Tensor) -> Tensor:
    """In the dtype of `to`, and then on its device. In one step, MPS can give zero gradients."""
    return statistic.to(to.dtype).to(to.device)


def product(left: Tensor, right: Tensor) -> Tensor:
    """A matrix product that autocast does not round."""
    if left.is_meta:
        return left @ right
    with torch.autocast(left.device.type, enabled=False):
        return left @ right


def _by_channel(scores: Tensor, columns: Tensor) -> Tensor:
    """(N, m·C, H', W') as (N, C, m, H'·W')."""
    batch, channels, _, count = columns.shape
    parts = scores.shape[1] // channels
    return scores.to(columns.dtype).reshape(batch, parts, channels, count).transpose(1, 2)
