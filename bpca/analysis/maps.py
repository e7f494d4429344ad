"""Feature maps around each pooling layer, for operators set side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bpca.analysis import networks
from bpca.analysis.networks import Entry, Network
from bpca.analysis.picture import Picture
from bpca.analysis.structure import Retention, retention
from bpca.cache import cached
from bpca.errors import BpcaError
from bpca.models import CLASSIFICATION, Stage
from bpca.models.inference import finite
from bpca.pooling import POOLINGS, create_pool
from bpca.progress import Report, silent, tracked

MODES = {"same": "Same input", "swap": "Swapped in", "trained": "Trained apart"}


@dataclass(frozen=True)
class Block:
    """(C, H, W) maps before one pooling layer and (C, h, w) maps after it."""

    before: np.ndarray
    after: np.ndarray
    kept: Retention
    field: tuple[float, float]
    """An output's receptive field, in picture sides: its width, and its centre's offset."""


@dataclass(frozen=True, eq=False)
class Column:
    """One operator's way through a network."""

    key: str
    name: str
    label: str
    pooling: str
    blocks: list[Block]
    top: list[tuple[str, float]]
    """A classifier's five likeliest classes, where the operator ran through all of it."""


def receptive_fields(model: Any, stages: Sequence[Stage], size: int) -> list[tuple[float, float]]:
    """`Block.field` for each stage, from the sizes of the filters on the way to it."""

    def reach(layers: nn.Module) -> int:
        weights = (getattr(layer, "weight", None) for layer in layers.modules())
        return sum(w.shape[-1] - 1 for w in weights if w is not None and w.ndim == 4)

    width, fields = 1.0 + reach(getattr(model, "entry", nn.Identity())), []
    offset = (1 - size / stages[0].before.shape[-1]) / 2  # A strided entry skips the odd pixels.
    for block, stage in zip(model.blocks, stages, strict=True):
        width += (reach(block) + 1) * size / stage.before.shape[-1]
        fields.append((width / size, offset / size))
    return fields


def _array(maps: Tensor) -> np.ndarray:
    return finite(maps[0].float().cpu()).contiguous().numpy()


def _block(before: np.ndarray, after: Tensor, field: tuple[float, float]) -> Block:
    pooled = _array(after)
    return Block(
        before, pooled, retention(torch.from_numpy(before), torch.from_numpy(pooled)), field
    )


@cached
@torch.inference_mode()
def own_maps(network: Network, picture: Picture) -> Column:
    """The maps of a network as it stands."""
    images, entry = picture.tensor(network.entry.size)[None], network.entry
    stages, top = network.stages(images), []
    fields = receptive_fields(network.predict.network, stages, entry.size)
    blocks = [_block(_array(s.before), s.after, f) for s, f in zip(stages, fields, strict=True)]
    if entry.task == CLASSIFICATION:
        probabilities = finite(network.predict(images.to(network.device))[0].cpu())
        best = probabilities.argsort(descending=True)[:5].tolist()
        top = [(network.classes[index], probabilities[index].item()) for index in best]
    key, label = f"{network.key}/{picture.key}", POOLINGS[network.pooling].label
    return Column(key, network.pooling, label, network.pooling, blocks, top)


@cached
@torch.inference_mode()
def repooled_maps(network: Network, picture: Picture, pooling: str) -> Column:
    """An operator applied to the maps that reach each of a network's own pooling layers."""
    own, pool = own_maps(network, picture), create_pool(pooling).eval()
    blocks = [_block(b.before, pool(torch.tensor(b.before)[None]), b.field) for b in own.blocks]
    return Column(f"{own.key}/{pooling}", pooling, POOLINGS[pooling].label, pooling, blocks, [])


@dataclass(frozen=True)
class Choice:
    """One column to compute: an operator in a network, in one of the `MODES`."""

    mode: str
    entry: Entry
    pooling: str
    calibrated: bool = True

    def column(self, picture: Picture, device: str = "auto") -> Column:
        network = networks.load(self.entry, device)
        if self.mode == "same":
            return repooled_maps(network, picture, self.pooling)
        return own_maps(networks.swapped(network, self.pooling, self.calibrated), picture)


@dataclass(frozen=True, eq=False)
class MapComparison:
    """Columns of maps for one picture."""

    mode: str
    title: str
    picture: Picture
    columns: list[Column]

    @property
    def key(self) -> tuple[str, ...]:
        return (self.mode, *(column.key for column in self.columns))

    @property
    def depth(self) -> int:
        """The number of blocks that every column has."""
        return min(len(column.blocks) for column in self.columns)

    @property
    def channels_match(self) -> bool:
        """Whether there are columns to compare in which one channel is one filter's."""
        return self.mode != "trained" and len(self.columns) > 1

    def figures(self) -> list[dict[str, object]]:
        """What survives each block, one row for each operator."""
        return [
            {"block": number, "operator": column.name}
            | {"structure": block.kept.structure, "edges": block.kept.edges}
            for column in self.columns
            for number, block in enumerate(column.blocks, start=1)
        ]

    def arrays(self) -> dict[str, np.ndarray]:
        """Every pooled map, as `<operator>_block<n>`."""
        return {
            f"{column.name}_block{number}": block.after
            for column in self.columns
            for number, block in enumerate(column.blocks, start=1)
        }


def standardised(maps: np.ndarray) -> np.ndarray:
    """Each (..., H, W) map less its own mean, over its own spread. A flat one becomes zeros."""
    each: dict[str, Any] = {"axis": (-2, -1), "keepdims": True}
    varies = np.ptp(maps, **each) > 1e-5 * np.abs(maps).max(**each)
    return (maps - maps.mean(**each)) / np.where(varies, maps.std(**each), np.inf)


@cached
def channel_gaps(comparison: MapComparison, index: int) -> np.ndarray:
    """For each channel of a block, the mean gap between two operators' standardised maps."""
    if not comparison.channels_match:
        raise BpcaError(
            "Ordering by difference needs two operators or more in one network: "
            "the channels of networks trained apart do not match."
        )
    scaled = [standardised(column.blocks[index].after) for column in comparison.columns]
    return np.mean([np.abs(a - b).mean(axis=(1, 2)) for a, b in combinations(scaled, 2)], axis=0)


def compare(
    picture: Picture,
    choices: Sequence[Choice],
    report: Report = silent,
    device: str = "auto",
) -> MapComparison:
    """Compute each column. Separately trained networks are named in full if their kinds differ."""
    first, columns = choices[0], []
    mixed = not networks.differ_only_in_pooling(choice.entry for choice in choices)
    for choice in tracked(choices, report):
        column, entry = choice.column(picture, device), choice.entry
        columns.append(replace(column, name=entry.name, label=entry.label) if mixed else column)
    kind = "Networks" if mixed else first.entry.family_label
    calibration = "calibrated" if first.calibrated else "not calibrated"
    title = {
        "same": f"{kind}: the same input to each operator",
        "swap": f"{kind}: each operator swapped in, {calibration}",
        "trained": f"{kind} trained apart, each with its own pooling",
    }[first.mode]
    return MapComparison(first.mode, title, picture, columns)
