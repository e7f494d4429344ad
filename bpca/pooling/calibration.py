"""Pooling layers whose channels have the mean and spread that the replaced layer gave them."""

from collections.abc import Iterable
from threading import get_ident
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bpca.errors import BpcaError


class Moments(NamedTuple):
    """Each channel's variance and mean, over `cells` values."""

    variance: Tensor
    mean: Tensor
    cells: int

    @classmethod
    def of(cls, maps: Tensor) -> "Moments":
        values = maps.to(torch.promote_types(maps.dtype, torch.float32)).movedim(-3, 0).flatten(1)
        variance, mean = torch.var_mean(values, 1, correction=0)
        return cls(variance, mean, values.shape[1])

    def joined(self, other: "Moments | None") -> "Moments":
        """The moments of both sets of values together."""
        if other is None:
            return self
        cells = self.cells + other.cells
        share, gap = self.cells / cells, self.mean - other.mean
        variance = other.variance.lerp(self.variance, share) + share * (1 - share) * gap.square()
        return Moments(variance, other.mean + share * gap, cells)


class Calibrated(nn.Module):
    """A pooling layer, then a fixed scale and offset for each channel.

    `scale` and `offset` are (channels,) buffers, so a state dict holds them. They start at 1 and 0.
    """

    scale: Tensor
    offset: Tensor

    def __init__(self, pool: nn.Module, channels: int) -> None:
        super().__init__()
        self.pool = pool
        self.register_buffer("scale", torch.ones(channels))
        self.register_buffer("offset", torch.zeros(channels))

    def forward(self, maps: Tensor) -> Tensor:
        pooled = self.pool(maps)
        if pooled.shape[-3] != len(self.scale):
            raise BpcaError(
                f"This layer was calibrated for {len(self.scale)} channels, not "
                f"{pooled.shape[-3]}: calibrate it on input like this."
            )
        scale, offset = (part.to(pooled.dtype).view(-1, 1, 1) for part in (self.scale, self.offset))
        return pooled * scale + offset

    def match(self, found: Moments, wanted: Moments) -> None:
        """Turn the moments that were `found` in the pooled maps into the `wanted` ones."""
        varies = found.variance > 1e-10 * (found.variance.mean() + found.mean.square())
        # A channel that is silent on these pictures may speak on others: it gets the typical scale.
        typical = wanted.variance.sum() / found.variance.sum() if varies.any() else 1.0
        self.scale = torch.where(varies, wanted.variance / found.variance, typical).sqrt()
        self.offset = wanted.mean - found.mean * self.scale


class CalibratedByShape(nn.ModuleDict):
    """For a layer that its model calls at several depths: one calibration for each input shape."""

    def forward(self, maps: Tensor) -> Tensor:
        key = shape_key(maps)
        alike = [known for known in self if known.partition("x")[0] == key.partition("x")[0]]
        if len(alike) != 1 and key not in self:
            raise BpcaError(
                f"The model calls one pooling layer at several depths, calibrated for maps of "
                f"{', '.join(self)}, not {key}. Calibrate at this picture size, or give each depth "
                "an nn.MaxPool2d of its own."
            )
        return self[alike[0] if len(alike) == 1 else key](maps)


class CalibratedByCall(nn.ModuleList):
    """For a layer that its block calls several times at one size: one calibration for each call.

    Each thread counts its own calls. The block restarts the count, which an error may have cut off.
    """

    def __init__(self, layers: Iterable[nn.Module], block: nn.Module) -> None:
        super().__init__(layers)
        self._turns: dict[int, int] = {}
        block.register_forward_pre_hook(self.restart)

    def restart(self, *_: object) -> None:
        self._turns.pop(get_ident(), None)

    def forward(self, maps: Tensor) -> Tensor:
        turn = self._turns.pop(get_ident(), 0)
        if turn + 1 < len(self):
            self._turns[get_ident()] = turn + 1
        return self[turn](maps)


def block_around(parent: nn.Module, model: nn.Module) -> nn.Module:
    """The innermost module around a layer that has weights and can be called, or else the model."""
    blocks = [
        block
        for block in model.modules()
        if parent in block.modules()
        and type(block).forward is not nn.Module.forward
        and next(block.parameters(), None) is not None
    ]
    return blocks[-1] if blocks else model


def shape_key(maps: Tensor) -> str:
    return "x".join(map(str, maps.shape[-3:]))
