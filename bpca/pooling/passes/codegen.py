"""Writing the loop that applies a formula to the blocks of some slices."""

from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir

from bpca.pooling.passes.calling import Loops, Operands, Task
from bpca.pooling.passes.formulas import Rows
from bpca.pooling.passes.machine import Function, Integer, moved
from bpca.pooling.passes.vectors import (
    DOUBLE,
    INT32,
    STORED_AS,
    Vector,
    lanes_from,
    load,
    store,
    zeros,
)

_SUM_BYTES = 32  # A sum takes one such register, however many the lanes fill.
_READ, _SECOND_CACHE, _DATA = INT32(0), INT32(2), INT32(1)  # the options of a prefetch
_BYTES = ir.IntType(8).as_pointer()


class Kernel(NamedTuple):
    address: int
    shape: tuple[int, int]
    """Of the matrix that the formula gives."""


@cache
def kernel(task: Task) -> Kernel:
    """The task's loop, compiled once a process."""
    writer = _Writer(task)
    return Kernel(writer.compile(), writer.shape)


class _Places(NamedTuple):
    """Pointers to a line's or a block's first values, before any lane is chosen."""

    cells: list[list[ir.Value]]
    """For each row of the window, one for each `step` of its cells."""
    grads: list[ir.Value]
    results: list[list[ir.Value]]
    step: int


class _Writer(Function):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task, self.walk, self.work = task, task.walk, STORED_AS[task.work]
        split, count = len(Loops._fields), len(Loops._fields + Operands._fields)
        numbers: list[Any] = self.read(self.numbers, count + len(task.known))
        self.loops: Any = Loops(*numbers[:split])
        self.given: Any = Operands(*numbers[split:count])
        self.matrices = numbers[count:]
        self.cells = self.walk.size[0] * self.walk.size[1]
        self.sum_width = min(self.walk.width, _SUM_BYTES // task.work.itemsize)
        # A dry run shows how many values there are, and which of them are one and the same.
        cells = [self._zero() for _ in range(self.cells)]
        grads = [self._zero() for _ in range(self.walk.components)]
        blank = [[[self._zero()] * columns] * rows for rows, columns in task.known]
        rows = task.formula(cells, grads, *blank)
        self.shape = (len(rows), len(rows[0]))
        # Entries that need only the first cells come first, and overlap the loading of the others.
        entries = sorted(product(*map(range, self.shape)), key=max)
        firsts = {rows[i][j]: (i, j) for i, j in reversed(entries)}
        self.same_as = [firsts[value] for value in _flat(rows)]
        distinct = [entry for entry in entries if entry in self.same_as and task.result == "sums"]
        # Sums stay in memory: LLVM spills them badly when they outnumber the registers.
        self.sums = {entry: self.builder.alloca(self._zero().value.type) for entry in distinct}
        self.loop(self.begin, self.end, self._slice)

    def _slice(self, index: Integer) -> None:
        loops, given = self.loops, self.given
        self.image, task = divmod(index, given.tasks)
        part = task * given.turns + given.turn
        self.start = part * loops.band
        self.stop = (self.start + loops.band).at_most(loops.lines)
        lines = partial(self.loop, self.start, self.stop, self._line)
        if self.walk.per_block:
            lines()
        else:
            self._with_matrices(self.image, self.image * loops.slices + part, lines)

    def _with_matrices(self, source: Integer, target: Integer, body: Callable[[], Any]) -> None:
        """Load what is known of an image or block, write `body`, and store its sums."""
        builder, per_block = self.builder, self.walk.per_block
        self.known = []
        for address, (rows, columns) in zip(self.matrices, self.task.known, strict=True):
            places = self._entries(address, source, rows * columns)
            values = [self._splat(load(builder, place, 1)[0]) for place in places]
            self.known.append([values[i * columns : (i + 1) * columns] for i in range(rows)])
        self.centres = [] if per_block else self._centres()
        for place in self.sums.values():
            builder.store(self._zero().value, place)
        body()
        if self.sums:
            self._store_sums(target)

    def _store_sums(self, target: Integer) -> None:
        builder = self.builder
        count = builder.sitofp(self.loops.blocks.value, DOUBLE)
        divisor = Vector(builder, builder.bitcast(count, ir.VectorType(DOUBLE, 1)))
        totals = {}
        for entry, place in self.sums.items():
            total = Vector(builder, builder.load(place)).total().to(DOUBLE)
            totals[entry] = total if self.walk.per_block else total / divisor
        places = self._entries(self.given.result, target, len(self.same_as))
        for place, entry in zip(places, self.same_as, strict=True):
            store(builder, place, [totals[entry]])

    def _entries(self, address: Integer, index: Integer, count: int) -> list[ir.Value]:
        """Pointers to the entries of one image's, slice's or block's matrix."""
        if self.walk.per_block:
            apart = self.loops.known_item
            return [address.pointer(DOUBLE, index + apart * i) for i in range(count)]
        first = address.pointer(DOUBLE, index * count)
        return [moved(self.builder, first, i) for i in range(count)]

    def _centres(self) -> list[list[Vector]]:
        """What to subtract from a block: the centre, and then what float32 rounds off it."""
        builder, places = self.builder, self._entries(self.given.centre, self.image, self.cells)
        if self.task.finds_centre:
            first = self._block(self.integer(0), self.integer(0))
            centre = [load(builder, cell, 1)[0].to(DOUBLE) for cell in _flat(first.cells)]
            for place, value in zip(places, centre, strict=True):
                store(builder, place, [value])
        else:
            centre = [load(builder, place, 1)[0] for place in places]
        parts = [centre]
        if self.work != DOUBLE:
            parts.append([value - value.to(self.work).to(DOUBLE) for value in centre])
        return [[self._splat(value) for value in part] for part in parts]

    def _line(self, line: Integer) -> None:
        loops, walk = self.loops, self.walk
        if self.task.result == "blocks" and walk.clears:
            self._clear(line)
        rows = self._rows(line)

        def channels(column: Integer) -> None:
            lanes = partial(self._lanes, self._block(line, column, rows))
            if walk.per_block:
                index = (self.image * loops.rows + line) * loops.columns + column
                self._with_matrices(index, index, lanes)
            else:
                lanes()

        def edge(index: Integer) -> None:
            column = index.below(loops.first, index, index + loops.lanes)
            lane, skip = self.integer(0), self.integer(walk.width - 1)
            self._visit(self._block(line, column, rows), lane, 1, skip)

        if not walk.step:
            self.loop(0, loops.columns, channels)
            return
        left = loops.first * walk.step - loops.left
        offsets = [left + j for j in range(0, walk.size[1], walk.step)]
        self._lanes(self._places(line, loops.first, rows, offsets, walk.step))
        if walk.edges:
            self.loop(0, loops.columns - loops.lanes, edge)

    def _clear(self, line: Integer) -> None:
        """Zero the rows that this line is the first to reach, and any that no line reaches."""
        loops, given = self.loops, self.given

        def start_of(line: Integer, reach: int) -> Integer:
            """The offset of the row `reach` below the line's top; a first line's is row 0."""
            plane, row = divmod(line, loops.rows)
            top = (row * loops.down - loops.top + reach).at_least(0).at_most(loops.height)
            return (plane * loops.height + row.below(1, 0, top)) * loops.maps_row

        shared = self.walk.shared
        start, stop = start_of(line, shared), start_of(line + 1, shared)
        # The first turn's slices clear the rows that they share with the second's.
        start = (line - self.start + given.turn).below(1, start_of(line, 0), start)
        stop = given.turn.below(1, stop, stop.at_most(start_of(self.stop, 0)))
        offset = self.image * loops.maps_image + start
        first = given.result.pointer(STORED_AS[self.task.written], offset)
        size = (stop - start).at_least(0) * self.task.written.itemsize
        self.call("memset", first.type, first, INT32(0), size.value)

    def _rows(self, line: Integer) -> list[Integer]:
        """The offsets of the rows that a line's blocks cover."""
        loops = self.loops
        plane, row = divmod(line, loops.rows)
        start = self.image * loops.maps_image + plane * loops.maps_plane
        top = row * loops.down - loops.top
        inside = [self._inside(top + i, loops.height) for i in range(self.walk.size[0])]
        return [start + index * loops.maps_row for index in inside]

    def _block(self, line: Integer, column: Integer, rows: list[Integer] | None = None) -> _Places:
        loops = self.loops
        left = column * loops.across - loops.left
        cells = [self._inside(left + j, loops.width) for j in range(self.walk.size[1])]
        offsets = [cell * loops.maps_column for cell in cells]
        return self._places(line, column, rows or self._rows(line), offsets, 1)

    def _places(
        self, line: Integer, column: Integer, rows: list[Integer], offsets: list[Integer], step: int
    ) -> _Places:
        loops, given = self.loops, self.given
        read, written = STORED_AS[self.task.read], STORED_AS[self.task.written]
        cells = [[row + offset for offset in offsets] for row in rows]
        pooled = self.image * loops.pooled_image + line * loops.pooled_line
        pooled += column * loops.pooled_column
        scores = [pooled + loops.pooled_component * i for i in range(self.walk.components)]
        results = cells if self.task.result == "blocks" else [scores]
        return _Places(
            [[given.maps.pointer(read, cell) for cell in row] for row in cells],
            [given.grad.pointer(read, score) for score in scores],
            [[given.result.pointer(written, place) for place in row] for row in results],
            step,
        )

    def _lanes(self, places: _Places) -> None:
        """Visit whole vectors of blocks. The last steps back to fit, and skips what it repeats."""
        walk, loops = self.walk, self.loops

        def vector(lane: Integer) -> None:
            start = lane.at_most(loops.lanes - walk.width) if walk.ragged else lane
            if not walk.step:  # The processor does not foresee reads that hop between rows.
                ahead = start * loops.across + loops.down * loops.maps_row
                written = places.results if self.task.result == "blocks" else []
                for row in places.cells[walk.shared :] + written[walk.shared :]:
                    at = self.builder.bitcast(moved(self.builder, row[0], ahead), _BYTES)
                    self.call("llvm.prefetch.p0", ir.VoidType(), at, _READ, _SECOND_CACHE, _DATA)
            self._visit(places, start, walk.width, lane - start if walk.ragged else None)

        self.loop(0, loops.lanes, vector, walk.width)

    def _visit(self, places: _Places, lane: Integer, count: int, skip: Integer | None) -> None:
        """Apply the formula to `count` blocks, or one in every lane. LLVM drops unused loads."""
        builder, walk, step, result = self.builder, self.walk, places.step, self.task.result
        fresh = skip and lanes_from(builder, skip.value, walk.width)
        offset, wide = lane * step, walk.size[1]

        def read(pointer: ir.Value, offset: Integer, step: int) -> list[Vector]:
            found = load(builder, moved(builder, pointer, offset), count, step)
            return [x.pick(i % count for i in range(walk.width)).to(self.work) for x in found]

        rows = [[x for at in row for x in read(at, offset, step)][:wide] for row in places.cells]
        cells, grads = _flat(rows), [read(at, lane, 1)[0] for at in places.grads]
        for centre in self.centres:
            cells = [x - part for x, part in zip(cells, centre, strict=True)]
        if result == "sums":
            self._add_to_sums([x.only(fresh) for x in cells], [g.only(fresh) for g in grads])
            return
        values = _flat(self.task.formula(cells, grads, *self.known))
        adds = result == "blocks" and walk.adds
        if adds and count == walk.width:
            values = [value.only(fresh) for value in values]
        values = [value.pick(range(count)) for value in values]
        if result == "scores":
            for at, value in zip(places.results[0], values, strict=True):
                store(builder, moved(builder, at, lane), [value])
            return
        for i, row in enumerate(places.results):
            cells = values[i * wide : (i + 1) * wide] + [zeros(builder, self.work, count)] * step
            for j, at in enumerate(row):
                store(builder, moved(builder, at, offset), cells[j * step : (j + 1) * step], adds)

    def _add_to_sums(self, cells: list[Vector], grads: list[Vector]) -> None:
        terms = []
        for first in range(0, self.walk.width, self.sum_width):
            lanes = range(first, first + self.sum_width)
            terms.append(self.task.formula(*([x.pick(lanes) for x in xs] for xs in (cells, grads))))
        for (i, j), place in self.sums.items():
            before = Vector(self.builder, self.builder.load(place))
            self.builder.store(sum((term[i][j] for term in terms), before).value, place)

    def _inside(self, index: Integer, side: Integer) -> Integer:
        """The nearest row or column that the maps have."""
        return index.at_least(0).at_most(side - 1) if self.walk.padded else index

    def _splat(self, number: Vector) -> Vector:
        return number.to(self.work).pick([0] * self.walk.width)

    def _zero(self) -> Vector:
        return zeros(self.builder, self.work, self.sum_width)


def _flat(rows: Rows) -> list[Any]:
    return [value for row in rows for value in row]
