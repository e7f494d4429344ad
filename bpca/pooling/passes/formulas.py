"""Each pass as arithmetic on one block, for a compiler to put into a loop over all of them.

A formula takes the block's D centred cells `x`, its scores' gradient `g` and some of the image's
small matrices, and gives a small matrix. Every entry stands for many blocks' values at once: an
LLVM vector in the tuned passes, and a view of the maps under `torch.compile`.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add, mul
from typing import Any

Row = Sequence[Any]
Rows = Sequence[Row]
Formula = Callable[..., Rows]


def dot(left: Row, right: Row, *more: Any) -> Any:
    return reduce(add, [*more, *map(mul, left, right)])


def outer(x: Row) -> Rows:
    """x xᵀ, with each product made once."""
    cells = range(len(x))
    lower = [[x[i] * x[j] for j in range(i + 1)] for i in cells]
    return [[lower[max(i, j)][min(i, j)] for j in cells] for i in cells]


def moments(x: Row, g: Row) -> Rows:
    return [x, *outer(x)]


def project(x: Row, g: Row, weights: Rows) -> Rows:
    return [[dot(x, column)] for column in zip(*weights, strict=True)]


def correlate(x: Row, g: Row) -> Rows:
    return [g, *([cell * part for part in g] for cell in x)]


def spread(x: Row, g: Row, scale: Rows, own: Rows, left: Rows, right: Rows, start: Rows) -> Rows:
    """The block's `basis.Gradient`."""
    return each_cell(x, shared(x, g, right, start), scale, own, left)


def shared(x: Row, g: Row, right: Rows, start: Rows) -> Row:
    """What the gradients of a block's cells have in common."""
    columns = zip(*right, strict=True)
    return [dot(x, column, *start[j], *g[j : j + 1]) for j, column in enumerate(columns)]


def each_cell(x: Row, common: Row, scale: Rows, own: Rows, left: Rows) -> Rows:
    return [[scale[i][0] * dot(left[i], common, own[i][0] * cell)] for i, cell in enumerate(x)]
