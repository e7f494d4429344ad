"""Padding for any operator."""

import torch.nn.functional as F
from torch import Tensor, nn

from bpca.pooling.blocks import as_batch, check_maps, like
from bpca.pooling.sizes import Margins, Size, pair


def pad_maps(maps: Tensor, margins: Margins, mode: str = "replicate") -> Tensor:
    """Repeat the edge cells, which adds no value that the maps lack, as zeros or −∞ would."""
    if not any(margins):
        return maps
    check_maps(batch := as_batch(maps), 1)
    padded = like(F.pad(batch, margins, mode), batch)
    return padded if maps.dim() == 4 else padded.squeeze(0)


def fold_margins(grad: Tensor, margins: Margins) -> Tensor:
    """Carry the gradient of `pad_maps` back to the maps, in place. The result is a view."""
    for dim, (before, after) in ((3, margins[:2]), (2, margins[2:])):
        side = grad.shape[dim] - before - after
        inner = grad.narrow(dim, before, side)
        for edge, start, count in ((0, 0, before), (side - 1, before + side, after)):
            for outer in range(start, start + count):
                inner.select(dim, edge).add_(grad.select(dim, outer))
        grad = inner
    return grad


class EdgePadded(nn.Module):
    """A layer that takes no padding of its own, on padded maps."""

    def __init__(self, pool: nn.Module, padding: Size, mode: str = "replicate") -> None:
        super().__init__()
        self.pool, self.padding, self.mode = pool, padding, mode

    def forward(self, maps: Tensor) -> Tensor:
        down, across = pair(self.padding)
        return self.pool(pad_maps(maps, (across, across, down, down), self.mode))

    def extra_repr(self) -> str:
        return f"padding={self.padding}, mode={self.mode}"
