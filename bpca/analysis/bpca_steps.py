"""BPCA worked through on one picture's maps, and the rows that each variant makes of them."""

from dataclasses import dataclass

import numpy as np
import torch

from bpca.pooling import BPCAUnpool2d, Decomposition, create_pool, decompose
from bpca.pooling.blocks import split_blocks
from bpca.pooling.local import local_weights
from bpca.pooling.published import published_rows
from bpca.pooling.sizes import pair


@dataclass(frozen=True, eq=False)
class Fit:
    """The library's decomposition of (C, H, W) maps as arrays, with D values to a block."""

    parts: Decomposition

    @classmethod
    def of(cls, maps: np.ndarray, kernel: int, stride: int) -> "Fit":
        return cls(decompose(torch.tensor(maps, dtype=torch.float64)[None], kernel, stride))

    @property
    def mean(self) -> np.ndarray:
        """(k, k)."""
        return self.square(self.parts.state.mean[0].numpy())

    @property
    def deviation(self) -> np.ndarray:
        """(k, k)."""
        return self.square(self.parts.state.deviation[0].numpy())

    @property
    def axis(self) -> np.ndarray:
        """The principal axis as a (k, k) filter."""
        return self.square(self.parts.state.axes[0, :, 0].numpy())

    @property
    def explained(self) -> np.ndarray:
        """(D,): each component's share of the variance."""
        return self.parts.explained[0].numpy()

    @property
    def standardised(self) -> np.ndarray:
        """(blocks, D)."""
        return self.parts.standardised.flatten(0, 3).numpy()

    @property
    def scores(self) -> np.ndarray:
        """(C, H', W', D)."""
        return self.parts.scores[0].numpy()

    def square(self, row: np.ndarray) -> np.ndarray:
        """D values as a block."""
        return row.reshape(pair(self.parts.state.kernel_size))

    def rebuilt(self, components: int) -> np.ndarray:
        """The (C, H, W) maps from their first components."""
        pooled = self.parts.pooled(components)
        return BPCAUnpool2d()(pooled, self.parts.state, components)[0].numpy()


def local_block_weights(block: np.ndarray) -> np.ndarray:
    """The (k, k) weights that `bpca-local` gives one block of a single channel."""
    row = torch.tensor(block, dtype=torch.float64).flatten()
    return local_weights(row.outer(row), row.dtype).view(block.shape).numpy()


def pool_channels(name: str, maps: np.ndarray) -> np.ndarray:
    """2×2 pooling of (C, H, W) maps."""
    return create_pool(name)(torch.tensor(maps, dtype=torch.float64)[None])[0].numpy()


def row_sources(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """The four cells of (C, H, W) maps behind each output of `bpca` or `bpca-published`.

    Row i holds flat indices into the maps, and its score is the i-th value of the flat output.
    """
    places = torch.arange(int(np.prod(shape))).view(1, *shape)
    if name == "bpca-published":
        return published_rows(places, 2, 2).movedim(3, 1).flatten(0, 3).numpy()
    return split_blocks(places, 2, 2).flatten(0, 3).numpy()
