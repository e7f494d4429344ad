"""BlurPool (Zhang, 2019)."""

import math

import torch.nn.functional as F
from torch import Tensor

from bpca.pooling.blocks import BlockPool2d, like
from bpca.pooling.sizes import pair


class BlurPool2d(BlockPool2d):
    """Blurs with a binomial filter, then subsamples, so that fine patterns do not alias.

    The filter covers the block and one cell on every side: (1, 3, 3, 1) each way for 2×2 blocks.
    The maps are mirrored at their edges.
    """

    def pool(self, maps: Tensor) -> Tensor:
        down, across = (maps.new_tensor(_binomial(side + 1)) for side in pair(self.kernel_size))
        channels = maps.shape[1]
        window = down.outer(across).repeat(channels, 1, 1, 1)
        padded = F.pad(maps, (1, 1, 1, 1), "reflect" if min(maps.shape[2:]) > 1 else "replicate")
        return like(F.conv2d(padded, window, stride=self.stride, groups=channels), maps)


def _binomial(order: int) -> list[float]:
    return [math.comb(order, i) / 2**order for i in range(order + 1)]
