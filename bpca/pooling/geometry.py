"""Wrappers that give a new pooling layer the padding, and the habits, of the one it replaces."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bpca.errors import BpcaError

Sizes = int | tuple[int, ...]

_NEVER_THE_MAXIMUM = -1e4
"""Padding this low, usually −∞, is there only to be ignored by max pooling."""
_MAX_POOLS = (F.max_pool2d, torch.max_pool2d)
_PADS = (F.pad, torch._C._nn.pad)  # torch.compile shows only the second.


def pair(value: Sizes) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[-1])


def _padded(maps: Tensor, size: int, step: int, padding: Sizes, ceil_mode: bool) -> Tensor:
    margins: list[int] = []
    for side, before in zip(maps.shape[-2:], pair(padding), strict=True):
        span = side + 2 * before - size
        extra = -span % step if ceil_mode else 0
        starts_inside = span + extra < side + before
        margins = [before, before + (extra if starts_inside else 0), *margins]
    return F.pad(maps, margins, "replicate") if any(margins) else maps


class Padded(nn.Module):
    """A pooling layer with the output size of a max pooling that pads, or that rounds sizes up.

    It repeats the edge cells, which leaves every window's maximum as it was.
    """

    def __init__(self, pool: nn.Module, original: nn.MaxPool2d) -> None:
        super().__init__()
        self.pool, self.padding, self.ceil_mode = pool, pair(original.padding), original.ceil_mode
        self.size, self.step = pair(original.kernel_size)[0], pair(original.stride)[0]

    def forward(self, maps: Tensor) -> Tensor:
        return self.pool(_padded(maps, self.size, self.step, self.padding, self.ceil_mode))


class Redirected(nn.Module):
    """A max pooling with code of its own, which still runs, but whose maximum `pool` replaces."""

    def __init__(self, pool: nn.Module, original: nn.MaxPool2d) -> None:
        super().__init__()
        self.pool, self.original = pool, original

    def forward(self, maps: Tensor) -> Tensor:
        with _Redirection(self.pool, self.original) as redirection:
            pooled = self.original(maps)
        if not redirection.happened:
            raise _unswappable(self.original, "never calls max_pool2d")
        return pooled


class _Redirection(TorchFunctionMode):
    def __init__(self, pool: nn.Module, original: nn.MaxPool2d) -> None:
        super().__init__()
        self.pool, self.original, self.happened = pool, original, False

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        redirected = self._pool if func in _MAX_POOLS else _pad if func in _PADS else func
        return redirected(*args, **(kwargs or {}))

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
        return self.pool(_padded(input, size[0], step[0], padding, ceil_mode))


def _pad(input: Tensor, pad: list[int], mode: str = "constant", value: float | None = 0) -> Tensor:
    if value is not None and value <= _NEVER_THE_MAXIMUM:
        return F.pad(input, [*pad, 0, 0][:4], "replicate")
    return F.pad(input, pad, mode, value)


def _unswappable(layer: nn.Module, cause: str) -> BpcaError:
    return BpcaError(
        f"{type(layer).__name__} {cause}, so it cannot be swapped. "
        "Build it from a plain nn.MaxPool2d and separate layers."
    )
