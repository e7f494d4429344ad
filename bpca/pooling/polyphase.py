"""Adaptive polyphase sampling (Chaman and Dokmanić, 2021)."""

import torch
from torch import Tensor, nn

from bpca.pooling.blocks import BlockPool2d, like, tile_blocks
from bpca.pooling.padding import EdgePadded
from bpca.pooling.passes.plain import working_dtype
from bpca.pooling.sizes import Size, pair


class PolyphasePool2d(BlockPool2d):
    """Subsamples each picture on the grid whose values, over all channels, have the largest norm.

    A shift of the picture moves the choice with it, so the same values are kept.
    """

    def pool(self, maps: Tensor) -> Tensor:
        down, across = pair(self.stride)
        tiles = tile_blocks(maps, self.kernel_size, self.stride)
        grids = tiles[..., :down, :across].permute(0, 4, 5, 1, 2, 3).flatten(1, 2)
        norms = torch.linalg.vector_norm(grids.detach().flatten(2).to(working_dtype(maps)), dim=2)
        pictures = torch.arange(maps.shape[0], device=maps.device)
        return like(grids[pictures, norms.argmax(1)], maps)


def polyphase(kernel_size: Size, stride: Size, padding: Size) -> nn.Module:
    """Padding wraps around, as in the paper: a repeated edge would not move with the picture."""
    pool = PolyphasePool2d(kernel_size, stride)
    return EdgePadded(pool, padding, "circular") if padding else pool
