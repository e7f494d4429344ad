"""Controls for BPCA: max and average pooling with its standardising, but without its PCA."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bpca.pooling.blocks import BlockPool2d, like


def standardise(pooled: Tensor) -> Tensor:
    """Give each picture's (C, H, W) values mean 0 and deviation 1. Flat maps become 0."""
    values = pooled.to(torch.promote_types(pooled.dtype, torch.float32))
    # Neither this offset nor this scale changes the result. They keep the squares in range.
    low = values.detach().amin(dim=(1, 2, 3), keepdim=True)
    span = values.detach().amax(dim=(1, 2, 3), keepdim=True) - low
    scale = torch.where(span > 1e-18, 1 / span, 0)
    return torch.group_norm((values - low) * scale, 1, eps=1e-12)


class StandardisedMaxPool2d(BlockPool2d):
    """The largest value of each window, standardised over the whole picture."""

    def pool(self, maps: Tensor) -> Tensor:
        return like(standardise(F.max_pool2d(maps, self.kernel_size, self.stride)), maps)


class StandardisedAvgPool2d(BlockPool2d):
    """The mean of each window, standardised over the whole picture."""

    def pool(self, maps: Tensor) -> Tensor:
        return like(standardise(F.avg_pool2d(maps, self.kernel_size, self.stride)), maps)
