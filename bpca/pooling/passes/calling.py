"""What a sweep and its machine code agree on."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

Formula = Callable[[Sequence[Any], Any, Sequence[Any]], Sequence[Any]]
Result = Literal["sums", "scores", "blocks"]


class Loops(NamedTuple):
    """The loops' lengths, and the strides in elements of the maps and of the pooled maps."""

    outers: int
    inners: int
    lanes: int
    maps_image: int
    maps_outer: int
    maps_inner: int
    maps_row: int
    maps_column: int
    pooled_image: int
    pooled_outer: int
    pooled_inner: int
    wrap: int
    maps_wrap: int
    """What the maps' offset gains each time `wrap` outer slices have passed."""


class Operands(NamedTuple):
    """The addresses of one call's arrays, and the strides of `known` and of the sums."""

    maps: int
    grad: int
    result: int
    known: int
    known_image: int
    known_item: int
    known_outer: int
    sums_item: int
