"""Planning a formula's pass over every block of maps in the CPU's memory.

Vectors run along whichever axis is contiguous, so that one instruction serves eight blocks. How
the work is cut up depends on the shape alone, so any number of threads gives the same bits.
"""

from typing import Any, NamedTuple

import torch

from bpca.pooling.passes.calling import Loops, Result, Task, Walk
from bpca.pooling.passes.formulas import Formula
from bpca.pooling.passes.tape import Array, Tape
from bpca.pooling.sizes import Tiling, area, grid, pair

_WIDTHS = (8, 4, 1)  # LLVM splits the vectors on processors with narrower ones
_BLOCKS_PER_SLICE, _BLOCKS_PER_THREAD = 16_384, 16_384
_MAPS = Array(0, ())


class Maps(NamedTuple):
    """All that a plan depends on."""

    shape: torch.Size
    dtype: torch.dtype
    layout: torch.memory_format
    tiling: Tiling
    components: int
    per_block: bool


class Sweep:
    """Passes over the (N, C, H, W) maps that are the tape's first tensor.

    A formula's matrices are (N, rows, columns), in float64, and so is the `centre` that is taken
    from each block. With `per_block`, matrices and sums are (rows, columns, N, blocks).
    """

    def __init__(self, tape: Tape, maps: Maps) -> None:
        self.tape, self.maps = tape, maps
        self.walk, self.loops = _survey(maps)
        self.single = torch.promote_types(maps.dtype, torch.float32)
        self.work = torch.float64 if maps.per_block else self.single

    def sums(
        self,
        formula: Formula,
        grad: Array = _MAPS,
        centre: Array = _MAPS,
        finds_centre: bool = False,
    ) -> Array:
        """The formula's mean over each image, or with `per_block` its sum over each block.

        With `finds_centre`, the centre is the image's first block, from which a constant column
        measures exactly zero. It may lie far from the mean, so that pass works in float64.
        """
        kernel = self._kernel(formula, "sums", torch.float64, (), finds_centre)
        if self.walk.per_block:
            blocks = (self.tape.images, self.loops.rows * self.loops.columns)
            sums = Array(self.tape.empty((*kernel.shape, *blocks)), kernel.shape)
        else:
            sums = self.tape.matrices(kernel.shape, parts=self.loops.slices)
        self._call(kernel.address, [centre, grad, sums])
        return sums

    def scores(self, formula: Formula, *known: Array, centre: Array = _MAPS) -> Array:
        """The formula's values for each block, as pooled maps."""
        (images, channels, _, _), dtype = self.maps.shape, self.maps.dtype
        shape = (images, self.walk.components * channels, self.loops.rows, self.loops.columns)
        scores = Array(self.tape.empty(shape, dtype, self.maps.layout), ())
        kernel = self._kernel(formula, "scores", dtype, known)
        self._call(kernel.address, [centre, _MAPS, scores, *known])
        return scores

    def blocks(self, formula: Formula, grad: Array, *known: Array, centre: Array = _MAPS) -> Array:
        """The formula's values, added into each block's place. Cells of no block are zero."""
        dtype = self.single if self.walk.adds else self.maps.dtype
        blocks = Array(self.tape.empty(self.maps.shape, dtype, self.maps.layout), ())
        kernel = self._kernel(formula, "blocks", dtype, known)
        # Where neighbouring slices add to the same cells, the odd ones wait for the even ones.
        overlap = self.walk.shared > 0 and self.loops.slices > 1
        self._call(kernel.address, [centre, grad, blocks, *known], turns=1 + overlap)
        return blocks

    def _kernel(
        self,
        formula: Formula,
        result: Result,
        written: torch.dtype,
        known: tuple[Array, ...],
        finds_centre: bool = False,
    ) -> Any:
        from bpca.pooling.passes.codegen import kernel  # Only the tuned path needs llvmlite.

        dtypes = (self.maps.dtype, torch.float64 if finds_centre else self.work, written)
        shapes = tuple(matrix.shape for matrix in known)
        walk = self.walk  # What a loop ignores must not make it compile again.
        if result != "blocks":
            walk = walk._replace(adds=False, clears=False)
        if finds_centre:
            # A large block has more moments than there are registers: store them half as often.
            wider = area(walk.size) > 4 and not walk.step and self.loops.lanes % 16 == 0
            walk = walk._replace(components=1, width=16 if wider else walk.width)
        return kernel(Task(formula, result, walk, *dtypes, shapes, finds_centre))

    def _call(self, address: int, arrays: list[Array], turns: int = 1) -> None:
        loops = self.loops
        grain = -(-_BLOCKS_PER_THREAD * loops.slices // loops.blocks)
        for turn in range(turns):
            tasks = len(range(turn, loops.slices, turns))
            self.tape.call(address, tasks, grain, [*loops, tasks, turn, turns], [_MAPS, *arrays])


def _survey(maps: Maps) -> tuple[Walk, Loops]:
    (images, channels, height, width), _, layout, tiling, components, per_block = maps
    by_channel = layout == torch.channels_last
    (tall, wide), (down, across) = size, stride = pair(tiling.size), pair(tiling.stride)
    rows, columns = grid(tiling.padded((height, width)), size, stride)
    (left, _, top, _), padded = tiling.margins, any(tiling.margins)
    blocks = channels * rows * columns
    if by_channel:
        lines, first, lanes = rows, 0, channels
        strides = (0, width * channels, channels)
        pooled = (columns * components * channels, components * channels, channels)
    else:
        # A vector reads whole strides, so `span` cells from the start of its last block.
        lines, first, span = channels * rows, -(-left // across), -(-wide // across) * across
        lanes = max(0, min(columns, (left + width - span) // across + 1) - first)
        strides, pooled = (height * width, width, 1), (columns, 1, blocks)
    line = blocks // lines
    band = max(_BLOCKS_PER_SLICE // line, -(-tall // down))
    vector = next(count for count in _WIDTHS if count <= max(lanes, 1))
    walk = Walk(
        size,
        shared=max(tall - down, 0),
        step=0 if by_channel else across,
        width=vector,
        ragged=lanes % vector > 0,
        components=components,
        padded=padded,
        edges=not by_channel and lanes < columns,
        adds=padded or size != stride,
        clears=padded or size != stride or (rows * down, columns * across) != (height, width),
        per_block=per_block,
    )
    counts = (-(-lines // band), band, lines, rows, columns, lanes, first, blocks)
    window = (height, width, down, across, top, left)
    steps = (channels * height * width, *strides, components * blocks, *pooled)
    return walk, Loops._make((*counts, *window, *steps, images * rows * columns))
