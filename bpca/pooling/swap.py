"""Replacing a model's pooling layers and strided convolutions."""

import copy
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from torch import Tensor, nn

from bpca.copies import COMPILED
from bpca.errors import BpcaError
from bpca.pooling.batches import Batches
from bpca.pooling.builder import TRIAL_CHANNELS, Builder
from bpca.pooling.calibrating import calibrate_layers
from bpca.pooling.calibration import Calibrated
from bpca.pooling.choice import Choice, Functions, Slot, SwapReport, functions_in_code, slots_in
from bpca.pooling.classic import AvgPool2d, MaxPool2d
from bpca.pooling.geometry import ByChannels, Padded, Redirected, Unstrided
from bpca.pooling.places import SWAPPED, Place, find_places
from bpca.pooling.registry import Pooling, find_pooling
from bpca.pooling.restoring import make_room, stop_sharing
from bpca.pooling.sizes import Size, pair

__all__ = ["Calibrated", "Padded", "SwapReport", "swap_pooling"]

_PLAIN = (nn.MaxPool2d, nn.AvgPool2d, MaxPool2d, AvgPool2d)
_USUAL_SIDE = 224


def swap_pooling(
    model: nn.Module,
    name: str | Callable[..., nn.Module],
    calibrate: Tensor | Iterable[Any] | None = None,
    *,
    kernel_size: Size | None = None,
    layers: str | Sequence[str] | None = None,
    kinds: str | Sequence[str] | None = None,
    refit: bool | None = None,
    example: Tensor | None = None,
    share_weights: bool = False,
) -> nn.Module:
    """A copy of `model` with a registered operator, or a factory's layer, for its 2×2 max pooling.

    `kernel_size` picks other `nn.MaxPool2d` layers, such as a ResNet's 3×3 one. `kinds` picks every
    layer that shrinks the maps by "max", "avg" or "conv", and `layers` picks by names or patterns.
    The copy's `swap_report` tells what was replaced and what was left.

    With a batch or a DataLoader of the model's inputs to `calibrate` on, each new layer is followed
    by a scale and offset that give every channel the mean and standard deviation that it has in
    `model`. With `refit`, the next convolutions in the copy are also fitted to give what they give
    in `model`. That is the default, unless only 2×2 max pooling is replaced.

    An `example` input shows the layers' channels where there is no calibration.
    With `share_weights`, the copy's weights are frozen and use `model`'s memory.
    """
    operator, choice = _operator(name), Choice(layers, kinds, kernel_size)
    if not isinstance(model, nn.Module):
        raise BpcaError(f"Pass a torch.nn.Module to swap pooling in, not {type(model).__name__}.")
    if refit and calibrate is None:
        raise BpcaError("refit needs the model's inputs: pass calibrate too.")
    device = next((each.device for each in chain(model.parameters(), model.buffers())), None)
    batches = None if calibrate is None else Batches(calibrate, device, "calibrate")
    inputs = batches if example is None else Batches(example, device, "example")
    places, functions = _survey(model, inputs, operator)

    # A holder lets the model itself be a pooling layer.
    holder = nn.Sequential(copy.deepcopy(model, _shared(model) if share_weights else None))
    slots = [slot._replace(name=slot.name[2:]) for slot in slots_in(holder)]
    chosen, left = choice.chosen(slots, functions), choice.left(slots, functions)
    refitted: list[nn.Module] = []
    names = {layer: path for path, layer in holder[0].named_modules()}
    pools = [
        _replacement(slot, _new_pool(operator, slot, _widths(slot, names, places), seed), holder)
        for seed, slot in enumerate(chosen)
    ]
    if batches is not None:
        if refit is None:
            refit = any((s.window.kind, s.window.kernel_size) != ("max", (2, 2)) for s in chosen)
        convs = _free_convs(holder, chosen) if refit else []
        pools, refitted = calibrate_layers(holder, chosen, pools, batches, convs)
    for slot, pool in zip(chosen, pools, strict=True):
        setattr(pool, SWAPPED, slot.window)
        setattr(slot.parent, slot.key, pool.train(slot.layer.training))

    swapped, replaced = holder[0], {slot.name: slot.window.label for slot in chosen}
    swapped.swap_report = SwapReport(replaced, left, tuple(names[conv] for conv in refitted))  # type: ignore[assignment]
    swapped.register_load_state_dict_pre_hook(make_room)
    if share_weights:
        swapped.register_load_state_dict_pre_hook(stop_sharing)
    if warning := choice.warning(slots, functions):
        warnings.warn(warning, stacklevel=2)
    return swapped


def _operator(name: str | Callable[..., nn.Module]) -> Pooling:
    if isinstance(name, nn.Module):
        raise BpcaError(
            f"Give the class {type(name).__name__} or a function that makes one, not an object, so "
            "that every place can have a layer of its own."
        )
    if callable(name):
        builder = Builder(name)
        return Pooling(builder.name, "", "", builder)
    return find_pooling(name)


def _survey(
    model: nn.Module, inputs: Batches | None, operator: Pooling
) -> tuple[list[Place], Functions]:
    """The places that one picture reaches, and the model's calls of pooling functions.

    With no picture, a blank one serves to find the channels, if the operator may need them.
    """
    first = next((layer for layer in model.modules() if isinstance(layer, nn.Conv2d)), None)
    if inputs is not None:
        picture = inputs.first_picture()
    elif first is not None and isinstance(operator.build, Builder):
        picture = first.weight.new_zeros(1, first.in_channels, _USUAL_SIDE, _USUAL_SIDE)
    else:
        return [], functions_in_code(model)
    places, output, _ = find_places(model, picture, may_fail=True)
    if output is None:
        return places, functions_in_code(model)
    return places, {place.name: place.window for place in places if place.is_function}


def _widths(slot: Slot, names: dict[nn.Module, str], places: list[Place]) -> list[int]:
    """The numbers of channels that the slot's operator will meet, as far as they are known."""
    if isinstance(slot.layer, nn.Conv2d):
        return [slot.layer.out_channels]
    path = names[slot.layer].replace(f"{COMPILED}.", "")
    return sorted({p.shape_before[-3] for p in places if p.module == path and not p.is_function})


def _new_pool(operator: Pooling, slot: Slot, widths: list[int], seed: int) -> nn.Module:
    window = slot.window
    size = window.stride if window.kind == "conv" else window.kernel_size
    create = partial(operator.create, size, window.stride, seed=seed)
    if len(widths) > 1 and isinstance(operator.build, Builder):
        return ByChannels({f"c{width}": create(channels=width) for width in widths})
    if widths:
        return create(channels=widths[0])
    try:
        return create()
    except BpcaError as error:
        create(channels=TRIAL_CHANNELS)  # Any other cause is raised here.
        raise BpcaError(
            f"{operator.label} needs the number of channels at {slot.name or 'the layer'}: pass "
            "example= an input that reaches it, or leave it out of layers."
        ) from error


def _replacement(slot: Slot, pool: nn.Module, model: nn.Module) -> nn.Module:
    """`pool`, made like the model's weights and wrapped to stand where the old layer stood."""
    weights = [weight for weight in model.parameters() if weight.is_floating_point()]
    if weights:
        pool.to(weights[0].device, weights[0].dtype)
        if not any(weight.requires_grad for weight in weights):
            pool.requires_grad_(False)
    old: Any = slot.layer
    if isinstance(old, nn.Conv2d):
        return Unstrided(pool, old)
    if getattr(old, "return_indices", False):
        raise BpcaError(
            "The model's max pooling returns indices, which no other operator has. "
            "Build its decoder on BPCAUnpool2d or LearnedBPCAUnpool2d instead."
        )
    if pair(getattr(old, "dilation", 1)) != (1, 1):
        raise BpcaError(f"{old} cannot be swapped: use no dilation.")
    has_own_code = type(old) not in _PLAIN or "forward" in vars(old)
    if has_own_code or old._forward_pre_hooks or old._forward_hooks:
        return Redirected(pool, old)
    return Padded(pool, old) if old.ceil_mode or any(pair(old.padding)) else pool


def _free_convs(model: nn.Module, chosen: Sequence[Slot]) -> list[nn.Module]:
    """The convolutions that are part of no swapped layer, and share their weights with no other."""
    convs = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d)]
    earlier = [layer for layer in model.modules() if SWAPPED in vars(layer)]
    taken = {part for layer in (*earlier, *(s.layer for s in chosen)) for part in layer.modules()}
    users = Counter(id(conv._parameters.get("weight")) for conv in convs)
    return [conv for conv in convs if conv not in taken and users[id(conv.weight)] == 1]


def _shared(model: nn.Module) -> dict[int, Tensor]:
    """A `deepcopy` memo of frozen views. Running statistics, which move, are copied."""
    steady = (
        layer for layer in model.modules() if not getattr(layer, "track_running_stats", False)
    )
    buffers = chain.from_iterable(layer.buffers(recurse=False) for layer in steady)
    weights = {id(w): nn.Parameter(w.detach(), requires_grad=False) for w in model.parameters()}
    return {id(buffer): buffer.detach() for buffer in buffers} | weights
