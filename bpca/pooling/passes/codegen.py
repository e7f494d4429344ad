"""Machine code for a `Sweep`, made in memory by llvmlite, the LLVM binding that Numba is built on.

The loops are written out in vector form, so there is no type inference or optimiser to wait for,
no C++ compiler to find and no cache to write.
"""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from llvmlite import binding, ir

from bpca.pooling.passes.calling import Formula, Loops, Operands, Result
from bpca.pooling.passes.vectors import DOUBLE, INT64, STORED_AS, Vector, load, store

_WIDTH = 8  # lanes an instruction; LLVM splits the vectors on processors with narrower ones
_building = threading.Lock()


class Kernel(NamedTuple):
    """A compiled `void(int64 begin, int64 end, int64 *layout_and_operands)`."""

    address: int
    values: int
    """How many values the formula gives."""
    engine: Any
    """Owns the code."""


def kernel(formula: Formula, result: Result, dtype: torch.dtype, step: int, known: int) -> Kernel:
    """The loop for one formula, dtype and lane step, compiled once a process."""
    with _building:
        return _compile(formula, result, dtype, step, known)


@cache
def _compile(formula: Formula, result: Result, dtype: torch.dtype, step: int, known: int) -> Kernel:
    writer = _Writer(formula, result, STORED_AS[dtype], step, known)
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        cpu=binding.get_host_cpu_name(), features=_host_features(), jit=True
    )
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(writer.module)), machine)
    engine.finalize_object()
    return Kernel(engine.get_function_address("sweep"), writer.values, engine)


def _host_features() -> str:
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on some ARM systems
        return ""


class _Writer:
    """Writes the LLVM function that applies a formula to the outer slices `begin` to `end`."""

    def __init__(
        self, formula: Formula, result: Result, stored: ir.Type, step: int, known: int
    ) -> None:
        self.formula, self.result, self.stored = formula, result, stored
        self.step, self.known = step, known
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [INT64, INT64, INT64.as_pointer()])
        function = ir.Function(self.module, signature, "sweep")
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        begin, end, context = function.args
        split, count = len(Loops._fields), len(Loops._fields + Operands._fields)
        numbers = [builder.load(builder.gep(context, [INT64(i)])) for i in range(count)]
        self.layout, self.operands = Loops(*numbers[:split]), Operands(*numbers[split:])
        # A dry run shows how many values there are, and which of them are one and the same.
        blank = self._zero()
        values = list(formula([blank] * 4, self._zero(), [blank] * known))
        self.values, self.firsts = len(values), [values.index(value) for value in values]
        self._loop(begin, end, 1, [], self._slice)
        builder.ret_void()

    def _slice(self, index: ir.Value, _: list[Vector]) -> list[Vector]:
        builder, layout, given = self.builder, self.layout, self.operands
        image, outer = builder.udiv(index, layout.outers), builder.urem(index, layout.outers)
        start = self._offset(INT64(0), (image, given.known_image), (outer, given.known_outer))
        places = (self._offset(start, (INT64(i), given.known_item)) for i in range(self.known))
        known = [load(builder, self._at(given.known, place, DOUBLE), 1)[0] for place in places]
        known_wide = [value.pick([0] * _WIDTH) for value in known]
        source = self._offset(INT64(0), (image, layout.maps_image), (outer, layout.maps_outer))
        source = self._offset(source, (builder.udiv(outer, layout.wrap), layout.maps_wrap))
        pooled = self._offset(INT64(0), (image, layout.pooled_image), (outer, layout.pooled_outer))
        whole = builder.and_(layout.lanes, INT64(-_WIDTH))

        def line(inner: ir.Value, sums: list[Vector]) -> list[Vector]:
            visit = partial(
                self._visit,
                self._offset(source, (inner, layout.maps_inner)),
                self._offset(pooled, (inner, layout.pooled_inner)),
            )
            sums = self._loop(INT64(0), whole, _WIDTH, sums, partial(visit, _WIDTH, known_wide))
            return self._loop(whole, layout.lanes, 1, sums, partial(visit, 1, known))

        distinct = sorted(set(self.firsts)) if self.result == "sums" else []
        sums = self._loop(INT64(0), layout.inners, 1, [self._zero() for _ in distinct], line)
        totals = {first: value.total() for first, value in zip(distinct, sums, strict=True)}
        for item, first in enumerate(self.firsts if totals else []):
            place = self._offset(index, (INT64(item), given.sums_item))
            store(builder, self._at(given.result, place, DOUBLE), [totals[first]])
        return []

    def _visit(
        self,
        source: ir.Value,
        pooled: ir.Value,
        width: int,
        known: list[Vector],
        lane: ir.Value,
        sums: list[Vector],
    ) -> list[Vector]:
        """Apply the formula to `width` blocks. LLVM drops the loads that it leaves unused."""
        builder, layout, given, step = self.builder, self.layout, self.operands, self.step
        corner, pooled = self._offset(source, (lane, INT64(step))), builder.add(pooled, lane)
        runs = {
            i: self._offset(
                corner, (INT64(i // 2), layout.maps_row), (INT64(i % 2), layout.maps_column)
            )
            for i in range(0, 4, step)
        }
        block = [
            x for at in runs.values() for x in load(builder, self._at(given.maps, at), width, step)
        ]
        values = self.formula(block, load(builder, self._at(given.grad, pooled), width)[0], known)
        if self.result == "scores":
            store(builder, self._at(given.result, pooled), values)
        elif self.result == "blocks":
            for i, at in runs.items():
                store(builder, self._at(given.result, at), values[i : i + step])
        else:
            terms: Sequence[Vector] = list(dict.fromkeys(values))
            if width == 1:
                terms = [term.pick([0] + [1] * (_WIDTH - 1)) for term in terms]
            return [total + term for total, term in zip(sums, terms, strict=True)]
        return []

    def _loop(
        self,
        start: ir.Value,
        stop: ir.Value,
        step: int,
        carried: list[Vector],
        body: Callable[[ir.Value, list[Vector]], list[Vector]],
    ) -> list[Vector]:
        """`for index in range(start, stop, step): carried = body(index, carried)`."""
        builder, before = self.builder, self.builder.block
        head, inside, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(head)
        builder.position_at_end(head)
        first = [start, *(vector.value for vector in carried)]
        index, *state = phis = [builder.phi(value.type) for value in first]
        current = [Vector(builder, value) for value in state]
        builder.cbranch(builder.icmp_signed("<", index, stop), inside, after)
        builder.position_at_end(inside)
        changed = [vector.value for vector in body(index, current)]
        following = [builder.add(index, INT64(step)), *changed]
        for phi, initial, later in zip(phis, first, following, strict=True):
            phi.add_incoming(initial, before)
            phi.add_incoming(later, builder.block)
        builder.branch(head)
        builder.position_at_end(after)
        return current

    def _offset(self, start: ir.Value, *moves: tuple[Any, Any]) -> ir.Value:
        for count, stride in moves:
            start = self.builder.add(start, self.builder.mul(count, stride))
        return start

    def _at(self, address: Any, offset: ir.Value, stored: ir.Type | None = None) -> ir.Value:
        pointer = self.builder.inttoptr(address, (stored or self.stored).as_pointer())
        return self.builder.gep(pointer, [offset])

    def _zero(self) -> Vector:
        return Vector(self.builder, ir.VectorType(DOUBLE, _WIDTH)(None))
