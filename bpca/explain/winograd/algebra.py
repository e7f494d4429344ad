"""F(4×4, 3×3) of Lavin and Gray (2016): a 4×4 tile of a convolution in 36 products, not 144.

Filters and tiles are taken as polynomials and multiplied at 0, ±A, ±B and infinity. These points
round far less than the usual ±1 and ±2. Each formula works along one axis, and is applied to both.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

TILE, SEEN = 4, 6
"""The side of a tile of the output, and of the input that it sees."""
POINTS = SEEN**2

A, B = 0.625, 1.5

Line = Sequence[Any]
Constant = Callable[[float], Any]
"""Makes a number into what a line's values can be multiplied by."""


def at_points() -> Tensor:
    """The (36, 9) matrix that takes a filter to its values."""
    points = (0, A, -A, B, -B)
    rows = [[p**k / prod(p - q for q in points if q != p) for k in range(3)] for p in points]
    line = torch.tensor([*rows, [0, 0, 1]], dtype=torch.float64)
    return torch.kron(line, line)


def spread(constant: Constant, x: Line) -> Line:
    """Six inputs, as the six values that multiply the filter's."""
    both, product = constant(A**2 + B**2), constant((A * B) ** 2)
    first, last = (x[i + 4] - x[i + 2] * both + x[i] * product for i in (0, 1))
    values = [first]
    for point, other in ((constant(A), constant(B**2)), (constant(B), constant(A**2))):
        even, odd = x[4] - x[2] * other, x[3] - x[1] * other
        values += [even + odd * point, even - odd * point]
    return [*values, last]


def gather(constant: Constant, m: Line) -> Line:
    """Six products, as four outputs."""
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return [
        m[0] + even_a + even_b,
        odd_a * constant(A) + odd_b * constant(B),
        even_a * constant(A**2) + even_b * constant(B**2),
        m[5] + odd_a * constant(A**3) + odd_b * constant(B**3),
    ]
