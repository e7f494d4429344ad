"""Giving a pooling layer's channels the mean and spread that max pooling would give them."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from threading import get_ident

import torch
from torch import Tensor, nn

from bpca.errors import BpcaError

_ONE_CALIBRATION = (
    "The model runs one block with weights several times, on unlike maps of one size. Its pooling "
    "is calibrated for the first run: give each run a block of its own."
)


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

    def match(self, maps: Tensor, wanted_variance: Tensor, wanted_mean: Tensor) -> None:
        """Give each output channel this variance and mean on `maps`."""
        variance, mean = _moments(self.pool(maps))
        varies = variance > 1e-10 * (variance.mean() + mean.square())
        # A channel that is silent on this batch may speak on another: it gets the typical scale.
        typical = wanted_variance.sum() / variance.sum() if varies.any() else 1.0
        self.scale = torch.where(varies, wanted_variance / variance, typical).sqrt()
        self.offset = wanted_mean - mean * self.scale


def _moments(maps: Tensor) -> tuple[Tensor, Tensor]:
    values = maps.to(torch.promote_types(maps.dtype, torch.float32)).movedim(-3, 0).flatten(1)
    return torch.var_mean(values, 1, correction=0)


class CalibratedByShape(nn.ModuleDict):
    """For a layer that its model calls at several depths: one calibration for each input shape."""

    def forward(self, maps: Tensor) -> Tensor:
        key = _shape_key(maps)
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

    def __init__(self, layers: Iterable[nn.Module]) -> None:
        super().__init__(layers)
        self._turns: dict[int, int] = {}

    def restart(self, *_: object) -> None:
        self._turns.pop(get_ident(), None)

    def forward(self, maps: Tensor) -> Tensor:
        turn = self._turns.pop(get_ident(), 0)
        if turn + 1 < len(self):
            self._turns[get_ident()] = turn + 1
        return self[turn](maps)


class Calibrating(nn.Module):
    """Stands in a model for two runs: it measures `original`, then calibrates `pool` to match.

    Aiming at the untouched model's statistics lets each layer also undo the drift before it.
    Calls are counted within one call of `block`. A block that runs again, as on a second view of
    a picture, stays one function: it keeps its calibration as it keeps its weights.
    """

    def __init__(self, pool: nn.Module, original: nn.Module, block: nn.Module) -> None:
        super().__init__()
        self.pool, self.original = pool, original
        self.measuring = True
        self.turns: Counter[str] = Counter()
        self.wanted: dict[tuple[str, int], tuple[Tensor, Tensor]] = {}
        self.found: dict[str, list[Calibrated]] = defaultdict(list)
        self.before_block = block.register_forward_pre_hook
        self.counting = self.before_block(lambda *_: self.turns.clear())

    def forward(self, maps: Tensor) -> Tensor:
        shape = _shape_key(maps)
        turn = self.turns[shape]
        self.turns[shape] += 1
        if self.measuring or (shape, turn) not in self.wanted:
            pooled = self.original(maps)
            moments = _moments(pooled)
            if _strays(moments, self.wanted.setdefault((shape, turn), moments)):
                warnings.warn(_ONE_CALIBRATION, stacklevel=1)
            if self.measuring:
                return pooled
        layers = self.found[shape]
        if turn == len(layers):
            layers.append(Calibrated(self.pool, maps.shape[-3]))
            layers[turn].match(maps, *self.wanted[shape, turn])
        return layers[turn](maps)

    def result(self) -> nn.Module:
        """The layer to keep. One that the runs never reached is left uncalibrated."""
        self.counting.remove()
        by_shape = {shape: self._joined(layers) for shape, layers in self.found.items()}
        if len(by_shape) > 1:
            return CalibratedByShape(by_shape)
        return next(iter(by_shape.values()), self.pool)

    def _joined(self, layers: list[Calibrated]) -> nn.Module:
        if len(layers) == 1:
            return layers[0]
        by_call = CalibratedByCall(layers)
        self.before_block(by_call.restart)
        return by_call


def _strays(moments: tuple[Tensor, Tensor], first: tuple[Tensor, Tensor]) -> bool:
    """Whether the channels' means lie further from the first ones than their own spread."""
    return moments is not first and bool((moments[1] - first[1]).square().sum() > first[0].sum())


def _shape_key(maps: Tensor) -> str:
    return "x".join(map(str, maps.shape[-3:]))
