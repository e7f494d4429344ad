"""Feature maps around each pooling layer, for operators set side by side."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import torch

from bpca.analysis import networks, swaps
from bpca.analysis.networks import Entry, Network
from bpca.analysis.passage import Site, Step, as_array, passage
from bpca.analysis.picture import Picture
from bpca.analysis.structure import Retention, retentions
from bpca.cache import cached
from bpca.display import Displayed
from bpca.errors import BpcaError
from bpca.pooling import create_pool
from bpca.pooling.padding import pad_maps
from bpca.progress import Report, silent, tracked

MODES = {"same": "Same input", "swap": "Swapped in", "trained": "Trained apart"}


@dataclass(frozen=True, repr=False)
class Block:
    """(C, H, W) maps before one place where they shrink, and the smaller maps after it."""

    before: np.ndarray
    after: np.ndarray
    kept: Retention | None
    """None after a convolution, whose channels are new ones."""
    site: Site

    def __repr__(self) -> str:
        return f"Block({self.before.shape} to {self.after.shape}, {self.kept})"


@dataclass(frozen=True, eq=False)
class Column:
    """One operator's way through a network."""

    key: str = field(repr=False)
    name: str
    label: str
    pooling: str
    blocks: list[Block] = field(repr=False)
    top: list[tuple[str, float]]
    """A classifier's five likeliest classes, where the operator ran through all of it."""
    notes: tuple[str, ...] = field(default=(), repr=False)
    """What a swap replaced and left, and whether the operator's weights are untrained."""


def _block(step: Step, after: np.ndarray) -> Block:
    [kept] = retentions(step.before, [after], step.site.window)
    return Block(step.before, after, kept, step.site)


@cached
def own_maps(network: Network, picture: Picture) -> Column:
    """The maps of a network as it stands."""
    (steps, probabilities), top = passage(network, picture), []
    blocks = [
        Block(step.before, step.after, None, step.site)
        if step.site.window.kind == "conv"
        else _block(step, step.after)
        for step in steps
    ]
    if probabilities is not None:
        best = probabilities.argsort(descending=True)[:5].tolist()
        top = [(network.classes[index], probabilities[index].item()) for index in best]
    key, name = f"{network.key}/{picture.key}", network.pooling
    return Column(key, name, network.label, name, blocks, top, network.notes)


def _pooled(step: Step, pooling: str) -> np.ndarray:
    """An operator on a site's own windows, which give maps of the network's own size."""
    window, (channels, *sides), wanted = step.site.window, step.before.shape, step.after.shape[1:]
    size, stride = np.array(window.kernel_size), np.array(window.stride)
    padding = np.minimum(window.padding, size // 2)
    lacking = ((np.array(wanted) - 1) * stride + size - sides - 2 * padding).clip(min=0)
    # Rounding up adds less than a stride, at the far edge. "Same" padding is shared out.
    near = np.where(lacking >= stride, lacking // 2, 0)
    (top, left), (bottom, right) = near.tolist(), (lacking - near).tolist()
    maps = pad_maps(torch.tensor(step.before)[None], (left, right, top, bottom))
    pool = create_pool(
        pooling, window.kernel_size, window.stride, padding.tolist(), channels
    ).eval()
    return as_array(pool(maps)[..., : wanted[0], : wanted[1]])


@cached
@torch.inference_mode()
def repooled_maps(network: Network, picture: Picture, pooling: str) -> Column:
    """An operator applied to the maps that reach each place where a network shrinks them."""
    key, label = f"{network.key}/{picture.key}/{pooling}", swaps.fresh_label(pooling)
    blocks = [_block(step, _pooled(step, pooling)) for step in passage(network, picture).steps]
    return Column(key, pooling, label, pooling, blocks, [], swaps.untrained_note(pooling))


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


def choices(
    mode: str, entry: Entry, poolings: Sequence[str], calibrated: bool = True
) -> list[Choice]:
    """Operators in one network. Swaps follow the network itself, if no operator stands for it."""
    own = [entry.pooling] if mode == "swap" and entry.pooling == networks.AS_BUILT else []
    return [Choice(mode, entry, pooling, calibrated) for pooling in [*own, *poolings]]


@dataclass(frozen=True, eq=False, repr=False)
class MapComparison(Displayed):
    """Columns of maps for one picture."""

    mode: str
    title: str
    picture: Picture
    columns: list[Column]

    def __repr__(self) -> str:
        names = ", ".join(column.label for column in self.columns)
        return f"<MapComparison: {self.title}; {self.depth} blocks of {names}>"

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

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for column in self.columns for note in column.notes))

    def figures(self) -> list[dict[str, object]]:
        """What survives each block, one row for each operator."""
        named = any(column.blocks[0].site.name for column in self.columns)
        return [
            {"block": number}
            | ({"layer": block.site.name} if named else {})
            | {"operator": column.name}
            | asdict(block.kept or Retention(None, None))
            for column in self.columns
            for number, block in enumerate(column.blocks, start=1)
        ]

    def arrays(self) -> dict[str, np.ndarray]:
        """Every pooled map, as `<operator>_block<n>`, and the maps before it was pooled.

        Those are `before_block<n>` if all operators share them, or `<operator>_before_block<n>`.
        """
        arrays = {}
        for column in self.columns:
            before = "before" if self.mode == "same" else f"{column.name}_before"
            for number, block in enumerate(column.blocks, start=1):
                arrays[f"{before}_block{number}"] = block.before
                arrays[f"{column.name}_block{number}"] = block.after
        return arrays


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
    if first.mode == "trained" and any(c.entry.architecture == networks.OUTSIDE for c in choices):
        title = "Networks as they were built" if mixed else f"{kind}, as it was built"
    random = dict.fromkeys(choice.entry.name for choice in choices if choice.entry.untrained)
    warnings = tuple(f"{name} has random weights." for name in random)
    columns[0] = replace(columns[0], notes=warnings + columns[0].notes)
    return MapComparison(first.mode, title, picture, columns)
