"""What a convolution and its machine code agree on."""

from typing import NamedTuple

TILES, CHANNELS = 6, 16
"""The tiles and the output channels whose sums are kept in registers: 12 of AVX2's 16."""
AT_ONCE = 2 * TILES
"""The tiles that go through the steps together."""


class Call(NamedTuple):
    """Addresses and lengths, all in floats. The tiles are cut into parts, one for each thread."""

    maps: int
    filters: int
    bias: int
    result: int
    zeros: int
    """What is read past the edge."""
    waste: int
    """Where pixels past the edge are written."""
    scratch: int
    scratch_each: int
    point_stride: int
    inputs: int
    outputs: int
    height: int
    width: int
    down: int
    across: int
    tiles: int
    tiles_each: int
