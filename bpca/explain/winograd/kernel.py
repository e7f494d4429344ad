"""The convolution as machine code.

A thread takes a few tiles at a time through all three steps, so that they stay in its cache. As
PyTorch operations, each step would go through memory, and take longer than it saves.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from llvmlite import ir

from bpca.explain.winograd.algebra import POINTS, SEEN, TILE, Constant, Line, gather, spread
from bpca.explain.winograd.layout import AT_ONCE, CHANNELS, TILES, Call
from bpca.pooling.passes.machine import Function, Integer
from bpca.pooling.passes.vectors import FLOAT, Vector, load, store

_UNROLLED = 4


@cache
def address() -> int:
    """Of the code that convolves a `Call`'s parts from `begin` to `end`."""
    return _Writer().compile()


class _Writer(Function):
    """Places are addresses that count in floats."""

    def __init__(self) -> None:
        super().__init__()
        self.call: Any = Call._make(self.read(self.numbers, len(Call._fields)))
        self.loop(self.begin, self.end, self._part)

    def _part(self, part: Integer) -> None:
        call = self.call
        inputs = call.scratch + part * call.scratch_each
        stop = ((part + 1) * call.tiles_each).at_most(call.tiles)
        self.loop(part * call.tiles_each, stop, partial(self._tiles, inputs, stop), step=AT_ONCE)

    def _tiles(self, inputs: Integer, stop: Integer, first: Integer) -> None:
        """`inputs` has room for (36, tiles, inputs) values, then (tiles, 36, 16) products."""
        call, count = self.call, (stop - first).at_most(AT_ONCE)
        products, each = inputs + call.point_stride * POINTS, POINTS * CHANNELS

        def outputs(channel: Integer) -> None:
            def at(point: Integer) -> None:
                filters = call.filters + (channel * POINTS + point * CHANNELS) * call.inputs
                places = inputs + point * call.point_stride, filters, products + point * CHANNELS
                self.loop(0, count, partial(self._multiply, *places), step=TILES)

            self.loop(0, POINTS, at)
            self.loop(0, count, lambda i: self._gather(products + i * each, first + i, channel))

        self.loop(0, count, lambda i: self._spread(first + i, inputs + i * call.inputs))
        self.loop(0, call.outputs, outputs, step=CHANNELS)

    def _spread(self, tile: Integer, to: Integer) -> None:
        """A tile's inputs along each row, and then, in place, down each column."""
        call, stride = self.call, self.call.point_stride
        pixels = self._pixels(tile, range(-1, SEEN - 1), call.maps, call.inputs, call.zeros)

        def along(row: Integer) -> None:
            points = _line(to + row * SEEN * stride, stride)
            self._apply(spread, pixels(row - 1), points, call.inputs)

        def down(column: Integer) -> None:
            points = _line(to + column * stride, stride * SEEN)
            self._apply(spread, points, points, call.inputs)

        self.loop(0, SEEN, along)
        self.loop(0, SEEN, down)

    def _multiply(self, inputs: Integer, filters: Integer, to: Integer, first: Integer) -> None:
        """At one point, (6 tiles, inputs) times (inputs, 16 outputs), summed in registers."""
        count = self.call.inputs
        rows = [inputs + (first + tile) * count for tile in range(TILES)]

        def add(index: Integer, *carried: Vector) -> list[Vector]:
            sums = list(carried)
            for step in range(_UNROLLED):
                weights = self._load(filters + index * CHANNELS + step * CHANNELS)
                values = [self._load(row + index + step, 1).pick([0] * CHANNELS) for row in rows]
                sums = [total + value * weights for total, value in zip(sums, values, strict=True)]
            return sums

        start = [self._constant(0)] * TILES
        for tile, total in enumerate(self.loop(0, count, add, carried=start, step=_UNROLLED)):
            self._store(to + first * POINTS * CHANNELS + tile * POINTS * CHANNELS, total)

    def _gather(self, products: Integer, tile: Integer, channel: Integer) -> None:
        """A tile's products down each column, in place, and then along each row."""
        call = self.call
        pixels = self._pixels(tile, range(TILE), call.result + channel, call.outputs, call.waste)
        bias = self._load(call.bias + channel)

        def biased(constant: Constant, line: Line) -> Line:
            return [value + bias for value in gather(constant, line)]

        def down(column: Integer) -> None:
            points = _line(products + column * CHANNELS, SEEN * CHANNELS)
            self._apply(gather, points, points[:TILE], CHANNELS)

        def along(row: Integer) -> None:
            points = _line(products + row * SEEN * CHANNELS, CHANNELS)
            self._apply(biased, points, pixels(row), CHANNELS)

        self.loop(0, SEEN, down)
        self.loop(0, TILE, along)

    def _apply(
        self,
        formula: Callable[[Constant, Line], Line],
        sources: Sequence[Integer],
        places: Sequence[Integer],
        channels: Integer | int,
    ) -> None:
        def group(channel: Integer) -> None:
            values = formula(self._constant, [self._load(source + channel) for source in sources])
            for place, value in zip(places, values, strict=True):
                self._store(place + channel, value)

        self.loop(0, channels, group, step=CHANNELS)

    def _pixels(
        self, tile: Integer, offsets: range, maps: Integer, channels: Integer, outside: Integer
    ) -> Callable[[Integer], list[Integer]]:
        """From a row of a tile to its pixels' places, with `outside` for those past the edge."""
        call = self.call
        line, across = divmod(tile, call.across)
        image, down = divmod(line, call.down)
        top, left = down * TILE, across * TILE
        corner = maps + ((image * call.height + top) * call.width + left) * channels

        def of_row(row: Integer) -> list[Integer]:
            width = _within(top + row, call.height, call.width, 0)
            start = corner + row * call.width * channels
            return [_within(left + i, width, start + channels * i, outside) for i in offsets]

        return of_row

    def _constant(self, number: float) -> Vector:
        return Vector(self.builder, ir.VectorType(FLOAT, CHANNELS)(number))

    def _load(self, place: Integer, width: int = CHANNELS) -> Vector:
        return load(self.builder, (place * 4).pointer(FLOAT), width)[0]

    def _store(self, place: Integer, values: Vector) -> None:
        store(self.builder, (place * 4).pointer(FLOAT), [values])


def _line(start: Integer, step: Integer | int) -> list[Integer]:
    return [start + step * index for index in range(SEEN)]


def _within(index: Integer, length: Integer, then: Integer, otherwise: Integer | int) -> Integer:
    return index.below(0, otherwise, index.below(length, then, otherwise))
