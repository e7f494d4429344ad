"""Shift consistency: how alike an operator's outputs are before and after its input moves."""

import numpy as np


def shifted(maps: np.ndarray, by: int) -> np.ndarray:
    """(..., H, W) maps moved to the right; what leaves comes back in on the left."""
    return np.roll(maps, by, axis=-1)


def consistency(before: np.ndarray, after: np.ndarray, cells: int = 0) -> float:
    """Lin's concordance of two (..., H, W) outputs, once `after` is moved back by whole `cells`.

    It is 1 only if they are equal, and is the same in any units. Several channels give their mean.
    """
    if before.ndim > 2:
        return float(
            np.mean([consistency(a, b, cells) for a, b in zip(before, after, strict=True)])
        )
    a, b = before[:, : before.shape[1] - cells], after[:, cells:]
    if np.allclose(a, b, atol=1e-5):
        return 1.0
    covariance = ((a - a.mean()) * (b - b.mean())).mean()
    return float(2 * covariance / (a.var() + b.var() + (a.mean() - b.mean()) ** 2))
