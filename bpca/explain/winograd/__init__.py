"""Winograd's convolution, for the methods that run one model on the CPU hundreds of times.

It is float32 throughout, and rounds about as much as PyTorch's own.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from bpca.copies import light_copy
from bpca.explain.winograd.convolution import convolve, pack
from bpca.explain.winograd.layout import CHANNELS
from bpca.pooling.passes import can_tune

_MOST_FILTERS = 256 * 256  # Larger layers would add too much memory.


def with_winograd(model: nn.Module) -> nn.Module:
    """A light copy, whose plain 3×3 convolutions are quicker on maps with their channels last."""
    twin = light_copy(model)
    for layer in twin.modules():
        if type(layer) is nn.Conv2d and _suits(layer) and can_tune():
            vars(layer)["forward"] = _Convolution(layer)
    return twin


def _suits(layer: nn.Conv2d) -> bool:
    geometry = layer.kernel_size, layer.stride, layer.dilation, layer.groups, layer.padding_mode
    return (
        geometry == ((3, 3), (1, 1), (1, 1), 1, "zeros")
        and layer.padding in ((1, 1), "same")
        and all(count % CHANNELS == 0 for count in layer.weight.shape[:2])
        and layer.weight.shape[:2].numel() <= _MOST_FILTERS
        and _is_plain(layer.weight)
        and not layer._forward_pre_hooks  # Pruning and weight norm make the filters in those.
        and "forward" not in vars(layer)
    )


def _is_plain(values: Tensor) -> bool:
    is_dense = type(values) in (Tensor, nn.Parameter) and values.layout == torch.strided
    return is_dense and values.is_cpu and values.dtype == torch.float32


class _Convolution:
    """Stands in for a layer's `forward`."""

    def __init__(self, layer: nn.Conv2d) -> None:
        self.filters = layer.weight.detach()
        self.bias = None if layer.bias is None else layer.bias.detach()

    @cached_property
    def forwards(self) -> Tensor:
        return pack(self.filters)

    @cached_property
    def backwards(self) -> Tensor:
        return pack(self.filters.transpose(0, 1).flip(2, 3))

    def direct(self, maps: Tensor) -> Tensor:
        return torch.conv2d(maps, self.filters, self.bias, padding=1)

    def __call__(self, maps: Tensor) -> Tensor:
        fits = _is_plain(maps) and maps.is_contiguous(memory_format=torch.channels_last)
        if not fits or maps.shape[1] != self.filters.shape[1] or torch.is_autocast_enabled("cpu"):
            return self.direct(maps)
        if maps.requires_grad and torch.is_grad_enabled():
            return _QuickGradient.apply(maps, self)
        return convolve(maps, self.forwards, self.bias)


class _QuickGradient(torch.autograd.Function):
    """The way forward stays PyTorch's, which gives equal windows equal values.

    On flat colour, Winograd's rounding would decide max pooling's ties, and so move the gradient.
    """

    @staticmethod
    def forward(ctx: Any, maps: Tensor, convolution: _Convolution) -> Tensor:
        ctx.convolution = convolution
        return convolution.direct(maps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return convolve(gradient, ctx.convolution.backwards), None
