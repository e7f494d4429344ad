"""Replacing a model's max pooling."""

import copy
import warnings
from itertools import chain

import torch
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.pooling.blocks import BlockPool2d
from bpca.pooling.calibration import Calibrated, Calibrating
from bpca.pooling.classic import MaxPool2d
from bpca.pooling.geometry import Padded, Redirected, pair
from bpca.pooling.registry import create_pool, find_pooling

__all__ = ["Calibrated", "Padded", "swap_pooling"]


def swap_pooling(
    model: nn.Module,
    name: str,
    calibrate: Tensor | None = None,
    *,
    kernel_size: int = 2,
    share_weights: bool = False,
) -> nn.Module:
    """A copy of `model` with its 2×2 `nn.MaxPool2d` layers replaced by a registered operator.

    With a `calibrate` batch of the model's inputs, each new layer is followed by a scale and offset
    that give every channel the mean and standard deviation that it has in `model`.
    `kernel_size` picks other layers, such as a ResNet's 3×3 one.
    With `share_weights`, the copy's weights are frozen and use `model`'s memory.
    """
    find_pooling(name)
    _check_model(model, kernel_size)
    _check_batch(calibrate)
    # A holder lets the model itself be a pooling layer.
    holder = nn.Sequential(copy.deepcopy(model, _shared(model) if share_weights else None))
    places = [
        (parent, key, child)
        for parent in holder.modules()
        for key, child in parent._modules.items()
        if isinstance(child, nn.MaxPool2d) and _is_size(child, kernel_size)
    ]
    pools = [_replacement(old, name, kernel_size, holder) for _, _, old in places]
    if calibrate is not None:
        pools = _calibrated(holder, places, pools, calibrate)
    for (parent, key, old), pool in zip(places, pools, strict=True):
        setattr(parent, key, pool.train(old.training))
    return holder[0]


def _calibrated(
    holder: nn.Sequential,
    places: list[tuple[nn.Module, str, nn.MaxPool2d]],
    pools: list[nn.Module],
    batch: Tensor,
) -> list[nn.Module]:
    stand_ins = []
    for (parent, key, old), pool in zip(places, pools, strict=True):
        stand_ins.append(Calibrating(pool, old, _block_around(parent, holder)))
        setattr(parent, key, stand_ins[-1])
    _run_once(holder, batch)
    for stand_in in stand_ins:
        stand_in.measuring = False
    _run_once(holder, batch)
    return [stand_in.result() for stand_in in stand_ins]


def _block_around(parent: nn.Module, holder: nn.Sequential) -> nn.Module:
    """The innermost module around a layer that has weights and can be called, or else the model."""
    blocks = [
        block
        for block in holder[0].modules()
        if parent in block.modules()
        and type(block).forward is not nn.Module.forward
        and next(block.parameters(), None) is not None
    ]
    if blocks:
        return blocks[-1]
    return holder if parent is holder else holder[0]


def _replacement(old: nn.MaxPool2d, name: str, size: int, model: nn.Module) -> nn.Module:
    if old.return_indices:
        raise BpcaError(
            "The model's max pooling returns indices, which no other operator has. "
            "Build its decoder on BPCAUnpool2d or LearnedBPCAUnpool2d instead."
        )
    down, across = pair(old.stride)
    if pair(old.dilation) != (1, 1) or down != across:
        raise BpcaError(f"{old} cannot be swapped: use one stride both ways, and no dilation.")
    pool = create_pool(name, size, down)
    weights = [weight for weight in model.parameters() if weight.is_floating_point()]
    if weights:
        pool.to(weights[0].device, weights[0].dtype)
        if not any(weight.requires_grad for weight in weights):
            pool.requires_grad_(False)
    has_own_code = type(old) not in (nn.MaxPool2d, MaxPool2d) or "forward" in vars(old)
    if has_own_code or old._forward_pre_hooks or old._forward_hooks:
        return Redirected(pool, old)
    return Padded(pool, old) if old.ceil_mode or any(pair(old.padding)) else pool


def _run_once(model: nn.Module, batch: Tensor) -> None:
    """Run in evaluation mode, so that batch norm learns nothing, and restore every layer's mode."""
    modes = [(layer, layer.training) for layer in model.modules()]
    try:
        with torch.no_grad():
            model.eval()(batch.clone())
    except RuntimeError as error:
        raise BpcaError(
            f"The model cannot run on a calibration batch of shape {tuple(batch.shape)}, "
            f"{batch.dtype}, on {batch.device}: pass a batch of its usual input. {error}"
        ) from error
    for layer, mode in modes:
        layer.training = mode


def _shared(model: nn.Module) -> dict[int, Tensor]:
    """A `deepcopy` memo of frozen views. Running statistics, which move, are copied."""
    steady = (
        layer for layer in model.modules() if not getattr(layer, "track_running_stats", False)
    )
    buffers = chain.from_iterable(layer.buffers(recurse=False) for layer in steady)
    weights = {id(w): nn.Parameter(w.detach(), requires_grad=False) for w in model.parameters()}
    return {id(buffer): buffer.detach() for buffer in buffers} | weights


def _check_model(model: nn.Module, size: int) -> None:
    if not isinstance(model, nn.Module):
        raise BpcaError(f"Pass a torch.nn.Module to swap pooling in, not {type(model).__name__}.")
    layers = [layer for layer in model.modules() if isinstance(layer, nn.MaxPool2d)]
    callers = ", ".join(sorted({type(m).__name__ for m in model.modules() if _calls_max_pool(m)}))
    functional = (
        f"{callers} calls the function max_pool2d, which cannot be swapped: "
        "give it an nn.MaxPool2d layer instead."
    )
    if any(_is_size(layer, size) for layer in layers):
        if callers:
            warnings.warn(functional, stacklevel=3)
        return
    missing = f"The model has no {size}×{size} nn.MaxPool2d layer."
    if layers:
        height, width = pair(layers[0].kernel_size)
        fix = f"pass kernel_size={height} to swap it" if height == width else "make it square"
        raise BpcaError(f"{missing} It has a {height}×{width} one: {fix}.")
    raise BpcaError(f"{missing} {functional if callers else 'Pass one built with max pooling.'}")


def _check_batch(batch: Tensor | None) -> None:
    if batch is None:
        return
    if not isinstance(batch, Tensor) or batch.numel() == 0 or not batch.isfinite().all():
        raise BpcaError("calibrate must be a tensor of the model's inputs, finite and not empty.")


def _calls_max_pool(layer: nn.Module) -> bool:
    if isinstance(layer, nn.MaxPool2d | BlockPool2d | torch.jit.ScriptModule):
        return False
    code = getattr(layer.forward, "__code__", None)
    return code is not None and "max_pool2d" in code.co_names


def _is_size(layer: nn.MaxPool2d, size: int) -> bool:
    return pair(layer.kernel_size) == (size, size)
