"""Where a layer's output lies in the picture: channels first, channels last, or as tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor, nn

Grid = tuple[int, int]

_MOST_EXTRA = 9  # A class token, and up to eight registers.


@dataclass(frozen=True)
class MapLayout:
    grid: Grid
    channels_last: bool = False

    def planes(self, values: Tensor) -> Tensor:
        """One picture's output as (C, h, w). Tokens that are no patch come first, and are cut."""
        if not self.channels_last:
            return values[0]
        patches = values.flatten(0, -2)[-math.prod(self.grid) :]
        return patches.T.unflatten(1, self.grid)


def _is_shaped_like(grid: Grid, size: Grid) -> bool:
    """Whether a grid is a picture of `size` made smaller, give or take rounding."""
    fits = grid[0] <= size[0] and grid[1] <= size[1]
    return fits and abs(grid[0] * size[1] - grid[1] * size[0]) < max(size)


def _token_grid(count: int, size: Grid, known: Sequence[Grid]) -> Grid | None:
    """The grid of patches among `count` tokens: a convolution's, or one shaped like the picture."""
    shape = known[0] if known else size
    rows = int(math.sqrt(count * shape[0] / shape[1]))
    grids = [*reversed(known), (rows, round(rows * shape[1] / shape[0]))]
    return next((grid for grid in grids if 0 <= count - math.prod(grid) <= _MOST_EXTRA), None)


def find_layout(
    shape: Sequence[int], layer: nn.Module | None, size: Grid, known: Sequence[Grid]
) -> MapLayout | None:
    """For the output of one picture of `size`, after convolutions with the `known` grids."""
    layout = None
    if len(shape) == 4 and shape[0] == 1:
        first, last = (shape[2], shape[3]), (shape[1], shape[2])
        largest = max(known, key=math.prod, default=size)
        is_first = first in known or _is_shaped_like(first, largest)
        is_last = last in known or _is_shaped_like(last, largest)
        if is_first and not (is_last and isinstance(layer, nn.Linear | nn.LayerNorm)):
            layout = MapLayout(first)
        elif is_last:
            layout = MapLayout(last, channels_last=True)
    elif len(shape) == 3 and 1 in shape[:2]:
        grid = _token_grid(shape[0] * shape[1], size, known)
        layout = MapLayout(grid, channels_last=True) if grid else None
    return layout if layout and min(layout.grid) > 1 else None
