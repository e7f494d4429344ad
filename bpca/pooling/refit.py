"""Fitting a convolution by least squares, so that changed inputs give its old outputs."""

from typing import TypeGuard

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_MOST_INPUTS = 2304
"""A 3×3 filter on 256 channels. Larger ones cost seconds each, and few pictures cannot fix them."""
_CELLS = 1024
"""About how many of a picture's positions are used."""
_LEAST_RIDGE = 1e-4
_MOST_GAIN = 2.0


def can_refit(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    """Whether it is a plain convolution of moderate size, with weights of its own."""
    return (
        isinstance(layer, nn.Conv2d)
        and type(layer).forward is nn.Conv2d.forward
        and "forward" not in vars(layer)
        and "weight" in layer._parameters
        and layer.weight.shape[1:].numel() <= _MOST_INPUTS
    )


def sampled(maps: Tensor) -> Tensor:
    """A float32 copy of (N, C, …) maps at evenly spaced positions, as (N, C, positions)."""
    cells = maps.flatten(2)
    step = cells.shape[2] // _CELLS | 1  # An even step would keep meeting the same columns.
    return cells[:, :, ::step].to(torch.float32, copy=True)


class LeastSquares:
    """Sums over a convolution's patches and wanted outputs, of one size for any picture count."""

    def __init__(self, conv: nn.Conv2d) -> None:
        self.conv, self.rows = conv, 0
        self.sums: list[Tensor] = []

    def add(self, maps: Tensor, wanted: Tensor) -> None:
        """Take in a batch of inputs, and the `sampled` outputs that they should give."""
        conv = self.conv
        mode = "constant" if conv.padding_mode == "zeros" else conv.padding_mode
        for picture, outputs in zip(maps, wanted, strict=True):
            padded = F.pad(picture[None].float(), conv._reversed_padding_repeated_twice, mode)
            patches = sampled(F.unfold(padded, conv.kernel_size, conv.dilation, 0, conv.stride))[0]
            x, y = (rows.unflatten(0, (conv.groups, -1)) for rows in (patches, outputs))
            sums = [x.sum(2, True), y.sum(2, True), x @ x.mT, y @ x.mT, y.square().sum(2, True)]
            self.sums = self.sums or [torch.zeros(s.shape, dtype=torch.float64) for s in sums]
            for total, part in zip(self.sums, sums, strict=True):
                total += part.cpu()
            self.rows += x.shape[2]

    def solve(self) -> tuple[Tensor, Tensor]:
        """The new weight and bias.

        A ridge draws the weight towards the old one, more so the fewer rows there are. Least
        squares narrows each output, so its spread is then restored.
        """
        mean_x, mean_y, xx, yx, yy = (total / self.rows for total in self.sums)
        xx, yx, yy = xx - mean_x @ mean_x.mT, yx - mean_y @ mean_x.mT, yy - mean_y.square()
        old, inputs = self.conv.weight, xx.shape[1]
        weight = old.detach().cpu().double().reshape(yx.shape)
        # The second term outweighs the rounding in the variances of inputs that never change.
        typical = xx.diagonal(dim1=1, dim2=2).mean() + 1e-2 * mean_x.square().mean() + 1e-20
        ridge = typical * max(inputs / self.rows, _LEAST_RIDGE) * torch.eye(inputs)
        weight = weight + torch.linalg.solve(xx + ridge, yx - weight @ xx, left=False)
        variance = ((weight @ xx) * weight).sum(2, True)
        varies = (variance > 0) & (yy > 1e-4 * mean_y.square())
        weight *= torch.where(varies, yy / variance, 1).sqrt().clamp(max=_MOST_GAIN)
        bias = (mean_y - weight @ mean_x).flatten()
        return torch.empty_like(old).copy_(weight.reshape(old.shape)), bias.to(old)
