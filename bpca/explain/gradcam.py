"""Grad-CAM. One pass notes every layer's maps, on a copy of the model, and one of them is read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, get_gradient_edge
from torch.overrides import TorchFunctionMode

from bpca.copies import COMPILED, light_copy
from bpca.errors import BpcaError
from bpca.explain.layouts import Grid, MapLayout, find_layout
from bpca.explain.method import Method
from bpca.explain.options import Options
from bpca.explain.results import Attribution, Steps
from bpca.explain.scorer import NO_GRADIENT, NoGradientError, Scorer, with_gradients

_SUMS = (torch.add, Tensor.add, Tensor.add_, Tensor.__add__, Tensor.__iadd__)
_MIXERS = (nn.Conv2d, nn.Linear)


@dataclass(frozen=True)
class _LayerOutput:
    """What a layer gave. With no layer, it is the picture, or a sum of two branches."""

    layer: nn.Module | None
    layout: MapLayout
    values: Tensor
    edge: GradientEdge


class _Trace(TorchFunctionMode):
    """Notes the maps that have a place in the picture, in the order in which they are made."""

    def __init__(self, size: Grid) -> None:
        super().__init__()
        self.size = size
        self.grids: list[Grid] = []
        self.maps: list[_LayerOutput] = []

    def note(self, layer: nn.Module | None, _inputs: Any, output: Any) -> None:
        if not isinstance(output, Tensor):
            return
        if isinstance(layer, nn.Conv2d):
            self.grids.append((output.shape[-2], output.shape[-1]))
        layout = find_layout(output.shape, layer, self.size, self.grids)
        if layout and output.requires_grad:  # The clone and the edge outlast changes in place.
            values = output.detach().clone()
            self.maps.append(_LayerOutput(layer, layout, values, get_gradient_edge(output)))

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in _SUMS and len(args) == 2:
            branches = [part for part in args if isinstance(part, Tensor) and part.requires_grad]
            if [part.shape for part in branches] == [result.shape] * 2:
                self.note(None, args, result)
        return result


def _usual(maps: Sequence[_LayerOutput], is_segmenter: bool) -> list[_LayerOutput]:
    """A classifier's last maps before pooling, or a segmenter's coarsest before its head."""
    mixed = [index for index, each in enumerate(maps) if isinstance(each.layer, _MIXERS)]
    grids = [maps[index].layout.grid for index in mixed]
    if not grids:
        return []
    if is_segmenter:
        head = mixed[-1]
        maps = maps[:head] if len(mixed) > 1 else maps[: head + 1]
        grid = min(grids[:-1] or grids, key=math.prod)
    else:
        grid = grids[-1]
    found = [each for each in maps if each.layout.grid == grid]
    return [each for each in found if not isinstance(each.layer, nn.Linear)] or found


def _weighted(score: Tensor, choices: Sequence[_LayerOutput]) -> Tensor | None:
    """The (h, w) map of the last choice on whose positions the score depends.

    That passes over a transformer's last tokens, if only its class token is read.
    """
    edges = [each.edge for each in choices]
    gradients = torch.autograd.grad(score, edges, retain_graph=True, allow_unused=True)
    reached = [(each, g) for each, g in zip(choices, gradients, strict=True) if g is not None]
    for each, gradient in reversed(reached):
        if (planes := each.layout.planes(gradient)).any():
            weights = planes.mean((1, 2), keepdim=True)
            return (weights * each.layout.planes(each.values)).sum(0).relu().cpu()
    if not reached:
        raise NoGradientError(NO_GRADIENT)
    return None if any(g.any() for _, g in reached) else torch.zeros(1, 1)


def _named(model: nn.Module, name: str) -> nn.Module:
    try:
        return model.get_submodule(".".join(p for p in str(name).split(".") if p != COMPILED))
    except AttributeError:
        raise BpcaError(f"The model has no layer {name!r}: see its named_modules().") from None


def grad_cam(scorer: Scorer, options: Options, _seed: int) -> Steps:
    """A model with no convolution and no layer with maps is read at its input."""
    scorer.check_gradient()
    model, trace = light_copy(scorer.model), _Trace(scorer.size)
    layer = _named(model, options.layer) if options.layer else None
    for each in model.modules():
        if not isinstance(each, torch.jit.ScriptModule):
            each.register_forward_hook(trace.note)
    with with_gradients():
        image = scorer.image[None].clone().requires_grad_()
        with trace:
            [scores] = scorer(image, model)
        if layer is not None:
            choices = [each for each in trace.maps if each.layer is layer]
        else:
            choices = _usual(trace.maps, is_segmenter=sum(side > 1 for side in scorer.shape) > 1)
            if not choices and all(weights.ndim <= 2 for weights in model.parameters()):
                edge = get_gradient_edge(image)
                choices = [_LayerOutput(None, MapLayout(scorer.size), image.detach(), edge)]
        where = f"The layer {options.layer!r}" if options.layer else "The model"
        if not choices:
            raise NoGradientError(
                f"{where} gives no feature maps with a gradient, as under torch.no_grad() or in "
                "TorchScript. Choose another layer."
            )
        maps = []
        for score in scores:
            if (coarse := _weighted(score, choices)) is None:
                raise BpcaError(
                    f"{where} reaches the score only through its class token. "
                    "Choose a layer before the last attention."
                )
            maps.append(F.interpolate(coarse[None, None], scorer.size, mode="bilinear")[0, 0])
    yield 1, [Attribution(torch.stack(maps))]


METHOD = Method(
    "Grad-CAM",
    "The coarsest feature maps, each weighted by how much it raises the score.",
    grad_cam,
    defaults={"layer": ""},
    only_for=True,
    caveat="Can mislead: it reads one coarse layer, and misses all that bypasses it.",
)
