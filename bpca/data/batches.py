"""Pictures at a network's size, with what they are scored against, a batch at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from bpca.data.examples import Example
from bpca.data.images import to_tensor
from bpca.data.mask_key import MaskKey
from bpca.data.segmentation import read_pair
from bpca.memory import MB, room

BATCH = 8

Truth = np.ndarray | int

_MASK_BYTES = 64 * MB  # Masks stay at their own size, so very large ones end a batch early.


def batches(
    examples: Iterable[Example], key: MaskKey | None, size: int
) -> Iterator[tuple[Tensor, list[Truth]]]:
    """(N, 3, size, size) pictures, with their classes or with the masks that `key` reads."""
    batch: list[tuple[Tensor, Truth]] = []
    for example in examples:
        batch.append(_read(example, key, size))
        if len(batch) == BATCH or sum(np.size(truth) for _, truth in batch) > _MASK_BYTES:
            yield _stacked(batch)
            batch = []
    if batch:
        yield _stacked(batch)


def _stacked(batch: list[tuple[Tensor, Truth]]) -> tuple[Tensor, list[Truth]]:
    return torch.stack([picture for picture, _ in batch]), [truth for _, truth in batch]


@room()
def _read(example: Example, key: MaskKey | None, size: int) -> tuple[Tensor, Truth]:
    if isinstance(example.label, int):
        return to_tensor(example.picture(), size), example.label
    assert key is not None
    picture, mask = read_pair(example, key)
    return to_tensor(picture, size), mask
