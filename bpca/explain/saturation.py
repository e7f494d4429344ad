"""Probabilities so near 1 that floats no longer show how they change."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

_SOFTMAX = (torch.softmax, F.softmax, Tensor.softmax)
_SIGMOID = (torch.sigmoid, Tensor.sigmoid, torch.special.expit)

_ROUNDINGS = 1000  # A change of this many rounding steps is known to three digits.


def resolution(dtype: torch.dtype) -> float:
    """The smallest change of a number near 1 that a map can rest on."""
    return _ROUNDINGS * torch.finfo(dtype).eps


def is_saturated(outputs: Tensor, weights: Tensor) -> bool:
    """Whether, in any of the zones with these (K, Z) weights, (K,) outputs are all but 0 or 1."""
    room = torch.minimum(outputs.abs(), (1 - outputs).abs()) @ weights.abs()
    reaches_one = (outputs > 0.5).to(weights) @ weights.abs() > 0
    return bool((reaches_one & (room < resolution(outputs.dtype))).any())


class ExactProbabilities(TorchFunctionMode):
    """Counts a pass's softmaxes and sigmoids, and works out number `chosen` in float64.

    That one's gradient is exact even where the probability rounds to 1. Like every function mode,
    this acts on its own thread only.
    """

    def __init__(self, chosen: int = 0) -> None:
        super().__init__()
        self.chosen, self.calls = chosen, 0

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if args and func in _SOFTMAX + _SIGMOID:
            self.calls += 1
            if self.calls == self.chosen:
                logits = args[0].cpu().double()  # MPS has no float64.
                if func in _SIGMOID:
                    return F.logsigmoid(logits).exp()
                axis = kwargs.get("dim", args[1] if len(args) > 1 else None)
                axis = 1 if axis is None else axis
                # The leader's gradient then comes from the others' sum, and not from 1 − p.
                return (logits - logits.amax(axis, keepdim=True)).softmax(axis)
        return func(*args, **kwargs)
