"""Why networks pool at all: what each block of the U-Net sees and costs, with and without."""

from typing import NamedTuple

import torch
from torch import nn

from bpca.models.unet import UNet

SIZE = 128


class Reach(NamedTuple):
    """A block's convolutions, on a picture of `SIZE` pixels."""

    side: int
    """Of the maps that they make."""
    field: int
    """The side, in the picture's pixels, of what one cell of those maps depends on."""
    multiplications: int


def reaches(*, pooling: bool) -> list[Reach]:
    """Each block on the U-Net's way down, with 2×2 pooling between them or with nothing."""
    with torch.device("meta"):
        network = UNet("max")
    found, field, step = [], 1, 1
    for block in (*network.blocks, network.bottleneck):
        filters = [layer for layer in block.modules() if isinstance(layer, nn.Conv2d)]
        side = SIZE // step
        field += step * sum(layer.kernel_size[0] - 1 for layer in filters)
        found.append(Reach(side, field, side**2 * sum(layer.weight.numel() for layer in filters)))
        if pooling:
            field, step = field + step, 2 * step
    return found
