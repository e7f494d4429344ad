"""How much of a map survives pooling. Neither figure changes with a channel's gain or offset."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_EDGE_SHARE = 0.1


@dataclass(frozen=True)
class Retention:
    """Means over the channels that vary; None where no channel does."""

    structure: float | None
    """The correlation of a map with its pooled form, enlarged again."""
    edges: float | None
    """The share of a map's steepest tenth that is also in the enlarged form's steepest tenth."""


def _steepest(maps: Tensor) -> np.ndarray:
    across, down = maps.diff(dim=2)[:, :-1], maps.diff(dim=1)[:, :, :-1]
    slopes = (across.square() + down.square()).flatten(1).numpy()
    rank = int(slopes.shape[1] * (1 - _EDGE_SHARE))
    # The margin keeps equal slopes together, whatever rounding does to them.
    threshold = np.partition(slopes, rank, axis=1)[:, rank, None] * (1 - 1e-3)
    return (slopes >= threshold) & (slopes > 0)


def _unit(maps: Tensor) -> Tensor:
    shifted = (maps - maps[:, :1, :1]).flatten(1)
    return F.normalize(shifted - shifted.mean(dim=1, keepdim=True), dim=1)


@torch.inference_mode()
def retention(before: Tensor, after: Tensor) -> Retention:
    """Compare (C, H, W) maps with their (C, h, w) pooled forms, channel by channel."""
    before, after = (maps.float().cpu().contiguous() for maps in (before, after))
    varies = before.amax(dim=(1, 2)) > before.amin(dim=(1, 2))
    if not varies.any():
        return Retention(None, None)
    before, after = before[varies], after[varies]
    enlarged = F.interpolate((after - after[:, :1, :1])[None], before.shape[1:], mode="bilinear")[0]
    structure = torch.linalg.vecdot(_unit(before), _unit(enlarged)).mean().item()
    edges = _steepest(before)
    found = edges.sum(axis=1)
    shares = (edges & _steepest(enlarged)).sum(axis=1)[found > 0] / found[found > 0]
    return Retention(structure, float(shares.mean()) if shares.size else None)
