"""Mixed max-average pooling (Lee, Gallagher and Tu, 2016)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.pooling.blocks import BlockPool2d, like
from bpca.pooling.sizes import Size


class MixedPool2d(BlockPool2d):
    """a·max + (1 − a)·mean, with one share a that the layer learns. It starts at a half."""

    def __init__(self, kernel_size: Size = 2, stride: Size | None = None) -> None:
        super().__init__(kernel_size, stride)
        self.logit = nn.Parameter(torch.zeros(()))

    def pool(self, maps: Tensor) -> Tensor:
        largest = F.max_pool2d(maps, self.kernel_size, self.stride)
        mean = F.avg_pool2d(maps, self.kernel_size, self.stride)
        return like(mean + self.logit.sigmoid() * (largest - mean), maps)
