"""Lp pooling (Gulcehre, Cho, Pascanu and Bengio, 2014)."""

import math

import torch
from torch import Tensor

from bpca.errors import BpcaError
from bpca.pooling.blocks import BlockPool2d, like
from bpca.pooling.sizes import Size


class LpPool2d(BlockPool2d):
    """(mean of |x|ᵖ)^(1/p): the mean magnitude at p = 1, and nearer the largest as p grows."""

    def __init__(self, kernel_size: Size = 2, stride: Size | None = None, p: float = 2) -> None:
        super().__init__(kernel_size, stride)
        if not 1 <= p < math.inf:
            raise BpcaError(f"p must be a finite number, 1 or more, not {p}.")
        self.p = p

    def pool(self, maps: Tensor) -> Tensor:
        sizes = self.positions(maps).abs()
        largest = sizes.detach().amax(0)
        # Powers of shares of the largest value cannot overflow, and an empty block has no 0^(1/p).
        empty = (largest < torch.finfo(sizes.dtype).tiny).to(sizes.dtype)
        shares = torch.addcdiv(empty, sizes, largest + empty)
        return like(shares.pow(self.p).mean(0).pow(1 / self.p) * largest, maps)
