"""LLVM vectors that formulas can do arithmetic on, and their loads and stores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import torch
from llvmlite import ir

DOUBLE, FLOAT = ir.DoubleType(), ir.FloatType()
INT16, INT32, INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
STORED_AS = {torch.float64: DOUBLE, torch.float32: FLOAT, torch.bfloat16: INT16}

_FUSE = ["contract"]


@dataclass(frozen=True, eq=False)
class Vector:
    """One float32 or float64 a lane. Arithmetic on it appends instructions to `builder`."""

    builder: ir.IRBuilder
    value: ir.Value

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fadd(self.value, other.value, flags=_FUSE))

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fsub(self.value, other.value, flags=_FUSE))

    def __mul__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fmul(self.value, other.value, flags=_FUSE))

    def __truediv__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fdiv(self.value, other.value))

    def to(self, element: ir.Type) -> "Vector":
        convert = self.builder.fpext if element == DOUBLE else self.builder.fptrunc
        return Vector(self.builder, convert(self.value, ir.VectorType(element, self.width)))

    def only(self, mask: ir.Value | None) -> "Vector":
        """Zero in the lanes that the mask, if there is one, leaves out."""
        if mask is None:
            return self
        return Vector(self.builder, self.builder.select(mask, self.value, self.value.type(None)))

    @property
    def width(self) -> int:
        return self.value.type.count

    def pick(self, lanes: Iterable[int]) -> "Vector":
        """The given lanes, in that order. Lane `width` holds zero."""
        return Vector(self.builder, _shuffle(self.builder, self.value, None, lanes))

    def total(self) -> "Vector":
        """The sum of the lanes, in one lane."""
        half = self.width // 2
        if not half:
            return self
        return (self.pick(range(half)) + self.pick(range(half, self.width))).total()


def zeros(builder: ir.IRBuilder, element: ir.Type, width: int) -> Vector:
    return Vector(builder, ir.VectorType(element, width)(None))


def lanes_from(builder: ir.IRBuilder, first: ir.Value, width: int) -> ir.Value:
    """A mask of the lanes from the int64 `first` on."""
    lanes = ir.VectorType(INT32, width)
    one = builder.insert_element(lanes(None), builder.trunc(first, INT32), INT32(0))
    every = _shuffle(builder, one, None, [0] * width)
    return builder.icmp_signed(">=", lanes(list(range(width))), every)


def load(builder: ir.IRBuilder, pointer: ir.Value, width: int, step: int = 1) -> list[Vector]:
    """Read `width` groups of `step` neighbours, as one vector for each place in a group."""
    stored, count = pointer.type.pointee, width * step
    raw = builder.load(builder.bitcast(pointer, ir.VectorType(stored, count).as_pointer()), align=1)
    if stored == INT16:  # bfloat16 is the upper half of a float32
        bits = builder.zext(raw, ir.VectorType(INT32, count))
        raw = builder.bitcast(builder.shl(bits, bits.type(16)), ir.VectorType(FLOAT, count))
    return [Vector(builder, raw).pick(range(first, count, step)) for first in range(step)]


def store(
    builder: ir.IRBuilder, pointer: ir.Value, vectors: Sequence[Vector], add: bool = False
) -> None:
    """Undo `load`, rounding to the nearest; or add to what is there."""
    stored, width, step = pointer.type.pointee, vectors[0].width, len(vectors)
    parts = [vector.to(DOUBLE if stored == DOUBLE else FLOAT).value for vector in vectors]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        pairs = zip_longest(parts[::2], parts[1::2])
        parts = [_shuffle(builder, left, right, both) for left, right in pairs]
    order = [place * width + lane for lane in range(width) for place in range(step)]
    raw = _shuffle(builder, parts[0], None, order)
    if add:
        raw = (Vector(builder, raw) + load(builder, pointer, width * step)[0]).value
    if stored == INT16:
        bits = builder.bitcast(raw, ir.VectorType(INT32, width * step))
        odd = builder.and_(builder.lshr(bits, bits.type(16)), bits.type(1))
        bits = builder.lshr(builder.add(builder.add(bits, bits.type(0x7FFF)), odd), bits.type(16))
        raw = builder.trunc(bits, ir.VectorType(INT16, width * step))
    builder.store(raw, builder.bitcast(pointer, raw.type.as_pointer()), align=1)


def _shuffle(
    builder: ir.IRBuilder, left: ir.Value, right: ir.Value | None, lanes: Iterable[int]
) -> ir.Value:
    order = list(lanes)
    if order == list(range(left.type.count)):
        return left
    mask = ir.VectorType(INT32, len(order))(order)
    return builder.shuffle_vector(left, left.type(None) if right is None else right, mask)
