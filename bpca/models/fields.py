"""Receptive fields, followed through any network's operations. They are exact, or there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from bpca.models.outputs import tensors_in

_CELL_BY_CELL = {
    *("batch_norm", "dropout", "dropout2d", "contiguous", "to", "float", "detach"),
    *("relu6", "prelu", "hardswish", "leaky_relu", "elu", "selu", "mish"),
}
"""Those that torch does not tag as pointwise."""
_POOL = ("input", "kernel_size", "stride", "padding")
_ARGUMENTS = {
    "conv2d": ("input", "weight", "bias", "stride", "padding", "dilation"),
    "max_pool2d": (*_POOL, "dilation"),
    "max_pool2d_with_indices": (*_POOL, "dilation"),
    "avg_pool2d": _POOL,
    "pad": ("input", "pad", "mode"),
    "layer_norm": ("input", "normalized_shape"),
    "batch_norm": ("input", "running_mean"),
}


class Field(NamedTuple):
    """In picture sides: cell i sees `width` around the centre (i + ½) × `step` + `offset`."""

    width: float
    offset: float
    step: float


@dataclass(frozen=True, eq=False)
class _Reach:
    """Cell i sees the pixels from i × `jump` + `first` to i × `jump` + `last`, down and across."""

    jump: np.ndarray
    first: np.ndarray
    last: np.ndarray
    axes: tuple[int, ...] = (2, 3)


@cache
def _is_cell_by_cell(name: str) -> bool:
    packet = getattr(torch.ops.aten, name, None)
    overloads = [getattr(packet, each) for each in packet.overloads()] if packet else []
    return name in _CELL_BY_CELL or any(torch.Tag.pointwise in each.tags for each in overloads)


def _windowed(reach: _Reach, given: dict[str, Any]) -> _Reach:
    is_convolution = "weight" in given
    size = np.array(given["weight"].shape[2:] if is_convolution else given["kernel_size"])
    span = (size - 1) * np.array(given.get("dilation", 1))
    padding = given.get("padding", 0)
    padding = span // 2 * (padding == "same") if isinstance(padding, str) else np.array(padding)
    stride = np.array(given.get("stride") or (1 if is_convolution else size))
    jump = reach.jump
    return _Reach(jump * stride, reach.first - padding * jump, reach.last + (span - padding) * jump)


def _joined(reaches: Sequence[_Reach]) -> _Reach | None:
    one = reaches[0]
    if any(each.axes != one.axes or (each.jump != one.jump).any() for each in reaches):
        return None
    first, last = np.min([r.first for r in reaches], 0), np.max([r.last for r in reaches], 0)
    return replace(one, first=first, last=last)


class FieldTracker(TorchFunctionMode):
    """Follows what each cell can see of (N, C, S, S) `inputs`, in the passes made under it."""

    def __init__(self, inputs: Tensor) -> None:
        super().__init__()
        self.size = inputs.shape[-1]
        self.reaches = WeakIdKeyDictionary()
        """None for a tensor that came from the picture in a way that is not followed."""
        self.reaches[inputs] = _Reach(np.ones(2, int), np.zeros(2, int), np.zeros(2, int))

    def field(self, maps: Tensor) -> Field | None:
        """The field of a tensor's cells, if it is known and square."""
        reach = self.reaches.get(maps)
        if reach is None or reach.axes != (2, 3):
            return None
        down, across = np.stack([reach.jump, reach.first, reach.last], axis=1).tolist()
        jump, first, last = down
        pixels = last - first + 1, (first + last + 1 - jump) / 2, jump
        return Field(*(each / self.size for each in pixels)) if down == across else None

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        result, name = func(*args, **kwargs), getattr(func, "__name__", "").strip("_")
        sources = [each for each in tensors_in([*args, *kwargs.values()]) if each in self.reaches]
        for output in tensors_in(args[0] if name == "setitem" else result) if sources else ():
            is_known = all(self.reaches[source] for source in sources)
            self.reaches[output] = (
                self._follow(name, sources, output, args, kwargs) if is_known else None
            )
        return result

    def _follow(
        self, name: str, sources: list[Tensor], output: Tensor, args: tuple, kwargs: dict
    ) -> _Reach | None:
        reach = self.reaches[sources[0]]
        given = dict(zip(_ARGUMENTS.get(name, ()), args, strict=False)) | kwargs
        if name == "permute":
            order = np.ravel(kwargs.get("dims", args[1:])) % output.ndim
            return replace(reach, axes=tuple(order.tolist().index(axis) for axis in reach.axes))
        if name in ("linear", "layer_norm"):
            mixed = len(given.get("normalized_shape", [0]))
            return reach if max(reach.axes) < output.ndim - mixed else None
        if name == "batch_norm" and given["running_mean"] is None:
            return None
        if name in ("cat", "concat") or _is_cell_by_cell(name):
            grids = {
                (t.ndim, *np.take(t.shape, reach.axes, mode="clip")) for t in (*sources, output)
            }
            return _joined([self.reaches[each] for each in sources]) if len(grids) == 1 else None
        if name not in _ARGUMENTS or reach.axes != (2, 3) or len(sources) > 1:
            return None
        if name != "pad":
            return _windowed(reach, given)
        left, _, top = [*given["pad"], 0, 0][:3]
        moved = np.array([top, left]) * reach.jump
        shifted = replace(reach, first=reach.first - moved, last=reach.last - moved)
        return None if given.get("mode") == "circular" else shifted
