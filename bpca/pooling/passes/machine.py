"""Machine code, made in memory by llvmlite, the LLVM binding that Numba is built on.

Loops are written out in vector form, so there is no type inference or optimiser to wait for, no
C++ compiler to find and no cache to write.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir

from bpca.pooling.passes.vectors import INT64, Vector

_compiling = threading.Lock()
_engines: list[Any] = []  # They own the code.


@dataclass(frozen=True, eq=False)
class Integer:
    """An int64 of the compiled code. Arithmetic on it appends instructions to `builder`."""

    builder: ir.IRBuilder
    value: ir.Value

    def __add__(self, other: "Integer | int") -> "Integer":
        return Integer(self.builder, self.builder.add(self.value, _value(other)))

    def __sub__(self, other: "Integer | int") -> "Integer":
        return Integer(self.builder, self.builder.sub(self.value, _value(other)))

    def __mul__(self, other: "Integer | int") -> "Integer":
        return Integer(self.builder, self.builder.mul(self.value, _value(other)))

    def __divmod__(self, other: "Integer | int") -> tuple["Integer", "Integer"]:
        quotient = Integer(self.builder, self.builder.udiv(self.value, _value(other)))
        return quotient, self - quotient * other

    def below(self, bound: "Integer | int", then: Any, otherwise: Any) -> "Integer":
        """`then if self < bound else otherwise`."""
        less = self.builder.icmp_signed("<", self.value, _value(bound))
        return Integer(self.builder, self.builder.select(less, _value(then), _value(otherwise)))

    def at_most(self, bound: "Integer | int") -> "Integer":
        return self.below(bound, self, bound)

    def at_least(self, bound: "Integer | int") -> "Integer":
        return self.below(bound, bound, self)

    def pointer(self, stored: ir.Type, offset: "Integer | int" = 0) -> ir.Value:
        """A pointer to element `offset` of the array at this address."""
        return moved(self.builder, self.builder.inttoptr(self.value, stored.as_pointer()), offset)


def _value(number: Integer | int) -> ir.Value:
    return number.value if isinstance(number, Integer) else INT64(number)


def moved(builder: ir.IRBuilder, pointer: ir.Value, offset: Integer | int) -> ir.Value:
    return builder.gep(pointer, [_value(offset)])


class Function:
    """A `void(int64 begin, int64 end, int64 *numbers)` that is being written."""

    def __init__(self) -> None:
        self.module = ir.Module()
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [INT64] * 3), "run")
        function.attributes.add("nounwind")  # llvmlite writes no alignment without an attribute
        function.attributes.alignstack = 64  # or spilled vectors straddle the cache's lines
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.begin, self.end, self.numbers = (Integer(self.builder, x) for x in function.args)

    def integer(self, number: int) -> Integer:
        return Integer(self.builder, INT64(number))

    def read(self, address: Integer, count: int, start: Integer | int = 0) -> list[Integer]:
        """`count` of the int64s at an address."""
        first = address.pointer(INT64, start)
        loads = (self.builder.load(moved(self.builder, first, i), align=1) for i in range(count))
        return [Integer(self.builder, value) for value in loads]

    def call(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        """Call one of LLVM's intrinsics, or a function of the C library."""
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self.builder.call(function, arguments)

    def loop(
        self,
        start: Integer | int,
        stop: Integer | int,
        body: Callable[..., Sequence[Vector] | None],
        step: int = 1,
        carried: Sequence[Vector] = (),
    ) -> list[Vector]:
        """`for index in range(start, stop, step): carried = body(index, *carried)`."""
        builder, before = self.builder, self.builder.block
        head, inside, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(head)
        builder.position_at_end(head)
        first = [_value(start), *(vector.value for vector in carried)]
        index, *state = phis = [builder.phi(value.type) for value in first]
        current = [Vector(builder, value) for value in state]
        builder.cbranch(builder.icmp_signed("<", index, _value(stop)), inside, after)
        builder.position_at_end(inside)
        changed = [vector.value for vector in body(Integer(builder, index), *current) or ()]
        following = [builder.add(index, INT64(step)), *changed]
        for phi, initial, later in zip(phis, first, following, strict=True):
            phi.add_incoming(initial, before)
            phi.add_incoming(later, builder.block)
        builder.branch(head)
        builder.position_at_end(after)
        return current

    def compile(self) -> int:
        """End the function, and give its code's address, which lasts as long as the process."""
        self.builder.ret_void()
        with _compiling:
            binding.initialize_native_target()
            binding.initialize_native_asmprinter()
            target = binding.Target.from_triple(binding.get_process_triple())
            machine = target.create_target_machine(
                cpu=binding.get_host_cpu_name(), features=_host_features(), jit=True
            )
            module = binding.parse_assembly(str(self.module))
            _engines.append(engine := binding.create_mcjit_compiler(module, machine))
            engine.finalize_object()
            return engine.get_function_address("run")


def _host_features() -> str:
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on some ARM systems
        return ""
