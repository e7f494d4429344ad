"""A window's size, stride and padding, as `nn.MaxPool2d` takes them: a number or a pair."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from bpca.errors import BpcaError

Size = int | tuple[int, int]
"""One number for both ways, or (down, across). A checked size is a pair only if they differ."""
Margins = tuple[int, int, int, int]
"""Left, right, top and bottom, as `F.pad` takes them."""
NO_MARGINS = (0, 0, 0, 0)


class Tiling(NamedTuple):
    """Where a map's blocks lie. Cells in the margins repeat the nearest edge cell."""

    size: Size
    stride: Size
    margins: Margins = NO_MARGINS

    def padded(self, sides: Sequence[int]) -> tuple[int, int]:
        """A map's height and width with the margins."""
        left, right, top, bottom = self.margins
        return top + sides[0] + bottom, left + sides[1] + right


def pair(size: int | Sequence[int]) -> tuple[int, int]:
    return (size[0], size[-1]) if isinstance(size, tuple | list) else (size, size)  # type: ignore[return-value]


def area(size: Size) -> int:
    """How many values a block holds."""
    return math.prod(pair(size))


def shown(size: Size) -> str:
    """As 3×3."""
    return "{}×{}".format(*pair(size))


def checked_size(name: str, size: int | Sequence[int], least: int = 1) -> Size:
    sides: Sequence[Any] = size if isinstance(size, tuple | list) else [size]
    whole = all(isinstance(side, Integral) and not isinstance(side, bool) for side in sides)
    if len(sides) not in (1, 2) or not whole or min(sides) < least:
        raise BpcaError(f"{name} must be a whole number, {least} or more, or a pair, not {size!r}.")
    down, across = map(int, pair(sides))
    return down if down == across else (down, across)


def checked_window(
    kernel_size: int | Sequence[int], stride: int | Sequence[int] | None
) -> tuple[Size, Size]:
    """The kernel size, and the stride, which defaults to it."""
    size = checked_size("kernel_size", kernel_size)
    return size, size if stride is None else checked_size("stride", stride)


def checked_padding(padding: int | Sequence[int], size: Size, advice: str = "") -> Size:
    checked = checked_size("padding", padding, 0)
    if any(2 * margin > side for margin, side in zip(pair(checked), pair(size), strict=True)):
        raise BpcaError(
            f"padding must be at most half a {shown(size)} block, not {padding}.{advice}"
        )
    return checked


def grid(sides: Sequence[int], size: Size, stride: Size) -> list[int]:
    """How many whole blocks fit down and across a map."""
    each = zip(sides, pair(size), pair(stride), strict=True)
    return [(side - block) // step + 1 for side, block, step in each]


def margins(
    sides: Sequence[int], size: Size, stride: Size, padding: Size, ceil_mode: bool = False
) -> Margins:
    """What a map needs around it, for its whole blocks to be the windows of `nn.MaxPool2d`."""
    found = []
    for side, block, step, before in zip(sides, *map(pair, (size, stride, padding)), strict=True):
        span = side + 2 * before - block
        extra = -span % step if ceil_mode else 0
        starts_inside = extra and span + extra < side + before
        found.append((before, before + (extra if starts_inside else 0)))
    return (*found[1], *found[0])
