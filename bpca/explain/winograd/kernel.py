"""The convolution as machine code, made in memory by llvmlite.

A thread takes a few tiles at a time through all three steps, so that they stay in its cache. As
PyTorch operations, each step would go through memory, and take longer than it saves.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from llvmlite import binding, ir

from bpca.explain.winograd.algebra import SEEN, TILE, gather, spread
from bpca.explain.winograd.layout import AT_ONCE, CHANNELS, TILES, Call

spread, gather = partial(spread, float), partial(gather, float)
_INT, _FLOAT = ir.IntType(64), ir.FloatType()
_LANES = 8  # In the transforms, where more would run out of registers.
_UNROLLED = 4


@dataclass(frozen=True, eq=False)
class _Term:
    """An integer or a vector of floats. Arithmetic on it appends instructions to `builder`."""

    builder: ir.IRBuilder
    value: Any

    def _apply(self, name: str, other: "_Term | float") -> "_Term":
        right = other.value if isinstance(other, _Term) else self.value.type(other)
        if self.value.type == _INT:
            return _Term(self.builder, getattr(self.builder, name)(self.value, right))
        operation = getattr(self.builder, f"f{name}")
        return _Term(self.builder, operation(self.value, right, flags=["contract"]))

    def __add__(self, other: "_Term | float") -> "_Term":
        return self._apply("add", other)

    def __sub__(self, other: "_Term | float") -> "_Term":
        return self._apply("sub", other)

    def __mul__(self, other: "_Term | float") -> "_Term":
        return self._apply("mul", other)

    def __divmod__(self, other: "_Term") -> tuple["_Term", "_Term"]:
        return self._apply("udiv", other), self._apply("urem", other)


class _Writer:
    """Writes `void convolve(int64 first_part, int64 end_part, int64 *call)`.

    Addresses count in floats.
    """

    def __init__(self) -> None:
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [_INT, _INT, _INT.as_pointer()])
        function = ir.Function(self.module, signature, "convolve")
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        first, end, numbers = function.args
        places = (builder.gep(numbers, [_INT(i)]) for i in range(len(Call._fields)))
        self.call: Any = Call._make(self._term(builder.load(place)) for place in places)
        call = self.call
        with self._each(self._term(first), self._term(end)) as (part, _):
            inputs = call.scratch + part * call.scratch_each
            products = inputs + call.point_stride * SEEN**2
            stop = self._least((part + 1) * call.tiles_each, call.tiles)
            with self._each(part * call.tiles_each, stop, self._term(AT_ONCE)) as (start, _):
                count = self._least(self._term(AT_ONCE), stop - start)
                with self._each(0, count) as (tile, _):
                    self._spread(start + tile, inputs + tile * call.inputs)
                with self._each(0, call.outputs, CHANNELS) as (channel, _):
                    self._multiply(inputs, channel, count, products)
                    with self._each(0, count) as (tile, _):
                        self._gather(products + tile * SEEN**2 * CHANNELS, start + tile, channel)
        builder.ret_void()

    def _spread(self, tile: _Term, to: _Term) -> None:
        """A tile's inputs along each row, and then, in place, down each column."""
        call = self.call
        pixels = self._pixels(tile, range(-1, SEEN - 1), call.maps, call.inputs, call.zeros)
        with self._each(0, SEEN) as (row, _):
            points = [to + (row * SEEN + column) * call.point_stride for column in range(SEEN)]
            self._transform(spread, pixels(row - 1), points, call.inputs)
        with self._each(0, SEEN) as (column, _):
            points = [to + (column + row * SEEN) * call.point_stride for row in range(SEEN)]
            self._transform(spread, points, points, call.inputs)

    def _multiply(self, inputs: _Term, channel: _Term, count: _Term, to: _Term) -> None:
        """At each point, (tiles, inputs) times (inputs, `CHANNELS`), with the sums in registers."""
        call, zero = self.call, self._term(ir.VectorType(_FLOAT, CHANNELS)(None))
        with self._each(0, SEEN**2) as (point, _), self._each(0, count, TILES) as (first, _):
            filters = call.filters + (channel * SEEN**2 + point * CHANNELS) * call.inputs
            start = inputs + point * call.point_stride
            rows = [start + (first + tile) * call.inputs for tile in range(TILES)]
            with self._each(0, call.inputs, _UNROLLED, [zero] * TILES) as (index, sums):
                for step in range(_UNROLLED):
                    weights = self._load(filters + index * CHANNELS + step * CHANNELS, CHANNELS)
                    for tile, row in enumerate(rows):
                        sums[tile] += self._repeated(row + index + step) * weights
            for tile, total in enumerate(sums):
                self._store(to + (first * SEEN**2 + point + tile * SEEN**2) * CHANNELS, total)

    def _gather(self, products: _Term, tile: _Term, channel: _Term) -> None:
        """A tile's products down each column, in place, and then along each row."""
        call = self.call
        pixels = self._pixels(tile, range(TILE), call.result + channel, call.outputs, call.waste)
        with self._each(0, SEEN) as (column, _):
            points = [products + (column + row * SEEN) * CHANNELS for row in range(SEEN)]
            self._transform(gather, points, points[:TILE], CHANNELS)
        bias = self._load(call.bias + channel, CHANNELS)
        with self._each(0, TILE) as (row, _):
            points = [products + (row * SEEN + column) * CHANNELS for column in range(SEEN)]
            self._transform(lambda m: [y + bias for y in gather(m)], points, pixels(row), CHANNELS)

    def _transform(self, formula, sources, places, channels) -> None:
        with self._each(0, channels, CHANNELS) as (channel, _):
            values = formula([self._load(source + channel, CHANNELS) for source in sources])
            for place, value in zip(places, values, strict=True):
                self._store(place + channel, value)

    def _pixels(self, tile, offsets, maps, channels, outside):
        """From a row of a tile to its pixels' addresses; `outside` for those past the edge."""
        call, builder = self.call, self.builder
        line, across = divmod(tile, call.across)
        image, down = divmod(line, call.down)
        columns = [across * TILE + offset for offset in offsets]
        corner = (
            maps + ((image * call.height + down * TILE) * call.width + across * TILE) * channels
        )

        def of_row(row):
            width = self._choose(self._below(down * TILE + row, call.height), call.width, 0)
            start = corner + row * call.width * channels
            return [
                self._choose(self._below(column, width), start + channels * offset, outside)
                for offset, column in zip(offsets, columns, strict=True)
            ]

        return of_row

    def _choose(self, condition, first, second):
        return self._term(self.builder.select(condition, first.value, self._term(second).value))

    @contextmanager
    def _each(
        self, start: Any, stop: Any, step: Any = 1, carried: list[_Term] | None = None
    ) -> Iterator[tuple[_Term, list[_Term]]]:
        """A loop that runs at least once: its index, and a list of values for the body to change."""
        builder, before = self.builder, self.builder.block
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        initial = [self._term(start), *(carried or [])]
        phis = [builder.phi(term.value.type) for term in initial]
        index, *current = map(self._term, phis)
        yield index, current
        following = index + step
        for phi, first, later in zip(phis, initial, [following, *current], strict=True):
            phi.add_incoming(first.value, before)
            phi.add_incoming(later.value, builder.block)
        builder.cbranch(self._below(following, self._term(stop)), body, after)
        builder.position_at_end(after)

    def _term(self, value: Any) -> _Term:
        if isinstance(value, _Term):
            return value
        return _Term(self.builder, _INT(value) if isinstance(value, int) else value)

    def _below(self, left: _Term, right: _Term) -> ir.Value:
        """Without signs, so that −1 is past the edge too."""
        return self.builder.icmp_unsigned("<", left.value, right.value)

    def _least(self, left: _Term, right: _Term) -> _Term:
        return self._term(self.builder.select(self._below(left, right), left.value, right.value))

    def _pointer(self, address: _Term, kind: ir.Type) -> ir.Value:
        return self.builder.inttoptr((address * 4).value, kind.as_pointer())

    def _load(self, address: _Term, lanes: int) -> _Term:
        pointer = self._pointer(address, ir.VectorType(_FLOAT, lanes))
        return self._term(self.builder.load(pointer, align=4))

    def _repeated(self, address: _Term) -> _Term:
        one, first = self._load(address, 1).value, ir.VectorType(ir.IntType(32), CHANNELS)(None)
        return self._term(self.builder.shuffle_vector(one, one, first))

    def _store(self, address: _Term, term: _Term) -> None:
        self.builder.store(term.value, self._pointer(address, term.value.type), align=4)


@cache
def compiled():
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        cpu=binding.get_host_cpu_name(),
        features=binding.get_host_cpu_features().flatten(),
        jit=True,
    )
    module = binding.parse_assembly(str(_Writer().module))
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine.get_function_address("convolve"), engine


def address():
    return compiled()[0]
