"""What operators cost beside max pooling: alone, at ten times the size, and in a U-Net."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.bench.measure import Work, kept_bytes, median_seconds, peak_bytes
from bpca.devices import CPU, memory_format, pick_device
from bpca.errors import BpcaError
from bpca.models.inference import for_inference
from bpca.models.unet import UNet
from bpca.pooling import create_pool
from bpca.pooling.builder import count_parameters

Shape = tuple[int, ...]

LAYOUTS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}
DTYPES = {name: getattr(torch, name) for name in ("float64", "float32", "float16", "bfloat16")}
MOST_VALUES = 2**28
GROWTH = 10


def layouts(device: torch.device) -> list[str]:
    """The `LAYOUTS` in which the device computes rightly."""
    return list(LAYOUTS) if memory_format(device) == torch.channels_last else ["contiguous"]


@dataclass(frozen=True)
class Setting:
    """Where and how to measure."""

    device: torch.device
    dtype: str = "float32"
    repeats: int = 9
    clock: Callable[[], float] = time.perf_counter

    def __post_init__(self) -> None:
        if self.dtype not in DTYPES:
            raise BpcaError(f"There is no dtype {self.dtype!r}. Choose from {', '.join(DTYPES)}.")
        if not 1 <= self.repeats <= 1000:
            raise BpcaError(f"Repeats must be from 1 to 1000, not {self.repeats}.")


def choose_setting(device: str, dtype: str, repeats: int, cpu_time: bool) -> Setting:
    """With `cpu_time`, torch is left with one thread, whose time other programs cannot take."""
    if not cpu_time:
        return Setting(pick_device(device), dtype, repeats)
    if device not in ("auto", "cpu"):
        raise BpcaError(f"CPU time says nothing of {device}: leave out --cpu-time.")
    torch.set_num_threads(1)
    return Setting(CPU, dtype, repeats, time.thread_time)


@dataclass(frozen=True)
class LayerCost:
    """One forward and backward pass of a layer. Ratios are to max pooling."""

    pooling: str
    shape: Shape
    layout: str
    milliseconds: float
    time_ratio: float
    peak_megabytes: float
    memory_ratio: float
    kept_share: float
    """What it keeps for the backward pass beyond its input, as a share of the input."""
    parameters: int


@dataclass(frozen=True)
class Growth:
    """How many times the cost grows when the maps are ten times as high."""

    pooling: str
    shape: Shape
    layout: str
    time_growth: float
    memory_growth: float
    parameters: int


@dataclass(frozen=True)
class NetworkCost:
    """A U-Net's training step and its inference. Ratios are to the U-Net with max pooling."""

    pooling: str
    shape: Shape
    step_milliseconds: float
    step_ratio: float
    inference_milliseconds: float
    inference_ratio: float
    parameters: int
    """Of the whole network."""


def parse_shape(text: str) -> Shape:
    """Read "N,C,H,W"."""
    try:
        shape = tuple(int(side) for side in text.split(","))
    except ValueError:
        shape = ()
    if len(shape) != 4 or min(shape) < 1:
        raise BpcaError(f"Write a shape as four positive numbers, like 8,64,56,56, not {text!r}.")
    return shape


def layer_costs(
    names: Iterable[str], shape: Shape, layout: str, setting: Setting
) -> list[LayerCost]:
    """Max pooling's cost on random maps, then each named operator's."""
    _check_size(shape)
    layers = {name: create_pool(name, channels=shape[1]) for name in ("max", *names)}
    return costs_beside_max(layers, shape, layout, setting)


def costs_beside_max(
    layers: dict[str, nn.Module],
    shape: Shape,
    layout: str,
    setting: Setting,
    peak: Callable[[Work], int] = peak_bytes,
) -> list[LayerCost]:
    """Each layer's cost on random maps, as ratios to that of the one named "max"."""
    maps = _random(shape, LAYOUTS[layout], setting).relu_()
    # A layer may work in place, as it could inside a network, so the maps must not be a leaf.
    maps = maps.requires_grad_().clone()
    for layer in layers.values():
        layer.to(maps.device, maps.dtype)
    works = {name: _both_ways(name, layer, maps) for name, layer in layers.items()}
    seconds = median_seconds(works, setting.repeats, setting.device, setting.clock)
    peaks = {name: peak(work) for name, work in works.items()}
    return [
        LayerCost(
            name,
            shape,
            layout,
            1e3 * seconds[name],
            seconds[name] / seconds["max"],
            peaks[name] / 1e6,
            peaks[name] / peaks["max"],
            kept_bytes(layer, maps) / maps.nbytes,
            count_parameters(layer),
        )
        for name, layer in layers.items()
    ]


def growths(names: Iterable[str], shape: Shape, layout: str, setting: Setting) -> list[Growth]:
    """Each operator's cost at ten times the height, over its cost at `shape`."""
    names, (batch, channels, height, width) = list(names), shape
    large = layer_costs(names, (batch, channels, GROWTH * height, width), layout, setting)
    return [
        Growth(
            after.pooling,
            shape,
            layout,
            after.milliseconds / before.milliseconds,
            after.peak_megabytes / before.peak_megabytes,
            after.parameters,
        )
        for before, after in zip(layer_costs(names, shape, layout, setting), large, strict=True)
    ]


def network_costs(
    names: Iterable[str], shape: Shape, setting: Setting, width: int = 16
) -> list[NetworkCost]:
    """A channels-last U-Net on a batch of pictures, under autocast if the dtype is a 16-bit one."""
    if shape[1] != 3:
        raise BpcaError(f"The U-Net takes RGB pictures: give 3 channels, not {shape[1]}.")
    if math.prod(shape) < 2 * 3 * 16 * 16:
        raise BpcaError("The U-Net's batch norm needs at least 2 pictures of 16×16, or one larger.")
    _check_size((shape[0], 16 * width, *shape[2:]))
    dtype = DTYPES[setting.dtype]
    autocast = partial(torch.autocast, setting.device.type, dtype, dtype.itemsize == 2)
    images = _random(shape, memory_format(setting.device), setting).sigmoid()
    images = images.to(torch.promote_types(dtype, torch.float32))
    masks = images.argmax(1)

    def step(model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        optimiser.zero_grad()
        with autocast():
            loss = F.cross_entropy(model(images), masks)
        loss.backward()
        optimiser.step()

    def infer(model: nn.Module) -> None:
        with torch.inference_mode(), autocast():
            model(images)

    steps, inferences, counts = {}, {}, {}
    for name in ("max", *names):
        model = UNet(name, width).to(images, memory_format=memory_format(setting.device))  # type: ignore[call-overload]
        steps[name] = partial(step, model, torch.optim.Adam(model.parameters(), 1e-4, fused=True))
        inferences[name] = partial(infer, for_inference(model))
        counts[name] = count_parameters(model)
    stepped = median_seconds(steps, setting.repeats, setting.device, setting.clock)
    inferred = median_seconds(inferences, setting.repeats, setting.device, setting.clock)
    return [
        NetworkCost(
            name,
            shape,
            1e3 * stepped[name],
            stepped[name] / stepped["max"],
            1e3 * inferred[name],
            inferred[name] / inferred["max"],
            counts[name],
        )
        for name in steps
    ]


def _both_ways(name: str, layer: nn.Module, maps: Tensor) -> Work:
    """One forward and backward pass, to the maps and any weights, which has been seen to work."""
    inputs = [maps, *(weights for weights in layer.parameters() if weights.requires_grad)]
    try:
        pooled = layer(maps)
        grad = torch.ones_like(pooled)
        torch.autograd.grad(pooled, maps, grad)
    except BpcaError:
        raise
    except Exception as error:
        raise BpcaError(
            f"{name} fails on {tuple(maps.shape)} maps: try `bpca check` on it. "
            f"{type(error).__name__}: {error}"
        ) from error
    return lambda: torch.autograd.grad(layer(maps), inputs, grad, allow_unused=True)


def _random(shape: Shape, layout: torch.memory_format, setting: Setting) -> Tensor:
    _check_size(shape)
    values = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    return values.to(setting.device, DTYPES[setting.dtype], memory_format=layout)


def _check_size(shape: Shape) -> None:
    if math.prod(shape) > MOST_VALUES:
        raise BpcaError(
            f"This would take maps of {math.prod(shape):,} values, and the limit is "
            f"{MOST_VALUES:,}: give a smaller shape."
        )
