"""Avg-TopK pooling (Özdemir, 2023)."""

from torch import Tensor

from bpca.errors import BpcaError
from bpca.pooling.blocks import BlockPool2d, like, positive_int
from bpca.pooling.sizes import Size, area


class AvgTopKPool2d(BlockPool2d):
    """The mean of each block's `top` largest values: by default, the larger half of them."""

    def __init__(
        self, kernel_size: Size = 2, stride: Size | None = None, top: int | None = None
    ) -> None:
        super().__init__(kernel_size, stride)
        count = area(self.kernel_size)
        self.top = (count + 1) // 2 if top is None else positive_int("top", top)
        if self.top > count:
            raise BpcaError(f"A block holds {count} values: set top to {count} or less, not {top}.")

    def pool(self, maps: Tensor) -> Tensor:
        return like(self.positions(maps).topk(self.top, 0).values.mean(0), maps)
