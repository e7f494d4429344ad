"""Applying a formula to every 2×2 block of maps in the CPU's memory.

Blocks are visited by image, `outer` index, `inner` index and lane. Lanes run along whichever axis
is contiguous, so that one instruction serves eight blocks. A thread takes whole outer slices.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from bpca.pooling.blocks import is_channels_last
from bpca.pooling.passes.calling import Formula, Loops, Result
from bpca.pooling.passes.threads import torch_parallel_for

_BLOCKS_PER_THREAD = 16_384


def _cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


class Sweep:
    """One pass over (N, C, H, W) maps.

    `known` is float64: (N, P, 1), or (N, P, outers) to give each outer slice its own P values.
    With `per_block`, a slice is one block with all its channels.
    """

    def __init__(self, maps: Tensor, per_block: bool = False) -> None:
        self.images, channels, height, width = maps.shape
        rows, columns = height // 2, width // 2
        self.pooled_shape = (self.images, channels, rows, columns)
        self.blocks_per_image = blocks = channels * rows * columns
        across_channels = per_block or is_channels_last(maps)
        self.format = torch.channels_last if across_channels else torch.contiguous_format
        self.dtype = maps.dtype
        self.maps = self._dense(maps, torch.float32 if maps.dtype == torch.half else maps.dtype)
        image, line = channels * height * width, channels * width
        wrap = (columns, 2 * (line - columns * channels) if per_block else 0)
        # `step` is how far apart two lanes' blocks lie.
        if per_block:
            self.step, loops = 1, (rows * columns, 1, channels)
            source, pooled = (2 * channels, 0, line, channels), (channels, 0)
        elif across_channels:
            self.step, loops = 1, (rows, columns, channels)
            source, pooled = (
                (2 * line, 2 * channels, line, channels),
                (columns * channels, channels),
            )
        elif width == 2:
            self.step, loops = 4, (channels, 1, rows)
            source, pooled = (height * width, 0, width, 1), (rows, 0)
        else:
            self.step, loops = 2, (channels, rows, columns)
            source, pooled = (height * width, 2 * width, width, 1), (rows * columns, columns)
        self.layout = Loops(*loops, image, *source, blocks, *pooled, *wrap)

    def sums(self, formula: Formula, known: Tensor, grad: Tensor | None = None) -> Tensor:
        """Each of the formula's S values, summed over each outer slice: (S, N, outers)."""
        kernel = self._kernel(formula, "sums", known)
        sums = known.new_empty(kernel.values, self.images, self.layout.outers)
        return self._run(kernel.address, known, grad, sums)

    def scores(self, formula: Formula, known: Tensor) -> Tensor:
        """The formula's one value for each block, as pooled maps."""
        kernel = self._kernel(formula, "scores", known)
        scores = self._empty(self.pooled_shape)
        return _cast(self._run(kernel.address, known, None, scores), self.dtype)

    def blocks(self, formula: Formula, known: Tensor, grad: Tensor) -> Tensor:
        """The formula's four values in each block's place, and zero in an odd row or column."""
        kernel = self._kernel(formula, "blocks", known)
        blocks = self._empty(self.maps.shape)
        if blocks.shape[2] % 2:
            blocks[:, :, -1] = 0
        if blocks.shape[3] % 2:
            blocks[..., -1] = 0
        return _cast(self._run(kernel.address, known, grad, blocks), self.dtype)

    def _kernel(self, formula: Formula, result: Result, known: Tensor) -> Any:
        from bpca.pooling.passes.codegen import kernel  # Only the tuned path needs llvmlite.

        return kernel(formula, result, self.maps.dtype, self.step, known.shape[1])

    def _run(self, address: int, known: Tensor, grad: Tensor | None, result: Tensor) -> Tensor:
        slices = self.images * self.layout.outers
        grad = self.maps if grad is None else self._dense(grad, self.maps.dtype)
        steps = (step * (side > 1) for side, step in zip(known.shape, known.stride(), strict=True))
        pointers = (array.data_ptr() for array in (self.maps, grad, result, known))
        numbers = (*self.layout, *pointers, *steps, slices)
        grain = 1 + _BLOCKS_PER_THREAD * self.layout.outers // self.blocks_per_image
        parallel_for = torch_parallel_for()
        assert parallel_for
        if parallel_for(0, slices, grain, address, (ctypes.c_int64 * len(numbers))(*numbers)):
            raise RuntimeError("torch could not run a BPCA pass on its threads.")
        return result

    def _dense(self, tensor: Tensor, dtype: torch.dtype) -> Tensor:
        return _cast(tensor, dtype).resolve_neg().contiguous(memory_format=self.format)

    def _empty(self, shape: Sequence[int]) -> Tensor:
        return torch.empty(shape, dtype=self.maps.dtype, device="cpu", memory_format=self.format)
