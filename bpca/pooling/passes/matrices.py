"""A stand-in for a batch of small float64 matrices, which records what is done to it.

It has the few operations of torch that `basis` and `axes` use. Each becomes a `Step` on numbered
slots, which `programs` then runs for any batch.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

OPERATIONS = (
    "product",
    "add",
    "subtract",
    "multiply",
    "divide",
    "root",
    "at_most",
    "differ",
    "unless",
)


class Step(NamedTuple):
    """out[i, j] = operation(left[i, j, 0], right[i, j, 0]), but a product sums over the last index.

    Each operand is its first slot and its three strides.
    """

    operation: int
    lengths: tuple[int, ...]
    out: tuple[int, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]


class Recording:
    """The steps so far, and the slots that they use."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.slots = 0
        self.constants: list[tuple[np.ndarray, Matrix]] = []
        self._free: dict[int, list[int]] = defaultdict(list)

    def new(self, shape: Sequence[int], reuse: bool = True) -> "Matrix":
        """A matrix whose slots are its own for as long as it, or a view of it, lives."""
        size = int(np.prod(shape))
        if reuse and self._free[size]:
            first = self._free[size].pop()
        else:
            first, self.slots = self.slots, self.slots + size
        slots = np.arange(first, first + size)
        weakref.finalize(slots, self._free[size].append, first).atexit = False
        return Matrix(self, slots.reshape(shape))

    def lift(self, value: Any) -> "Matrix":
        """A matrix as it is, or a number or tensor as a constant."""
        if isinstance(value, Matrix):
            return value
        array = np.array(value.tolist() if torch.is_tensor(value) else value, float, ndmin=3)
        for known, matrix in self.constants:
            if np.array_equal(known, array):
                return matrix
        self.constants.append((array, self.new(array.shape, reuse=False)))
        return self.constants[-1][1]

    def step(self, operation: str, out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
        """Record one operation on (1, rows, columns, terms) slots, which may be broadcast."""
        operands = [array[0] for array in np.broadcast_arrays(out, left, right)]
        places = [(int(a[0, 0, 0]), *(n // a.itemsize for n in a.strides)) for a in operands]
        self.steps.append(Step(OPERATIONS.index(operation), operands[0].shape, *places))


class Matrix:
    """One image's (1, rows, columns) matrix, as an array of slot numbers."""

    dtype, device, requires_grad = torch.float64, "cpu", False

    def __init__(self, recording: Recording, slots: np.ndarray) -> None:
        self.recording, self.slots, self.shape = recording, slots, slots.shape

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """`torch.cat([a, b], d)` and `torch.linalg.name(a, …)` are methods of `a`."""
        first, *rest = args
        if function is torch.cat:
            return first[0].cat(first[1:], *rest)
        name = function.__name__.removeprefix("linalg_").strip("_")
        if not isinstance(first, Matrix):  # a constant tensor, left of an operator
            return getattr(rest[0].recording.lift(first), f"__{name}__")(*rest)
        return getattr(first, name)(*rest, **kwargs or {})

    # Views

    def __getitem__(self, index: Any) -> "Matrix":
        return Matrix(self.recording, self.slots[index])

    @property
    def mT(self) -> "Matrix":
        return Matrix(self.recording, self.slots.mT)

    def diagonal(self, offset: int, first: int, second: int) -> "Matrix":
        return Matrix(self.recording, self.slots.diagonal(offset, first, second))

    def unsqueeze(self, dim: int) -> "Matrix":
        return Matrix(self.recording, np.expand_dims(self.slots, dim))

    # Steps

    def _each(self, operation: str, other: Any, out: "Matrix | None" = None) -> "Matrix":
        other = self.recording.lift(other)
        out = out or self.recording.new(np.broadcast_shapes(self.shape, other.shape))
        self.recording.step(operation, *(part.slots[..., None] for part in (out, self, other)))
        return out

    def __matmul__(self, other: Any) -> "Matrix":
        other = self.recording.lift(other)
        out = self.recording.new((1, self.shape[1], other.shape[2]))
        left, right = self.slots[:, :, None], other.slots.mT[:, None]
        self.recording.step("product", out.slots[..., None], left, right)
        return out

    def __add__(self, other: Any) -> "Matrix":
        return self._each("add", other)

    def __sub__(self, other: Any) -> "Matrix":
        return self._each("subtract", other)

    def __mul__(self, other: Any) -> "Matrix":
        return self._each("multiply", other)

    def __truediv__(self, other: Any) -> "Matrix":
        return self._each("divide", other)

    def __le__(self, other: Any) -> "Matrix":
        return self._each("at_most", other)

    def __ne__(self, other: Any) -> "Matrix":  # type: ignore[override]
        return self._each("differ", other)

    def sqrt(self) -> "Matrix":
        return self._each("root", self)

    # Made of steps

    def __neg__(self) -> "Matrix":
        return self * -1

    def __gt__(self, other: Any) -> "Matrix":
        return (self <= other) != 1

    def add(self, other: Any, alpha: float) -> "Matrix":
        return self + self.recording.lift(other) * alpha

    def addcmul(self, left: "Matrix", right: "Matrix", value: float = 1) -> "Matrix":
        return self + left * value * right

    def rsqrt(self) -> "Matrix":
        return self.recording.lift(1) / self.sqrt()

    def masked_fill(self, mask: "Matrix", value: float) -> "Matrix":
        return self._each("unless", mask) + self.recording.lift(value)._each("unless", mask != 1)

    def sum(self, dim: int, keepdim: bool) -> "Matrix":
        if dim in (1, -2):
            return self.mT.sum(-1, keepdim).mT
        return self @ np.ones((self.shape[2], 1))

    def cumsum(self, dim: int) -> "Matrix":
        assert dim == -1
        return self @ np.tri(self.shape[2]).T

    def vector_norm(self, dim: int | tuple[int, ...], keepdim: bool) -> "Matrix":
        squares = self * self
        for each in dim if isinstance(dim, tuple) else [dim]:
            squares = squares.sum(each, keepdim)
        return squares.sqrt()

    def cat(self, others: Sequence["Matrix"], dim: int) -> "Matrix":
        assert dim == -1
        parts, start = [self, *others], 0
        out = self.recording.new((1, self.shape[1], sum(part.shape[2] for part in parts)))
        for part in parts:
            part._each("multiply", 1, out[:, :, start : start + part.shape[2]])
            start += part.shape[2]
        return out

    def matrix_power(self, power: int) -> "Matrix":
        """For a power of two."""
        return (self @ self).matrix_power(power // 2) if power > 1 else self

    def solve_ex(self, target: "Matrix") -> tuple["Matrix"]:
        """By Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting."""
        rest = self.cat([target], -1)
        for i in range(self.shape[1]):
            row = rest[:, i : i + 1, 1:] / rest[:, i : i + 1, :1]
            rest = rest[:, :, 1:] - rest[:, :, :1] * row
            row._each("multiply", 1, rest[:, i : i + 1])
        return (rest,)
