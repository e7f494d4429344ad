"""Calls of machine code, planned once for a shape and then only repeated.

Reading a small map takes less time than starting a few of torch's operations. A replay asks torch
for empty tensors and for threads, and nothing else.
"""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bpca.pooling.passes.threads import torch_parallel_for

_BYTES_PER_THREAD = 2**21


class Array(NamedTuple):
    """What stands for a tensor while the calls are planned."""

    number: int
    shape: tuple[int, ...]
    """Of one image's matrix, or of one block's. It is empty for maps."""
    parts: int = 1
    """How many matrices an image has, that are still to be added up."""


class _Call(NamedTuple):
    address: int
    tasks: int
    grain: int
    numbers: bytes
    arrays: list[int]
    pack: Any


class Tape:
    """Takes `given` tensors, and makes the others."""

    def __init__(self, images: int, image_bytes: int, given: int) -> None:
        self.images, self.image_bytes, self.given = images, image_bytes, given
        self.empties: list[tuple[torch.Size, tuple[int, ...], torch.dtype]] = []
        self.calls: list[_Call] = []
        self.kept: list[object] = []
        """What owns any other memory that the calls read."""

    def empty(
        self,
        shape: Sequence[int],
        dtype: torch.dtype = torch.float64,
        layout: torch.memory_format = torch.contiguous_format,
    ) -> int:
        """The number of a new tensor."""
        model = torch.empty(shape, device="meta", memory_format=layout)
        self.empties.append((model.shape, model.stride(), dtype))
        return self.given + len(self.empties) - 1

    def matrices(self, shape: tuple[int, ...], parts: int = 1) -> Array:
        """New (N, rows, columns) float64 matrices."""
        return Array(self.empty((self.images * parts, *shape)), shape, parts)

    def call(
        self, address: int, tasks: int, grain: int, numbers: Sequence[int], arrays: Sequence[Array]
    ) -> None:
        """Plan `void(int64 begin, int64 end, int64 *numbers_then_the_arrays_addresses)`.

        Each image has `tasks` tasks in turn, of which a thread takes `grain` or more.
        """
        packed, pack = (
            struct.pack(f"{len(numbers)}q", *numbers),
            struct.Struct(f"{len(arrays)}Q").pack,
        )
        self.calls.append(_Call(address, tasks, grain, packed, [a.number for a in arrays], pack))

    def replay(self, given: Sequence[Tensor]) -> list[Tensor]:
        """All the tensors, by number, after the calls."""
        new, parallel_for = given[0].new_empty_strided, torch_parallel_for()
        assert parallel_for
        tensors = [
            *given,
            *[new(shape, strides, dtype=dtype) for shape, strides, dtype in self.empties],
        ]
        addresses = [tensor.data_ptr() for tensor in tensors]
        # A few images go through all the calls, so that the second pass finds them in the cache.
        few = 1 + _BYTES_PER_THREAD * torch.get_num_threads() // self.image_bytes
        for first in range(0, self.images, few):
            last = min(first + few, self.images)
            for address, tasks, grain, numbers, arrays, pack in self.calls:
                context = numbers + pack(*[addresses[number] for number in arrays])
                if parallel_for(first * tasks, last * tasks, grain, address, context):
                    raise RuntimeError("torch could not run a BPCA pass on its threads.")
        return tensors
