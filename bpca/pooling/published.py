"""What the thesis's TensorFlow layer computes."""

import torch.nn.functional as F
from torch import Tensor

from bpca.pooling.blocks import BlockPool2d, is_channels_last, like, tile_blocks
from bpca.pooling.function import bpca_pool
from bpca.pooling.sizes import Size, Tiling, area


class PublishedBPCAPool2d(BlockPool2d):
    """BPCA on rows that run across channels, so that output channel c is unrelated to input c.

    A block is read in (row, column, channel) order and cut into C rows of k² values, whose scores
    become its C channels. The original needs C to be a multiple of k²; this takes any C.
    """

    def pool(self, maps: Tensor) -> Tensor:
        size = self.kernel_size
        if isinstance(size, tuple) or self.stride != size or maps.shape[1] % size**2:
            rows = published_rows(maps, size, self.stride)
            return like(_score_rows(rows, size).movedim(-1, 1), maps)
        # Each row is k² neighbouring channels of one pixel, which can be scored where they lie.
        below, beside = (side % size for side in maps.shape[2:])
        whole = F.pad(maps, (0, -beside, 0, -below)) if below or beside else maps
        rows = whole.unflatten(1, (-1, size**2))
        if is_channels_last(maps):
            scores = _score_rows(rows.permute(0, 3, 4, 1, 2), size).movedim(-1, 1)
        else:
            scores = _score_planes(rows, size)
        tiles = tile_blocks(scores, size, size)
        return like(tiles.permute(0, 4, 5, 1, 2, 3).flatten(1, 3), maps)


def published_rows(maps: Tensor, size: Size, stride: Size) -> Tensor:
    """The rows that the published layer fits, for (N, C, H, W) maps: (N, H', W', C, size²)."""
    batch, channels, height, width, _, _ = (tiles := tile_blocks(maps, size, stride)).shape
    return tiles.movedim(1, -1).reshape(batch, height, width, channels, area(size))


def _score_rows(rows: Tensor, size: Size) -> Tensor:
    """(N, H, W, R, size²) to (N, H, W, R). End to end, each row is a block one cell high."""
    strip, row = rows.flatten(2).unsqueeze(2), (1, area(size))
    return bpca_pool(strip, Tiling(row, row), 1).reshape(rows.shape[:-1])


def _score_planes(planes: Tensor, size: int) -> Tensor:
    """(N, R, size², H, W) to (N, R, H, W): a strip of blocks, with a channel for each pixel."""
    strip = planes.flatten(3).unflatten(2, (size, size)).flatten(1, 2).movedim(-1, 1)
    return bpca_pool(strip, Tiling(size, size), 1).squeeze(-1).mT.unflatten(-1, planes.shape[3:])
