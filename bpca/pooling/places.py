"""Finding every place where a network pools its maps, or shrinks them by a strided convolution."""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bpca.copies import light_copy
from bpca.pooling.blocks import BlockPool2d
from bpca.pooling.geometry import Sizes
from bpca.pooling.sizes import pair

KINDS = {"max": "max pooling", "avg": "average pooling", "conv": "strided convolution"}
OTHER = "other"
"""The kind of one of this package's further operators, in a network that was built with it."""
SWAPPED = "swapped_window"
"""The attribute in which a layer that was swapped in keeps the `Window` of the one it replaced."""


@dataclass(frozen=True)
class Window:
    """What a layer does and over which cells. Sizes are (height, width)."""

    kind: str
    kernel_size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int]

    @property
    def shrinks(self) -> bool:
        return self.stride != (1, 1)

    @property
    def label(self) -> str:
        """As in "3×3 max pooling, stride 2"."""
        down, across = self.stride
        what = "convolution" if self.kind == "conv" else KINDS.get(self.kind, "pooling")
        stride = down if down == across else f"{down}×{across}"
        return f"{self.kernel_size[0]}×{self.kernel_size[1]} {what}, stride {stride}"


@dataclass(frozen=True, eq=False)
class Place:
    """One call of a pooling or a strided convolution. A swap changes neither name nor window."""

    name: str
    """The layer's path, or its caller's and then the function's name. Repeats end in "#2", "#3"."""
    window: Window
    module: str
    """The path of the layer, or of the module that calls the function."""
    is_function: bool
    depth: int
    """How many convolutions ran before it."""
    shape_before: tuple[int, ...]
    shape_after: tuple[int, ...]
    before: Tensor | None = None
    after: Tensor | None = None


class Survey(NamedTuple):
    """One forward pass: its places in the order of their calls, and what the model returned."""

    places: list[Place]
    output: Any
    depth: int
    """How many convolutions ran in all."""


def find_places(
    model: nn.Module, inputs: Tensor, *, maps: bool = False, may_fail: bool = False
) -> Survey:
    """Run `model` once in evaluation mode. With `maps`, each place keeps its `before` and `after`.

    Pooling of stride 1 is listed too, with `window.shrinks` false. Global and adaptive pooling are
    not. The model is only read, so threads may share it. With `may_fail`, a pass that breaks
    off gives the places that it reached, and no output.
    """
    twin, finder = light_copy(model), _Finder(maps)
    for path, module in twin.named_modules():
        if not isinstance(module, torch.jit.ScriptModule):
            module.register_forward_pre_hook(
                partial(finder.enter, path), prepend=True, with_kwargs=True
            )
            module.register_forward_hook(finder.leave, always_call=True)
    output = None
    with suppress(Exception) if may_fail else nullcontext(), torch.no_grad(), finder:
        output = twin(inputs)
    return Survey(finder.places, output, finder.depth)


def window_of(layer: nn.Module) -> Window | None:
    """The window of a pooling layer or a strided convolution. Any other module has none."""
    if SWAPPED in vars(layer):
        return getattr(layer, SWAPPED)
    if isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
        kind = "max" if isinstance(layer, nn.MaxPool2d) else "avg"
        return _window(kind, layer.kernel_size, layer.stride, layer.padding)
    if isinstance(layer, nn.Conv2d) and pair(layer.stride) != (1, 1):
        return _window("conv", layer.kernel_size, layer.stride, layer.padding)
    if isinstance(layer, BlockPool2d):
        return _window(OTHER, layer.kernel_size, layer.stride, getattr(layer, "padding", 0))
    return None


def _window(kind: str, size: Sizes, stride: Sizes | None, padding: Sizes | str) -> Window:
    margin = (0, 0) if isinstance(padding, str) else pair(padding)
    return Window(kind, pair(size), pair(stride or size), margin)


def _pool_call(
    kind: str,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    *_: object,
    **__: object,
) -> tuple[Tensor, Window]:
    return input, _window(kind, kernel_size, stride, padding)


def _conv_call(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    *_: object,
    **__: object,
) -> tuple[Tensor, Window]:
    return input, _window("conv", tuple(weight.shape[2:]), stride, padding)


_CALLS: dict[Callable[..., Any], tuple[str, Callable[..., tuple[Tensor, Window]]]] = {
    F.max_pool2d: ("max_pool2d", partial(_pool_call, "max")),
    F.max_pool2d_with_indices: ("max_pool2d", partial(_pool_call, "max")),
    torch.max_pool2d: ("max_pool2d", partial(_pool_call, "max")),
    F.avg_pool2d: ("avg_pool2d", partial(_pool_call, "avg")),
    F.conv2d: ("conv2d", _conv_call),
}


def _is_global(window: Window, before: Tensor, after: Tensor, is_function: bool) -> bool:
    """Whether one window covers the map. A 2×2 pooling may just have met a small picture."""
    covers = window.kernel_size == before.shape[-2:] and after.shape[-2:] == (1, 1)
    is_usual = window.kernel_size == (2, 2) and not (is_function and window.kind == "avg")
    return covers and not is_usual


class _Call(NamedTuple):
    path: str
    window: Window | None
    before: Any


class _Finder(TorchFunctionMode):
    """Follows one pass. Whatever runs inside a layer that is a place belongs to that place."""

    def __init__(self, keeps_maps: bool) -> None:
        super().__init__()
        self.keeps_maps = keeps_maps
        self.places: list[Place] = []
        self.calls: list[_Call] = []
        self.names: Counter[str] = Counter()
        self.depth = 0

    @property
    def is_inside(self) -> bool:
        return any(call.window for call in self.calls)

    def enter(self, path: str, module: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        window = None if self.is_inside else window_of(module)
        before = self._kept([*args, *kwargs.values()][0]) if window else None
        self.calls.append(_Call(path, window, before))

    def leave(self, module: nn.Module, args: Any, output: Any) -> None:
        path, window, before = self.calls.pop()
        if window and output is not None:
            self._add(path, "", window, before, output)
            self.depth += window.kind == "conv"

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        output = func(*args, **(kwargs or {}))
        if func in _CALLS and self.calls and not self.is_inside:
            function, read = _CALLS[func]
            before, window = read(*args, **(kwargs or {}))
            if window.shrinks or window.kind != "conv":
                self._add(self.calls[-1].path, function, window, self._kept(before), output)
            self.depth += window.kind == "conv"
        return output

    def _kept(self, maps: Tensor) -> Tensor:
        return maps.clone() if self.keeps_maps else maps  # A later layer may work in place.

    def _add(self, path: str, function: str, window: Window, before: Tensor, output: Any) -> None:
        after = output[0] if isinstance(output, tuple) else output
        if _is_global(window, before, after, bool(function)):
            return
        name = ".".join(part for part in (path, function) if part)
        self.names[name] += 1
        if self.names[name] > 1:
            name += f"#{self.names[name]}"
        shapes = tuple(before.shape), tuple(after.shape)
        maps = (before, self._kept(after)) if self.keeps_maps else (None, None)
        self.places.append(Place(name, window, path, bool(function), self.depth, *shapes, *maps))
