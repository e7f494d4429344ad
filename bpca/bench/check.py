"""The promises that a pooling layer must keep to be used here, tried one by one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from bpca.bench.costs import Setting, layer_costs, layouts
from bpca.errors import BpcaError
from bpca.pooling import create_pool, find_pooling
from bpca.pooling.builder import count_parameters

_SHAPES = [(2, 8, 16, 16), (1, 3, 7, 10), (3, 1, 2, 2)]
COUNTED_CHANNELS = 64
_SPEED_SHAPE = (1, COUNTED_CHANNELS, 112, 112)


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    check: str
    passed: bool
    detail: str


Make = Callable[[int], nn.Module]
"""A new layer for a number of channels."""


class _Broken(Exception):
    """The layer ran, but broke a promise."""


def check_pooling(name: str, device: torch.device) -> list[Finding]:
    """Try a registered operator at 2×2. An error in the layer fails that check alone."""
    find_pooling(name)
    random = partial(_random, device)

    def make(channels: int) -> nn.Module:
        return create_pool(name, channels=channels).to(device)

    def on_new_layer(promise: Callable[..., str]) -> str:
        return promise(make(_SHAPES[0][1]), random)

    trials: dict[str, Callable[[], str]] = {"shapes": partial(_shapes, make, random)}
    trials |= {label: partial(on_new_layer, promise) for label, promise in _PROMISES.items()}
    trials["speed"] = partial(_speed, name, device)
    return [_attempt(label, trial) for label, trial in trials.items()]


def parameters(name: str) -> int | None:
    """How many a layer has for `COUNTED_CHANNELS`, if it can be made for so many."""
    try:
        return count_parameters(create_pool(name, channels=COUNTED_CHANNELS))
    except BpcaError:
        return None


def _attempt(label: str, trial: Callable[[], str]) -> Finding:
    try:
        return Finding(label, True, trial())
    except _Broken as broken:
        return Finding(label, False, str(broken))
    except Exception as error:
        return Finding(label, False, f"The layer raised {type(error).__name__}: {error}")


def _random(device: torch.device, *shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(device)


def _shapes(make: Make, random: Callable[..., Tensor]) -> str:
    for shape in _SHAPES:
        expected = (*shape[:2], shape[2] // 2, shape[3] // 2)
        pooled = make(shape[1])(random(*shape))
        if not isinstance(pooled, Tensor):
            raise _Broken(f"It returns a {type(pooled).__name__}: return one tensor.")
        if pooled.shape != expected:
            raise _Broken(f"{shape} became {tuple(pooled.shape)}; max pooling gives {expected}.")
    return "Halves even and odd sizes as max pooling does, for 1, 3 and 8 channels."


def _constants(layer: nn.Module, random: Callable[..., Tensor]) -> str:
    for level in (0.0, -2.0, 1000.0, 1.0):
        pooled = layer.eval()(torch.full_like(random(*_SHAPES[0]), level)).detach()
        if not pooled.isfinite().all():
            raise _Broken(f"A flat map of {level:g} gives NaN or infinity: guard any division.")
    if _same(pooled, pooled.flatten()[0].expand_as(pooled)):
        return f"Flat maps stay finite, and a map of ones gives {pooled.mean():.3g}."
    return f"Flat maps stay finite, but ones give {pooled.min():.3g} to {pooled.max():.3g}."


def _awkward_maps(maps: Tensor) -> Iterator[tuple[str, Tensor]]:
    yield "random maps", maps.clone()
    yield "maps after a ReLU", maps.relu()
    yield "maps of zeros", torch.zeros_like(maps)
    yield "flat maps", torch.ones_like(maps)
    yield "maps with a dead channel", torch.cat([0 * maps[:, :1], maps[:, 1:]], 1)
    yield "large values", 1000 * maps


def _gradients(layer: nn.Module, random: Callable[..., Tensor]) -> str:
    for label, maps in _awkward_maps(random(*_SHAPES[0])):
        pooled = layer(maps.requires_grad_().clone())
        if not pooled.requires_grad:
            raise _Broken("No gradient reaches the input: remove any detach(), no_grad or NumPy.")
        pooled.backward(random(*pooled.shape))
        grads = [maps.grad, *(weight.grad for weight in layer.parameters())]
        if maps.grad is None or (label == "random maps" and not maps.grad.any()):
            raise _Broken("The input's gradient is zero, so earlier layers cannot learn.")
        if not all(grad is None or grad.isfinite().all() for grad in grads):
            raise _Broken(f"Gradients hold NaN or infinity on {label}.")
    return "Finite on random, flat, zero and large maps, and with a dead channel."


def _independence(layer: nn.Module, random: Callable[..., Tensor]) -> str:
    first, second = random(*_SHAPES[0]).split(1)
    alone = layer.eval()(first.clone())
    if not _same(alone, layer(first.clone())):
        raise _Broken("Two runs in evaluation mode differ: draw only when self.training is true.")
    if not _same(alone, layer(torch.cat([5 * second + 3, first]))[1:]):
        raise _Broken("An image's result depends on its batch: take statistics for each image.")
    return "An image gives the same result alone and in a batch."


def _input(layer: nn.Module, random: Callable[..., Tensor]) -> str:
    maps = random(*_SHAPES[0])
    pooled = layer.eval()(given := maps.clone())
    if not given.equal(maps):
        raise _Broken("It changes its input, which a U-Net still needs: avoid in-place operations.")
    if not _same(pooled, layer(maps.contiguous(memory_format=torch.channels_last))):
        raise _Broken("Channels-last maps give another result: do not rely on strides.")
    return "Leaves its input alone, and takes both memory formats."


def _speed(name: str, device: torch.device) -> str:
    setting = Setting(device)
    costs = [layer_costs([name], _SPEED_SHAPE, layout, setting)[-1] for layout in layouts(device)]
    ratios = " and ".join(f"{cost.time_ratio:.2f}× ({cost.layout})" for cost in costs)
    return f"Forward and backward take {ratios} max pooling's time."


def _same(left: Tensor, right: Tensor) -> bool:
    return left.shape == right.shape and torch.allclose(left, right, 1e-3, 1e-4, equal_nan=True)


_PROMISES = {
    "constant inputs": _constants,
    "finite gradients": _gradients,
    "batch independence": _independence,
    "input handling": _input,
}
