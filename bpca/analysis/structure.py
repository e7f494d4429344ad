"""How much of a map survives pooling. Neither figure changes with a channel's gain or offset."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bpca.pooling.places import Window

_EDGE_SHARE = 0.1
_AT_ONCE = 2**16  # Values in a batch of channels: its intermediate results stay in the cache.


@dataclass(frozen=True)
class Retention:
    """Means over the channels that vary; None where no channel does."""

    structure: float | None
    """The correlation of a map with its pooled form, enlarged again."""
    edges: float | None
    """The share of a map's steepest tenth that is also in the enlarged form's steepest tenth."""


def _steepest(maps: np.ndarray) -> np.ndarray:
    corner = maps[:, :-1, :-1]
    across, down = maps[:, :-1, 1:] - corner, maps[:, 1:, :-1] - corner
    slopes = np.square(across, out=across)
    slopes += np.square(down, out=down)
    slopes = slopes.reshape(len(maps), -1)
    if not slopes.size:
        return slopes > 0
    rank = int(slopes.shape[1] * (1 - _EDGE_SHARE))
    # The margin keeps equal slopes together, whatever rounding does to them.
    threshold = np.partition(slopes, rank, axis=1)[:, rank, None] * (1 - 1e-3)
    return slopes >= np.maximum(threshold, np.finfo(np.float32).smallest_subnormal)


def _centred(maps: np.ndarray) -> np.ndarray:
    shifted = (maps - maps[:, :1, :1]).reshape(len(maps), -1)
    shifted -= shifted.mean(axis=1, keepdims=True)
    return shifted


def _spread(side: int, count: int, window: Window | None, axis: int) -> tuple[np.ndarray, ...]:
    """For each of `side` cells: the two pooled cells whose windows' centres lie on either side."""
    step, first = side / count, (side / count - 1) / 2
    if window:
        step, first = window.stride[axis], (window.kernel_size[axis] - 1) / 2 - window.padding[axis]
    at = ((np.arange(side) - first) / step).clip(0, count - 1)
    return at.astype(int), np.ceil(at).astype(int), (at % 1).astype(np.float32)


def _enlarged(maps: np.ndarray, low: np.ndarray, high: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Linearly, down the rows. Equal neighbours give exactly their value."""
    start, rise = maps.take(low, axis=1), maps.take(high, axis=1)
    rise -= start
    rise *= share[:, None]
    return np.add(start, rise, out=start)


def retentions(
    before: np.ndarray, afters: list[np.ndarray], window: Window | None = None
) -> list[Retention]:
    """Compare (C, H, W) maps with each of their (C, h, w) pooled forms, channel by channel.

    A pooled cell stands at the centre of its `window`. With none, the cells tile the map.
    """
    varying = np.flatnonzero(np.ptp(before, axis=(1, 2)) > 0)
    if not varying.size:
        return [Retention(None, None)] * len(afters)
    spreads = [
        [_spread(before.shape[axis + 1], after.shape[axis + 1], window, axis) for axis in (0, 1)]
        for after in afters
    ]
    structures, shares = np.zeros((2, len(afters)))
    with_edges = 0
    for channels in np.array_split(varying, min(-(-before.size // _AT_ONCE), varying.size)):
        maps = before[channels]
        own, edges = _centred(maps), _steepest(maps)
        length, found = np.sqrt(np.vecdot(own, own)), _counts(edges)
        with_edges += int(np.count_nonzero(found))
        for index, (after, (down, across)) in enumerate(zip(afters, spreads, strict=True)):
            pooled = after[channels]
            wide = _enlarged((pooled - pooled[:, :1, :1]).swapaxes(1, 2), *across)
            enlarged = _enlarged(wide.swapaxes(1, 2), *down)
            shares[index] += (_counts(edges & _steepest(enlarged)) / found.clip(min=1)).sum()
            other = enlarged.reshape(len(maps), -1)
            other -= other.mean(axis=1, keepdims=True)
            lengths = length.clip(min=1e-12) * np.sqrt(np.vecdot(other, other)).clip(min=1e-12)
            structures[index] += (np.vecdot(own, other) / lengths).sum()
    return [
        Retention(float(total / varying.size), float(share / with_edges) if with_edges else None)
        for total, share in zip(structures, shares, strict=True)
    ]


def _counts(marks: np.ndarray) -> np.ndarray:
    return np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1)


@torch.inference_mode()
def retention(before: Tensor, after: Tensor) -> Retention:
    """`retentions` for one pooled form whose cells tile the map."""
    maps, pooled = (each.float().cpu().contiguous().numpy() for each in (before, after))
    return retentions(maps, [pooled])[0]
