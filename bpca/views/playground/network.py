"""The tiny network: convolutions if asked for, one pooling, and 16 hidden units."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.pooling import Pooling, create_pool, find_pooling
from bpca.views.playground.draws import OwnDraws

FILTERS, HIDDEN = 4, 16
NONE = "none"

_NO_POOLING = Pooling("No pooling", "Keeps every value.", "#555F6B", lambda *_: nn.Identity())


@dataclass(frozen=True)
class Design:
    """What all the networks of a race have in common."""

    window: int = 2
    convolutions: bool = False
    global_pooling: bool = False
    """Whether each pooled map is then reduced to its mean."""


def operator(name: str) -> Pooling:
    """A registered operator, or `NONE`."""
    return _NO_POOLING if name == NONE else find_pooling(name)


def _pooling_layer(name: str, design: Design, seed: int) -> nn.Module:
    if name == NONE:
        return nn.Identity()
    channels = FILTERS if design.convolutions else 1
    return create_pool(name, design.window, channels=channels, seed=seed)


class Network(nn.Module):
    """`pooled` makes maps of (N, 1, H, W) pictures, and `decide` makes two scores of the maps.

    The starting weights depend on the seed alone. `sample` is a batch of training pictures.
    """

    def __init__(self, pooling: str, design: Design, seed: int, sample: Tensor) -> None:
        super().__init__()
        self.design = design
        generator = torch.Generator().manual_seed(seed)

        def weights(*shape: int) -> nn.Parameter:
            values = torch.rand(shape, generator=generator) * 2 - 1
            return nn.Parameter(values / values[0].numel() ** 0.5)

        self.filters = weights(FILTERS, 1, 3, 3)
        self.filter_bias = nn.Parameter(torch.full((FILTERS,), 0.05))
        self.output, self.output_bias = weights(2, HIDDEN), nn.Parameter(torch.zeros(2))

        draws = OwnDraws(seed)
        self._draws: AbstractContextManager[object] = draws
        with draws:
            self.pool = _pooling_layer(pooling, design, seed)
        with torch.no_grad():
            maps, again = self.pooled(sample), self.pooled(sample)
        _check(maps, len(sample))
        if not draws.used:  # Watching for draws slows every call.
            self._draws = nullcontext()
        learns = design.convolutions or bool(self.pool.state_dict())
        self.is_fixed = not learns and torch.equal(maps, again)
        """Whether a picture's pooled maps stay the same throughout training."""

        # One scale for all pictures, so that no operator wins by the size of its numbers.
        self.rescale = nn.BatchNorm2d(maps.shape[1], affine=False, momentum=1.0)
        width = self._features(maps).shape[1]
        self.rescale.momentum = 0.1  # The sample has set its starting statistics.
        self.hidden, self.hidden_bias = weights(HIDDEN, width), nn.Parameter(torch.zeros(HIDDEN))

    def pooled(self, pictures: Tensor) -> Tensor:
        if self.design.convolutions:
            wrapped = F.pad(pictures - 0.5, (1, 1, 1, 1), mode="circular")
            maps = F.conv2d(wrapped, self.filters, self.filter_bias).relu()
        else:
            maps = pictures
        with self._draws:
            return self.pool(maps.clone())  # A user's layer may write into its input.

    def _features(self, maps: Tensor) -> Tensor:
        maps = maps.float()
        if self.design.global_pooling:
            maps = maps.mean((2, 3), keepdim=True)
        return self.rescale(maps).flatten(1)

    def decide(self, maps: Tensor) -> Tensor:
        hidden = F.linear(self._features(maps), self.hidden, self.hidden_bias).relu()
        return F.linear(hidden, self.output, self.output_bias)


def _check(maps: object, count: int) -> None:
    if not isinstance(maps, Tensor) or maps.dim() != 4 or len(maps) != count or not maps.numel():
        found = f"shape {tuple(maps.shape)}" if isinstance(maps, Tensor) else type(maps).__name__
        raise BpcaError(f"It returned {found}, where maps of shape (N, C, H, W) are needed.")
