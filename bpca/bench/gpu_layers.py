"""Pooling layers and a training step on a GPU, against the CPU. It needs only torch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import torch
from torch import Tensor, nn

from bpca.bench.agreement import (
    Agreement,
    Distance,
    Line,
    Skipped,
    Speed,
    agreement,
    largest,
    overall,
    without_tf32,
)
from bpca.bench.costs import LAYOUTS, Setting, layer_costs, layouts, network_costs
from bpca.bench.measure import median_seconds
from bpca.devices import has_fast_bfloat16, memory_format
from bpca.errors import BpcaError
from bpca.models.unet import UNet
from bpca.pooling import create_pool
from bpca.pooling.builder import seeded
from bpca.training.compiling import Compiled, can_compile

FAMILY = ("bpca", "bpca-local", "bpca-published")
SIZE, WIDTH = 128, 16
LAYER_LIMIT, LAYER_BFLOAT16_LIMIT = 1e-3, 3e-2
STEP_LIMIT, STEP_BFLOAT16_LIMIT = 2e-2, 2e-1

_SHAPE = (3, 16, 33, 40)


def _random(*shape: int) -> Tensor:
    """Neighbours are alike, as in real maps. It is exact in bfloat16, so only the work rounds."""
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    return (noise + noise.roll(1, 1) + noise.roll(1, 2) + noise.roll(1, 3)).bfloat16().float()


def _both_ways(module: nn.Module, inputs: Tensor) -> list[Tensor]:
    """The output, and then the gradients of the input and any weights."""
    inputs = inputs.detach().requires_grad_()
    with torch.autocast(inputs.device.type, torch.bfloat16, inputs.dtype == torch.bfloat16):
        output = module(inputs.clone())  # A layer may work in place.
    sources = [inputs, *(weight for weight in module.parameters() if weight.requires_grad)]
    grad = _upstream(output.shape, output.device, output.dtype)
    return [output.detach(), *torch.autograd.grad(output, sources, grad, materialize_grads=True)]


@lru_cache(maxsize=1)  # So that timings leave it out.
def _upstream(shape: torch.Size, device: torch.device, dtype: torch.dtype) -> Tensor:
    return _random(*shape).to(device, dtype)


def _answer(module: nn.Module, inputs: Tensor) -> list[Tensor]:
    """The output, the input's gradient, and all weights' together: one alone may be near zero."""
    output, grad, *weights = _both_ways(module, inputs)
    return [output, grad, *([torch.cat([each.flatten() for each in weights])] if weights else [])]


def _layer(name: str, channels: int, size: int = 2) -> nn.Module:
    with seeded(0):
        return create_pool(name, size, 2, channels=channels).eval()


def _tried(
    label: str,
    module: nn.Module,
    inputs: Tensor,
    expected: list[Tensor],
    distance: Distance,
    limit: float,
) -> Line:
    """A failure to compile is no fault of the GPU's: training goes on without."""
    with without_tf32():
        found = agreement(
            label, lambda: _answer(module, inputs)[: len(expected)], expected, distance, limit
        )
    return Skipped(label, module.fault) if isinstance(module, Compiled) and module.fault else found


def _passed(lines: Sequence[Line]) -> bool:
    return all(isinstance(line, Agreement) and line.passed for line in lines)


def _ratio(ours: nn.Module, other: nn.Module, inputs: Tensor, setting: Setting) -> float:
    works = {"ours": partial(_both_ways, ours, inputs), "other": partial(_both_ways, other, inputs)}
    with without_tf32():  # As it was compiled.
        seconds = median_seconds(works, setting.repeats, setting.device)
    return seconds["ours"] / seconds["other"]


def _small_maps(name: str, device: torch.device) -> Iterator[Line]:
    maps, layer = _random(*_SHAPE), _layer(name, _SHAPE[1])
    try:
        expected = _answer(layer, maps)
    except Exception as error:
        raise BpcaError(f"{name} fails on the CPU: try `bpca check` on it. {error}") from error
    layer.to(device)
    for layout in layouts(device):
        given = maps.to(device, memory_format=LAYOUTS[layout])
        yield _tried(f"{name}, 2×2, {layout}", layer, given, expected, largest, LAYER_LIMIT)
    if has_fast_bfloat16(device):
        given, limit = maps.to(device, torch.bfloat16), LAYER_BFLOAT16_LIMIT
        yield _tried(f"{name}, 2×2, bfloat16", layer, given, expected, largest, limit)
    try:
        layer = _layer(name, _SHAPE[1], 3)
        expected = _answer(layer, maps)
    except Exception:  # A user's layer need have no such window.
        return
    label = f"{name}, 3×3 at stride 2"
    yield _tried(label, layer.to(device), maps.to(device), expected, largest, LAYER_LIMIT)


def check_layers(names: Sequence[str], setting: Setting, size: int = SIZE) -> Iterator[Line]:
    """Each layer's output and gradients; then, if they agree, its time beside max pooling's."""
    device, shape = setting.device, (size // 16, size // 2, size, size)
    for name in names:
        yield from (lines := list(_small_maps(name, device)))
        if not _passed(lines):
            continue
        for layout in layouts(device):
            ratio = layer_costs([name], shape, layout, setting)[-1].time_ratio
            yield Speed(f"{name}, 2×2, {layout}", ratio, "max pooling")
        if not can_compile(device):
            continue
        maps, layer = _random(*shape), _layer(name, shape[1])
        expected, label = _answer(layer, maps), f"{name}, 2×2, compiled"
        maps = maps.to(device, memory_format=memory_format(device))
        compiled = Compiled(layer.to(device))
        # Of millions of windows a few may be ill-conditioned, so the worst value would mislead.
        yield (line := _tried(label, compiled, maps, expected, overall, LAYER_LIMIT))
        if _passed([line]):
            yield Speed(label, _ratio(compiled, nn.MaxPool2d(2), maps, setting), "max pooling")


def check_training(setting: Setting, size: int = SIZE) -> Iterator[Line]:
    """A fresh U-Net with BPCA in training mode: its logits and its gradients."""
    device, shape = setting.device, (size // 8, 3, size, size)
    with seeded(0):
        model = UNet("bpca", WIDTH)
    images = _random(*shape).sigmoid().bfloat16().float()
    expected = _answer(model, images)
    model.to(device, memory_format=memory_format(device))  # type: ignore[call-overload]
    images = images.to(device, memory_format=memory_format(device))
    as_used = images.bfloat16() if has_fast_bfloat16(device) else images

    def tried(label: str, module: nn.Module) -> Iterator[Line]:
        yield _tried(f"{label}, float32", module, images, expected, overall, STEP_LIMIT)
        if as_used is not images:  # Its gradients are too rough to judge by.
            limit = STEP_BFLOAT16_LIMIT
            yield _tried(f"{label}, bfloat16 logits", module, as_used, expected[:1], overall, limit)

    yield from (lines := list(tried("U-Net's step", model)))
    if _passed(lines):
        dtype = "float32" if as_used is images else "bfloat16"
        cost = network_costs(["bpca"], shape, replace(setting, dtype=dtype), WIDTH)[-1]
        yield Speed("U-Net's step", cost.step_ratio, "the step with max pooling")
    label = "U-Net's compiled step"
    if not can_compile(device):
        yield Skipped(label, "Training compiles only on CUDA, with Triton.")
        return
    yield from (lines := list(tried(label, compiled := Compiled(model))))
    if _passed(lines):
        yield Speed(label, _ratio(compiled, model, as_used, setting), "the uncompiled step")
