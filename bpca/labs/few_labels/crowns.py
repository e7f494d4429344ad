"""Crown patches as a camera above the forest would see them, pooled to one number a band."""

import numpy as np
import torch

from bpca.pooling import create_pool, find_pooling

BANDS = ("Leaves", "Blossom")

_HALVINGS = 3
SIDE = 2**_HALVINGS
_NOISE = np.array([3.0, 0.3], np.float32)[:, None, None, None]
_FLOWERING = 0.12
_CROWN = np.hypot(*(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)) < SIDE / 2


def photograph(traits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(2, N, 8, 8) patches of (2, N) traits.

    Leaf colour fills the crown, under heavy noise. Blossom shows only in a few scattered pixels.
    """
    shape = (traits.shape[1], SIDE, SIDE)
    flowers = _CROWN & (rng.random(shape) < _FLOWERING)
    cover = np.stack([np.broadcast_to(_CROWN, shape), flowers])
    return traits[..., None, None] * cover + _NOISE * rng.standard_normal((2, *shape), np.float32)


def pool_down(patches: np.ndarray, pooling: str) -> np.ndarray:
    """(2, N): the patches, pooled until one value is left.

    Each band is one image with a channel a tree, so BPCA fits its axis to the whole forest.
    """
    maps = torch.from_numpy(patches)
    if find_pooling(pooling).learns:  # Weights across the channels would mix the trees.
        maps = maps.flatten(0, 1)[:, None]
    layer = create_pool(pooling, channels=maps.shape[1]).to(maps.dtype).eval()
    with torch.no_grad():
        for _ in range(_HALVINGS):
            maps = layer(maps)
    return maps.mean((2, 3)).numpy().reshape(patches.shape[:2])


def pooled_features(traits: np.ndarray, patches: np.ndarray, pooling: str) -> np.ndarray:
    """(2, N) pooled values, given the traits' mean and spread so that operators' units drop out."""
    values = pool_down(patches, pooling)
    scores = (values - values.mean(1, keepdims=True)) / (values.std(1, keepdims=True) + 1e-6)
    return scores * traits.std(1, keepdims=True) + traits.mean(1, keepdims=True)
