"""A picture's way through a network: the maps on either side of each place where they shrink."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bpca.analysis.networks import Network
from bpca.analysis.picture import Picture
from bpca.cache import cached
from bpca.errors import BpcaError
from bpca.models import CLASSIFICATION, Stage
from bpca.models.adapted import Adapted
from bpca.models.fields import Field, FieldTracker
from bpca.models.inference import finite
from bpca.pooling.places import OTHER, Window, find_places

_HALVING = Window(OTHER, (2, 2), (2, 2), (0, 0))


@dataclass(frozen=True)
class Site:
    """A place where the maps shrink. The pooling layers of this package's networks have no name."""

    name: str
    window: Window
    field: Field | None
    channels: int
    """How many the network makes there."""


class Step(NamedTuple):
    """(C, H, W) maps before a site, and the network's own after it."""

    site: Site
    before: np.ndarray
    after: np.ndarray


class Passage(NamedTuple):
    steps: list[Step]
    probabilities: Tensor | None
    """A classifier's."""


def receptive_fields(model: Any, stages: Sequence[Stage], size: int) -> list[Field]:
    """Each stage's field in one of this package's networks, whatever its pooling."""

    def reach(layers: nn.Module) -> int:
        weights = (getattr(layer, "weight", None) for layer in layers.modules())
        return sum(w.shape[-1] - 1 for w in weights if w is not None and w.ndim == 4)

    width, fields = 1.0 + reach(getattr(model, "entry", nn.Identity())), []
    offset = (1 - size / stages[0].before.shape[-1]) / 2  # A strided entry skips the odd pixels.
    for block, stage in zip(model.blocks, stages, strict=True):
        width += (reach(block) + 1) * size / stage.before.shape[-1]
        fields.append(Field(width / size, offset / size, 1 / stage.after.shape[-1]))
    return fields


def as_array(maps: Any) -> np.ndarray:
    """The first of a batch's maps, which must be numbers."""
    values = maps[0].float().cpu().contiguous()
    finite(torch.stack(values.aminmax()))
    return values.numpy()


def _staged(network: Network, images: Tensor) -> Passage:
    stages = network.stages(images)
    fields = receptive_fields(network.predict.network, stages, network.entry.size)
    steps = [
        Step(Site("", _HALVING, field, after.shape[1]), as_array(before), as_array(after))
        for (before, after), field in zip(stages, fields, strict=True)
    ]
    is_classifier = network.entry.task == CLASSIFICATION
    return Passage(steps, finite(network.predict(images)[0].cpu()) if is_classifier else None)


def _traced(network: Network, adapted: Adapted, images: Tensor) -> Passage:
    inputs = adapted.prepared(images)
    tracker = FieldTracker(inputs)
    # An operator that was swapped in may reach past its window, so those maps get no field.
    with tracker if network.origin == "trained" else nullcontext():
        survey = find_places(adapted.model, inputs, maps=True)
    steps = [
        Step(
            Site(place.name, place.window, tracker.field(place.after), place.shape_after[1]),
            as_array(place.before),
            as_array(place.after),
        )
        for place in survey.places
        # Windowed attention may pool pieces of a picture as if they were a batch.
        if place.window.shrinks and place.after is not None and place.shape_before[:-3] == (1,)
    ]
    if not steps:
        raise BpcaError(
            f"{network.entry.name} has no pooling and no strided convolution, so there is no place "
            "to compare operators at. Its predictions can still be explained."
        )
    if network.entry.task != CLASSIFICATION:
        return Passage(steps, None)
    return Passage(steps, finite(adapted.logits(survey.output, images)[0].softmax(0).cpu()))


@cached
@torch.inference_mode()
def passage(network: Network, picture: Picture) -> Passage:
    """It only reads the network, so threads may share that."""
    images = picture.tensor(network.entry.size)[None].to(network.device)
    inner = network.predict.network
    with network.room():
        if isinstance(inner, Adapted):
            return _traced(network, inner, images)
        return _staged(network, images)
