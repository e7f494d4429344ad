"""The algebra as one call of machine code: recorded once, then read by a compiled loop."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bpca.pooling.passes.interpreter import LANES, interpreter
from bpca.pooling.passes.matrices import Matrix, Recording
from bpca.pooling.passes.tape import Array, Tape

_TERMS_PER_THREAD = 50_000

Algebra = Callable[..., Sequence[Matrix]]


class _Program(NamedTuple):
    steps: np.ndarray
    constants: np.ndarray
    """What the slots start with."""
    given: list[Matrix]
    results: list[Matrix]


def plan_algebra(
    tape: Tape, algebra: Algebra, matrices: Sequence[Array], **options: int
) -> list[Array]:
    """What `algebra` gives for (N, rows, columns) float64 matrices."""
    program = _record(algebra, tuple(matrix.shape for matrix in matrices), **options)
    tape.kept.append(program)
    results = [tape.matrices(result.shape[1:]) for result in program.results]
    arrays, steps = [*matrices, *results], program.steps
    numbers = [steps.ctypes.data, len(steps), program.constants.ctypes.data, len(program.constants)]
    numbers += [len(matrices), len(arrays)]
    for matrix, array in zip(program.given + program.results, arrays, strict=True):
        numbers += [matrix.slots.flat[0], matrix.slots.size, array.parts]
    groups = 1 + _TERMS_PER_THREAD // int(steps[:, 1:4].prod(1).sum())
    tape.call(interpreter(), 1, LANES * groups, numbers, arrays)
    return results


@cache
def _record(algebra: Algebra, shapes: tuple[tuple[int, ...], ...], **options: int) -> _Program:
    recording = Recording()
    given = [recording.new((1, *shape)) for shape in shapes]
    results = [result * 1 for result in algebra(*given, **options)]  # each in consecutive slots
    constants = np.zeros(recording.slots)
    for values, matrix in recording.constants:
        constants[matrix.slots] = values
    steps = np.array([np.hstack(step) for step in recording.steps], np.int64)
    return _Program(steps, constants, given, results)
