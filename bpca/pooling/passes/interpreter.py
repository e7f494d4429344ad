"""The one compiled loop that runs any recorded steps, on a few images at a time."""

from functools import cache, partial

from llvmlite import ir

from bpca.pooling.passes.machine import Function, Integer, moved
from bpca.pooling.passes.matrices import OPERATIONS
from bpca.pooling.passes.vectors import DOUBLE, INT64, Vector, load, store, zeros

LANES = 4
"""Images an instruction."""
_HEADER, _STEP, _TRANSFER = 6, 16, 3  # how many numbers each has
_TILE = (2, 4)  # A product's entries are summed together, so that one load serves several.

Place = list[Integer]


@cache
def interpreter() -> int:
    """The address of the loop, whose tasks are images. `programs` lays out its numbers."""
    return _Writer().compile()


class _Writer(Function):
    def __init__(self) -> None:
        super().__init__()
        builder = self.builder
        header = self.read(self.numbers, _HEADER)
        self.steps, self.step_count, constants, slots, self.inputs, self.arrays = header
        self.slots = self.call("malloc", DOUBLE.as_pointer(), (slots * (8 * LANES)).value)

        def start(slot: Integer) -> None:
            [value] = load(builder, constants.pointer(DOUBLE, slot), 1)
            store(builder, moved(builder, self.slots, slot * LANES), [value.pick([0] * LANES)])

        self.loop(0, slots, start)
        self.loop(self.begin, self.end, self._group, step=LANES)
        self.call("free", ir.VoidType(), self.slots)

    def _group(self, first: Integer) -> None:
        images = [(first + lane).at_most(self.end - 1) for lane in range(LANES)]
        self.loop(0, self.inputs, partial(self._transfer, images, True))
        self.loop(0, self.step_count, self._step)
        self.loop(self.inputs, self.arrays, partial(self._transfer, images, False))

    def _transfer(self, images: list[Integer], inward: bool, index: Integer) -> None:
        """Copy the images' matrices into their slots, adding up any parts; or back."""
        builder = self.builder
        slot, size, parts = self.read(self.numbers, _TRANSFER, index * _TRANSFER + _HEADER)
        [address] = self.read(self.numbers, 1, self.arrays * _TRANSFER + _HEADER + index)

        def entry(i: Integer) -> None:
            def places(part: Integer | int) -> list[ir.Value]:
                return [address.pointer(DOUBLE, (n * parts + part) * size + i) for n in images]

            def add(part: Integer, *totals: Vector) -> list[Vector]:
                each = zip(totals, places(part), strict=True)
                return [total + load(builder, place, 1)[0] for total, place in each]

            inside = moved(builder, self.slots, (slot + i) * LANES)
            if inward:
                store(
                    builder,
                    inside,
                    self.loop(0, parts, add, carried=[zeros(builder, DOUBLE, 1)] * LANES),
                )
                return
            for place, value in zip(places(0), load(builder, inside, 1, LANES), strict=True):
                store(builder, place, [value])

        self.loop(0, size, entry)

    def _step(self, index: Integer) -> None:
        builder = self.builder
        operation, *numbers = self.read(self.steps, _STEP, index * _STEP)
        lengths = numbers[:3]
        places = [[n * LANES for n in numbers[i : i + 4]] for i in (3, 7, 11)]
        with builder.if_else(builder.icmp_signed("==", operation.value, INT64(0))) as branches:
            with branches[0]:
                self._product(lengths, *places)
            with branches[1]:
                self._each(operation, lengths, *places)

    def _product(self, lengths: Place, out: Place, left: Place, right: Place) -> None:
        builder = self.builder

        def tile(top: Integer, first: Integer) -> None:
            # A tile that juts out repeats its last row or column.
            rows = [(top + i).at_most(lengths[0] - 1) for i in range(_TILE[0])]
            columns = [(first + j).at_most(lengths[1] - 1) for j in range(_TILE[1])]
            lefts = [self._at(left, i, 0) for i in rows]
            rights = [self._at(right, 0, j) for j in columns]

            def term(k: Integer, *totals: Vector) -> list[Vector]:
                a = [load(builder, moved(builder, at, k * left[3]), LANES)[0] for at in lefts]
                b = [load(builder, moved(builder, at, k * right[3]), LANES)[0] for at in rights]
                products = (x * y for x in a for y in b)
                return [total + value for total, value in zip(totals, products, strict=True)]

            cells = [(i, j) for i in rows for j in columns]
            totals = self.loop(
                0, lengths[2], term, carried=[zeros(builder, DOUBLE, LANES)] * len(cells)
            )
            for (i, j), total in zip(cells, totals, strict=True):
                store(builder, self._at(out, i, j), [total])

        def band(top: Integer) -> None:
            self.loop(0, lengths[1], partial(tile, top), step=_TILE[1])

        self.loop(0, lengths[0], band, step=_TILE[0])

    def _each(self, operation: Integer, lengths: Place, out: Place, *operands: Place) -> None:
        builder = self.builder

        def entry(i: Integer, j: Integer) -> None:
            a, b = (load(builder, self._at(place, i, j), LANES)[0] for place in operands)
            target, after = self._at(out, i, j), builder.append_basic_block()
            switch = builder.switch(operation.value, after)
            for code, name in enumerate(OPERATIONS[1:], 1):
                switch.add_case(INT64(code), block := builder.append_basic_block())
                builder.position_at_end(block)
                store(builder, target, [self._apply(name, a, b)])
                builder.branch(after)
            builder.position_at_end(after)

        self.loop(0, lengths[0], lambda i: self.loop(0, lengths[1], partial(entry, i)))

    def _at(self, place: Place, i: Integer | int, j: Integer | int) -> ir.Value:
        return moved(self.builder, self.slots, place[0] + place[1] * i + place[2] * j)

    def _apply(self, name: str, a: Vector, b: Vector) -> Vector:
        builder, kind = self.builder, a.value.type
        match name:
            case "add":
                return a + b
            case "subtract":
                return a - b
            case "multiply":
                return a * b
            case "divide":
                return a / b
            case "root":
                return Vector(builder, self.call(f"llvm.sqrt.v{LANES}f64", kind, a.value))
            case "at_most":
                return Vector(builder, kind(1.0)).only(builder.fcmp_ordered("<=", a.value, b.value))
            case "differ":
                return Vector(builder, kind(1.0)).only(
                    builder.fcmp_unordered("!=", a.value, b.value)
                )
        return a.only(builder.fcmp_ordered("==", b.value, kind(None)))
