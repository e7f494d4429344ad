"""How much of a sampled map is chance, judged from its own run."""

import torch
from torch import Tensor


def correlations(first: Tensor, second: Tensor) -> Tensor:
    """Pearson's r between two sets of (Z, H, W) maps, for each zone; NaN where one is flat."""
    centred = [maps.flatten(1).double() for maps in (first, second)]
    one, other = (maps - maps.mean(1, keepdim=True) for maps in centred)
    return (one * other).sum(1) / (one.norm(dim=1) * other.norm(dim=1))


def reliability(whole: Tensor, first: Tensor, second: Tensor) -> tuple[float, ...]:
    """A map's expected correlation with an endless run's, from the maps of its run's two halves.

    Halves that correlate at r make a whole of which 2r / (1 + r) is signal (Spearman and Brown).
    """
    alike = correlations(first, second).nan_to_num(0).clamp(0, 1)
    is_flat = whole.amax((1, 2)) == whole.amin((1, 2))
    return tuple(torch.where(is_flat, 1, (2 * alike / (1 + alike)).sqrt()).tolist())
