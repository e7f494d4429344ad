"""The passes in torch's own operations: any window, any device, and never a wait for the host.

A block is a vector x of D cells. The subtraction that centres the blocks also lays them out as
columns, once each way, and every pass is one matrix product with those.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from bpca.pooling.blocks import is_channels_last, like, tile_blocks
from bpca.pooling.padding import fold_margins, pad_maps
from bpca.pooling.sizes import Tiling, area, pair
from bpca.pooling.tracing import is_eager, is_in_memory

FEW_VALUES = 1024
"""Smaller maps cost nothing in float64, and are not worth compiling a large formula for."""
_SAMPLED = 8  # The mean of an eighth of the blocks is within three deviations of the mean of all.
_LEAST_SQUARE = 1e-30  # Below this, float32 starts to lose a square's digits.


class PlainPasses:
    """What BPCA reads from (N, C, H, W) maps and writes back. Statistics are in float64.

    Autograd can follow `moments` and `project`. Float32 sums run over one part of an image: a
    channel, or with channels last a row.
    """

    def __init__(self, maps: Tensor, tiling: Tiling, components: int) -> None:
        self.maps, self.tiling, self.components = maps, tiling, components
        self.direct = is_eager(maps) and not torch.is_grad_enabled()
        single = torch.promote_types(maps.dtype, torch.float32)
        self.dtype = single if self.direct and maps.numel() >= FEW_VALUES else working_dtype(maps)
        # From (N, C, H', W', height, width) to (N, part, height, width, the two axes of a part).
        self.order = (0, 2, 4, 5, 3, 1) if is_channels_last(maps) else (0, 1, 4, 5, 2, 3)
        self.columns: Tensor | None = None

    def solve(
        self, algebra: Callable[..., Sequence[Tensor]], *matrices: Tensor, **options: int
    ) -> Sequence[Tensor]:
        """What a function of `basis` gives for some (N, rows, columns) matrices."""
        return algebra(*matrices, **options)

    def moments(self) -> tuple[Tensor, Tensor]:
        """An (N, D, 1) origin, and for y = x − origin the mean of yᵀ above the mean of y yᵀ."""
        columns = self.columns = self._centre(None, 0)
        sums = torch.cat([columns.sum(-1).unsqueeze(2), product(columns, columns.mT)], 2)
        moments = _mean(sums, columns)
        if self.dtype != torch.float64 and is_in_memory(self.maps):  # where looking costs no wait
            squares = moments[:, 1:].diagonal(0, 1, 2)
            if not _LEAST_SQUARE < squares.min() <= squares.max() < torch.inf:
                self.dtype = torch.float64
                return self.moments()
        return self.origin, moments

    def project(self, mean: Tensor, weights: Tensor) -> Tensor:
        """After `moments`, weightsᵀ(x − mean) as (N, m·C, H', W') maps."""
        assert self.columns is not None
        scores = product(self._each_part(weights.mT), self.columns)
        scores += self._each_part(weights.mT @ (self.origin - mean))
        return self._pooled(scores.unflatten(-1, self.shape[4:]))

    def correlate(self, mean: Tensor, grad: Tensor) -> Tensor:
        """For the scores' gradient g, the mean of gᵀ above the mean of (x − mean) gᵀ."""
        columns, cells = self._with_gradient(mean, grad), mean.shape[1]
        sums = product(columns[:, :, cells + 1 :], columns[:, :, : cells + 1].mT)
        means = _mean(sums, columns).mT
        total = means[:, cells:]
        return torch.cat([total, means[:, :cells].addcmul(self.origin - mean, total)], 1)

    def spread(self, mean: Tensor, grad: Tensor, scale: Tensor, *gradient: Tensor) -> Tensor:
        """The `basis.Gradient` of each block, added into that block's place."""
        columns, self.columns = self._with_gradient(mean, grad), None
        own, left, right, start = gradient
        mix = left @ right.mT
        mix.diagonal(0, 1, 2).add_(own.squeeze(-1))
        offset = torch.baddbmm(left @ start, mix, self.origin - mean)
        matrix = torch.cat([mix, offset, left[..., : self.components]], -1)
        blocks = product(self._each_part(matrix), columns).view(self.shape)
        del columns
        return self._join(blocks, self._each_cell(scale))

    def _centre(self, near: Tensor | None, spare: int) -> Tensor:
        """x − origin as (N, parts, D + spare, blocks), for an origin near the mean or `near`."""
        tiles = self._tiles(pad_maps(self.maps, self.tiling.margins))
        if near is None:
            sample = tiles.detach()[:, ::_SAMPLED].mean((1, 4, 5), dtype=self.dtype)
            near = sample.flatten(1).unsqueeze(-1)
        origin = self._each_cell(near)
        self.shape, self.origin = tiles.shape, as_float64(origin).reshape(near.shape)
        if not self.direct and not spare:
            return (tiles - origin).contiguous().flatten(4).flatten(2, 3)
        cells = area(self.tiling.size)
        columns = origin.new_empty(*self.shape[:2], cells + spare, self.shape[4] * self.shape[5])
        for place in range(self.shape[3]):
            target = columns[:, :, :cells].view(self.shape)[:, :, :, place]
            torch.sub(tiles[:, :, :, place], origin[:, :, :, place], out=target)
        return columns

    def _with_gradient(self, mean: Tensor, grad: Tensor) -> Tensor:
        """Each block as a column of x − origin, then 1, then g. Made once."""
        if self.columns is None:
            self.columns = self._centre(mean, 1 + self.components)
            rows = self.columns[:, :, mean.shape[1] :].unflatten(-1, self.shape[4:])
            rows[:, :, 0].fill_(1)
            rows[:, :, 1:].copy_(self._unpooled(grad))
        return self.columns

    def _join(self, blocks: Tensor, scale: Tensor) -> Tensor:
        """Scale blocks that are laid out as the tiles are, and add them up into maps."""
        (size, stride, margins), maps = self.tiling, self.maps
        layout = torch.channels_last if is_channels_last(maps) else torch.contiguous_format
        shape = (*maps.shape[:2], *self.tiling.padded(maps.shape[2:]))
        joined = torch.empty(shape, dtype=self.dtype, device=maps.device, memory_format=layout)
        tiles, (height, width), (down, across) = self._tiles(joined), pair(size), pair(stride)
        if size != stride:
            joined.zero_()
        else:
            for dim, step in ((2, down), (3, across)):
                if extra := shape[dim] % step:
                    joined.narrow(dim, -extra, extra).zero_()
        # Rows less than a stride apart never meet, so they can be added at once.
        for top in range(0, height, down):
            for place in range(width):
                cells = (slice(None), slice(None), slice(top, top + down), place)
                if size == stride:
                    torch.mul(blocks[cells], scale[cells], out=tiles[cells])
                else:
                    tiles[cells].addcmul_(blocks[cells], scale[cells])
        return like(fold_margins(joined, margins), maps)

    def _tiles(self, maps: Tensor) -> Tensor:
        return tile_blocks(maps, self.tiling.size, self.tiling.stride).permute(self.order)

    def _pooled(self, scores: Tensor) -> Tensor:
        """(N, parts, m, the two axes of a part) as (N, m·C, H', W') maps."""
        scores = scores.unsqueeze(3).permute([self.order.index(i) for i in (0, 4, 1, 2, 3, 5)])
        return like(scores.flatten(1, 2).squeeze(-1), self.maps)

    def _unpooled(self, grad: Tensor) -> Tensor:
        """The reverse of `_pooled`, as a view."""
        grad = grad.unflatten(1, (self.components, self.maps.shape[1])).movedim(1, -1)
        return grad.unsqueeze(-1).permute(self.order).squeeze(3)

    def _each_part(self, matrix: Tensor) -> Tensor:
        return matrix.to(self.dtype).to(self.maps.device).unsqueeze(1)

    def _each_cell(self, column: Tensor) -> Tensor:
        return self._each_part(column).unflatten(2, pair(self.tiling.size)).unsqueeze(-1)


def _mean(sums: Tensor, columns: Tensor) -> Tensor:
    return as_float64(sums).mean(1) / columns.shape[-1]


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
