"""Wrappers that give a new pooling layer the padding, and the habits, of the one it replaces."""

import copy
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bpca.errors import BpcaError
from bpca.pooling.bpca import BPCAPool2d
from bpca.pooling.padding import pad_maps
from bpca.pooling.sizes import margins, pair

Sizes = int | tuple[int, ...]
Pool = nn.MaxPool2d | nn.AvgPool2d

_NEVER_THE_MAXIMUM = -1e4
"""Padding this low, usually −∞, is there only to be ignored by max pooling."""
_MAX_POOLS = (F.max_pool2d, torch.max_pool2d)
_PADS = (F.pad, torch._C._nn.pad)  # torch.compile shows only the second.


def _padded(
    pool: nn.Module, maps: Tensor, size: Sizes, step: Sizes, padding: Sizes, ceil_mode: bool
) -> Tensor:
    around = margins(maps.shape[-2:], pair(size), pair(step), pair(padding), ceil_mode)
    if type(pool) is BPCAPool2d and not (pool.padding or pool.ceil_mode):
        return pool(maps, around)  # It repeats the edge cells without copying the maps.
    return pool(pad_maps(maps, around))


class Padded(nn.Module):
    """A pooling layer with the output size of one that pads, or that rounds sizes up.

    It repeats the edge cells, which leaves every window's maximum as it was.
    """

    def __init__(self, pool: nn.Module, original: Pool) -> None:
        super().__init__()
        self.pool, self.padding, self.ceil_mode = pool, pair(original.padding), original.ceil_mode
        self.size, self.step = pair(original.kernel_size), pair(original.stride)

    def forward(self, maps: Tensor) -> Tensor:
        return _padded(self.pool, maps, self.size, self.step, self.padding, self.ceil_mode)


class Unstrided(nn.Module):
    """A strided convolution, run at stride 1. `pool` then reduces each stride's worth of cells."""

    def __init__(self, pool: nn.Module, original: nn.Conv2d) -> None:
        super().__init__()
        self.conv, self.pool, self.step = copy.copy(original), pool, pair(original.stride)
        self.conv.stride = (1, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return _padded(self.pool, self.conv(maps), self.step, self.step, 0, ceil_mode=True)


class ByChannels(nn.ModuleDict):
    """For a layer that its model calls on maps of several widths: an operator for each width."""

    def forward(self, maps: Tensor) -> Tensor:
        channels = f"c{maps.shape[-3]}"
        if channels not in self:
            raise BpcaError(
                f"This layer was not made for {maps.shape[-3]} channels: swap with an example "
                "like this input."
            )
        return self[channels](maps)


class Redirected(nn.Module):
    """A pooling layer with code of its own, which still runs, but whose pooling `pool` does."""

    def __init__(self, pool: nn.Module, original: Pool) -> None:
        super().__init__()
        self.pool, self.original = pool, original

    def forward(self, maps: Tensor) -> Tensor:
        with _Redirection(self.pool, self.original) as redirection:
            pooled = self.original(maps)
        if not redirection.happened:
            raise _unswappable(self.original, f"never calls {redirection.replaced[0].__name__}")
        return pooled


class _Redirection(TorchFunctionMode):
    def __init__(self, pool: nn.Module, original: Pool) -> None:
        super().__init__()
        self.pool, self.original, self.happened = pool, original, False
        self.replaced = _MAX_POOLS if isinstance(original, nn.MaxPool2d) else (F.avg_pool2d,)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func in self.replaced:
            func = self._pool if func in _MAX_POOLS else self._average
        return (_pad if func in _PADS else func)(*args, **(kwargs or {}))

    def _average(
        self,
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        *_: object,
        **__: object,
    ) -> Tensor:
        return self._pool(input, kernel_size, stride, padding, ceil_mode=ceil_mode)

    def _pool(
        self,
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tensor:
        size, step = pair(self.original.kernel_size), pair(self.original.stride)
        if (pair(kernel_size), pair(stride or kernel_size), pair(dilation)) != (size, step, (1, 1)):
            raise _unswappable(self.original, "pools with a size or stride other than its own")
        self.happened = True
        return _padded(self.pool, input, size, step, padding, ceil_mode)


def _pad(input: Tensor, pad: list[int], mode: str = "constant", value: float | None = 0) -> Tensor:
    if value is not None and value <= _NEVER_THE_MAXIMUM:
        return F.pad(input, [*pad, 0, 0][:4], "replicate")
    return F.pad(input, pad, mode, value)


def _unswappable(layer: nn.Module, cause: str) -> BpcaError:
    return BpcaError(
        f"{type(layer).__name__} {cause}, so it cannot be swapped. "
        "Build it from a plain nn.MaxPool2d or nn.AvgPool2d and separate layers."
    )
