"""A strided convolution in place of pooling (Springenberg and others, 2015)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin

from bpca.errors import BpcaError
from bpca.pooling.blocks import BlockPool2d, as_batch, check_maps, like, positive_int
from bpca.pooling.sizes import Size, area, pair


class StridedConv2d(BlockPool2d):
    """Each output channel is a learned sum over the block in every input channel, plus a bias.

    The weights start as those of `nn.Conv2d` do.
    """

    def __init__(self, channels: int, kernel_size: Size = 2, stride: Size | None = None) -> None:
        super().__init__(kernel_size, stride)
        count = positive_int("channels", channels)
        self.weight = nn.Parameter(torch.empty(count, count, *pair(self.kernel_size)))
        self.bias = nn.Parameter(torch.empty(count))
        self.reset_parameters()

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        bound = (len(self.weight) * area(self.kernel_size)) ** -0.5
        with torch.no_grad():
            for weights in (self.weight, self.bias):
                weights.copy_(
                    torch.empty(weights.shape).uniform_(-bound, bound, generator=generator)
                )

    def pool(self, maps: Tensor) -> Tensor:
        if maps.shape[1] != len(self.weight):
            raise BpcaError(
                f"This layer has weights for {len(self.weight)} channels: "
                f"make one with channels={maps.shape[1]}."
            )
        weight, bias = self.weight.to(maps.dtype), self.bias.to(maps.dtype)
        return like(F.conv2d(maps, weight, bias, self.stride), maps)


class _LazyStridedConv2d(LazyModuleMixin, StridedConv2d):
    """Learns its number of channels from the first maps, and becomes a `StridedConv2d`."""

    cls_to_become = StridedConv2d

    def __init__(self, kernel_size: Size, stride: Size) -> None:
        self.drawn_from = torch.get_rng_state()
        super().__init__(1, kernel_size, stride)
        self.weight, self.bias = nn.UninitializedParameter(), nn.UninitializedParameter()  # type: ignore[assignment]

    def initialize_parameters(self, maps: Tensor) -> None:
        check_maps(batch := as_batch(maps), self.kernel_size)
        if self.has_uninitialized_params():
            channels = batch.shape[1]
            with torch.inference_mode(False):  # or they could never be trained
                self.weight.materialize((channels, channels, *pair(self.kernel_size)))  # type: ignore[attr-defined]
                self.bias.materialize((channels,))  # type: ignore[attr-defined]
                self.reset_parameters(torch.Generator().set_state(self.drawn_from))
        del self.drawn_from


def strided_conv(kernel_size: Size, stride: Size, channels: int | None = None) -> nn.Module:
    if channels is None:
        return _LazyStridedConv2d(kernel_size, stride)
    return StridedConv2d(channels, kernel_size, stride)
