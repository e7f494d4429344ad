"""Loading a swapped model's state dict into a swap that was calibrated otherwise, or not at all."""

import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from bpca.pooling.calibration import Calibrated, CalibratedByCall, CalibratedByShape, block_around
from bpca.pooling.choice import slots_in
from bpca.pooling.places import SWAPPED

State = Mapping[str, Tensor]


def make_room(model: nn.Module, state: State, prefix: str, *_: Any) -> None:
    """Before a load, give the model the scales, offsets and biases that calibration had added."""
    is_calibrated = False
    for slot in list(slots_in(model, prefix)):
        if SWAPPED not in vars(slot.layer):
            continue
        layer, saved = slot.parent.get_submodule(slot.key), _below(state, slot.name)
        if saved.keys() != layer.state_dict().keys():
            pool = next((m.pool for m in layer.modules() if isinstance(m, Calibrated)), layer)
            layer = _rebuilt(pool, saved, block_around(slot.parent, model))
            weights = next(chain(model.parameters(), model.buffers()), torch.empty(0))
            setattr(layer, SWAPPED, slot.window)
            setattr(slot.parent, slot.key, layer.to(weights.device).train(slot.layer.training))
        is_calibrated |= any(isinstance(part, Calibrated) for part in layer.modules())
    for name, conv in model.named_modules(prefix=prefix.removesuffix(".")):
        lacks_bias = isinstance(conv, nn.Conv2d) and conv.bias is None and f"{name}.bias" in state
        if is_calibrated and lacks_bias:
            weight = conv.get_parameter("weight")
            conv.bias = nn.Parameter(weight.new_zeros(len(weight)), weight.requires_grad)


def stop_sharing(model: nn.Module, state: State, prefix: str, *_: Any) -> None:
    """Before a load, copy each tensor that will change, since its memory is the original's."""
    for name, tensor in chain(model.named_parameters(), model.named_buffers()):
        saved = state.get(prefix + name)
        if saved is not None and not tensor.equal(saved.to(tensor)):
            tensor.data = tensor.data.clone()


def _below(state: State, name: str) -> State:
    start = f"{name}."
    return {key.removeprefix(start): value for key, value in state.items() if key.startswith(start)}


def _rebuilt(pool: nn.Module, saved: State, block: nn.Module) -> nn.Module:
    """`pool` in the wrappers that the keys show. Torch reports any keys that fit none."""
    if saved.keys() == pool.state_dict().keys() or not saved:
        return pool
    if "scale" in saved and "offset" in saved:
        layer = Calibrated(pool, len(saved["scale"]))
        layer.scale, layer.offset = saved["scale"].clone(), saved["offset"].clone()
        return layer
    heads = {key.partition(".")[0] for key in saved}
    if all(head.isdigit() for head in heads):
        calls = (_below(saved, str(turn)) for turn in range(len(heads)))
        return CalibratedByCall((_rebuilt(pool, call, block) for call in calls), block)
    if all(re.fullmatch(r"\d+x\d+x\d+", head) for head in heads):
        shapes = sorted(heads)
        return CalibratedByShape({s: _rebuilt(pool, _below(saved, s), block) for s in shapes})
    return pool
