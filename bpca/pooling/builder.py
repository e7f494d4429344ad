"""Calling a layer's constructor with what it takes."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from bpca.errors import BpcaError
from bpca.pooling.padding import EdgePadded
from bpca.pooling.sizes import Size, pair

TRIAL_CHANNELS = 32
"""For a layer that is made only to be looked at. Usual groups and reductions divide it."""

_SIZE_NAMES = ("kernel_size", "pool_size", "kernel", "size", "k")
_STRIDE_NAMES = ("stride", "strides")
_CHANNEL_NAMES = (
    *("channels", "channel", "num_channels", "n_channels", "num_features", "planes", "ch"),
    *("in_channels", "in_channel", "input_channels", "in_chs", "in_ch", "in_planes", "inplanes"),
    *("out_channels", "out_channel", "output_channels", "out_chs", "out_ch", "out_planes"),
    *("in_dim", "out_dim"),
)
_MAYBE_CHANNEL_NAMES = ("dim", "c", "C")
_drawing = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw weights from `seed`, and leave torch's generator as it was."""
    with _drawing, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def count_parameters(module: nn.Module) -> int:
    return sum(weights.numel() for weights in module.parameters())


@dataclass(frozen=True)
class Builder:
    """Calls a constructor or a factory with as much of size, stride, padding and channels as it
    takes. It pads for a layer that cannot, and gives a lazy layer its weights."""

    factory: Callable[..., object]

    @property
    def name(self) -> str:
        named = getattr(self.factory, "func", self.factory)  # a functools.partial has no name
        return getattr(named, "__name__", type(named).__name__)

    def __call__(
        self, kernel_size: Size, stride: Size, padding: Size = 0, channels: int | None = None
    ) -> nn.Module:
        arguments = self._window(kernel_size, stride, padding) | self._channels(channels)
        layer = self._make(arguments)
        if channels is not None and self.is_lazy:
            self._wake(layer, kernel_size, channels)
        return EdgePadded(layer, padding) if padding and "padding" not in arguments else layer

    @cached_property
    def is_lazy(self) -> bool:
        """Whether the layer makes weights when it first runs, by torch's means or its own."""
        # Outside the caller's modes, such as the meta device or a generator of its own.
        with seeded(0), torch._C.DisableTorchFunction():
            layer = self._make(self._window(2, 2, 0) | self._channels(TRIAL_CHANNELS))
            before = [*layer.parameters(), *layer.buffers()]
            if any(map(is_lazy, before)):
                return True
            names = layer.state_dict().keys()
            with suppress(BpcaError):  # whoever runs it reports that, on the maps that they have
                self._wake(layer, 2, TRIAL_CHANNELS)
            return layer.state_dict().keys() != names

    def _make(self, arguments: Mapping[str, Size]) -> nn.Module:
        try:
            layer = self.factory(**arguments)
        except BpcaError:
            raise
        except Exception as error:
            call = ", ".join(f"{key}={value}" for key, value in arguments.items())
            raise BpcaError(
                f"{self.name}({call}) failed. {type(error).__name__}: {error}. The constructor may "
                "take kernel_size, stride, padding and channels; give any other argument a default."
            ) from error
        if not isinstance(layer, nn.Module):
            raise BpcaError(f"{self.name} makes no layer: subclass torch.nn.Module.")
        return layer

    def _wake(self, layer: nn.Module, size: Size, channels: int) -> None:
        """Run it once, in evaluation mode, so that batch norm learns nothing."""
        shape = (2, channels, *(8 * side for side in pair(size)))
        modes = [(part, part.training) for part in layer.modules()]
        try:
            with torch.inference_mode(False), torch.no_grad():
                layer.eval()(torch.rand(shape))
        except Exception as error:
            raise BpcaError(
                f"{self.name} makes its weights when it first runs, and cannot run on maps of "
                f"shape {shape}. {type(error).__name__}: {error}"
            ) from error
        for part, mode in modes:
            part.training = mode

    @cached_property
    def _taken(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.factory).parameters

    def _window(self, size: Size, stride: Size, padding: Size) -> dict[str, Size]:
        arguments = {}
        if key := next((key for key in _SIZE_NAMES if key in self._taken), None):
            arguments[key] = size
            if "padding" in self._taken:  # without a size, it belongs to the layer's own window
                arguments["padding"] = padding
        elif size != 2:
            raise BpcaError(f"{self.name} pools 2×2 only: give its constructor a kernel_size.")
        if key := next((key for key in _STRIDE_NAMES if key in self._taken), None):
            arguments[key] = stride
        elif stride != size:
            raise BpcaError(
                f"{self.name} cannot use stride {stride}: give its constructor a stride."
            )
        return arguments

    def _channels(self, channels: int | None) -> dict[str, Size]:
        wanted = [each for each in self._taken.values() if _means_channels(each)]
        if channels is not None:
            return {each.name: channels for each in wanted}
        if any(each.default is each.empty for each in wanted):
            raise BpcaError(f"{self.name} needs the number of channels: pass channels=…")
        return {}


def _means_channels(argument: inspect.Parameter) -> bool:
    """`dim=1` is an axis and `c=0.5` a constant, but `dim` and `dim=64` are channels."""
    default = argument.default
    if argument.name in _MAYBE_CHANNEL_NAMES:
        return default is argument.empty or (isinstance(default, int) and default > 3)
    return argument.name in _CHANNEL_NAMES
