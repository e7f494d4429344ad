"""What a sweep and its machine code agree on.

A line is one row of blocks: of all channels where they lie side by side, and else of one channel.
A slice is a few lines of one image, and is what a thread takes at a time.
"""

from typing import Literal, NamedTuple

import torch

from bpca.pooling.passes.formulas import Formula

Result = Literal["sums", "scores", "blocks"]


class Walk(NamedTuple):
    """What the code must know of the blocks before it is compiled."""

    size: tuple[int, int]
    shared: int
    """How many of a block's rows the block above it has too."""
    step: int
    """How far apart a vector's blocks lie in a row, or zero if they are one block's channels."""
    width: int
    """How many blocks a vector holds."""
    ragged: bool
    """Whether the last vector of a run must repeat some blocks."""
    components: int
    padded: bool
    edges: bool
    """Whether vectors leave out some blocks at a row's ends, lest they read past them."""
    adds: bool
    """Whether a cell may belong to several blocks, or lie between two."""
    clears: bool
    """Whether the gradient starts from zeros: it adds, or some cells belong to no block."""
    per_block: bool
    """Whether each block has sums and matrices of its own, rather than each image."""


class Task(NamedTuple):
    """All that sets one compiled loop apart from another."""

    formula: Formula
    result: Result
    walk: Walk
    read: torch.dtype
    work: torch.dtype
    written: torch.dtype
    known: tuple[tuple[int, ...], ...]
    """The shapes of the formula's matrices."""
    finds_centre: bool
    """Whether the centre is the image's first block, and is written rather than read."""


class Loops(NamedTuple):
    """The loops' lengths, the window, and the strides in elements."""

    slices: int
    band: int
    """Lines in a slice."""
    lines: int
    rows: int
    columns: int
    lanes: int
    """Channels in a block, or else the blocks of a row that vectors take."""
    first: int
    """The first of those blocks."""
    blocks: int
    """Of an image, over all channels."""
    height: int
    width: int
    down: int
    across: int
    top: int
    left: int
    maps_image: int
    maps_plane: int
    maps_row: int
    maps_column: int
    pooled_image: int
    pooled_line: int
    pooled_column: int
    pooled_component: int
    known_item: int
    """Between the entries of a block's own matrix."""


class Operands(NamedTuple):
    """One call's share of the slices, and its arrays. The formula's matrices follow."""

    tasks: int
    turn: int
    turns: int
    """Of an image's `tasks`, number i is its slice i · turns + turn."""
    maps: int
    centre: int
    grad: int
    result: int
