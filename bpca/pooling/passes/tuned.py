"""The passes on the CPU: each is a loop of vector instructions that reads the maps in place."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from bpca.pooling.blocks import is_channels_last
from bpca.pooling.passes import formulas
from bpca.pooling.passes.sweep import Maps, Sweep
from bpca.pooling.passes.tape import Array, Tape
from bpca.pooling.sizes import Tiling, area

Job = Callable[..., Sequence[Any]]


class TunedPasses:
    """Plans what `PlainPasses` computes. The moments are summed in float64."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.components = sweep, sweep.walk.components

    def solve(self, algebra: Job, *matrices: Array, **options: int) -> Sequence[Array]:
        from bpca.pooling.passes.programs import plan_algebra  # Only this path needs llvmlite.

        return plan_algebra(self.sweep.tape, algebra, matrices, **options)

    def moments(self) -> tuple[Array, Array]:
        origin = self.sweep.tape.matrices((area(self.sweep.walk.size), 1))
        return origin, self.sweep.sums(formulas.moments, centre=origin, finds_centre=True)

    def project(self, mean: Array, weights: Array) -> Array:
        return self.sweep.scores(formulas.project, weights, centre=mean)

    def correlate(self, mean: Array, grad: Array) -> Array:
        return self.sweep.sums(formulas.correlate, grad, centre=mean)

    def spread(self, mean: Array, grad: Array, *matrices: Array) -> Array:
        return self.sweep.blocks(formulas.spread, grad, *matrices, centre=mean)


def run_tuned(
    job: Job,
    maps: Tensor,
    tiling: Tiling,
    components: int,
    grad: Tensor | None = None,
    *matrices: Tensor,
    per_block: bool = False,
) -> list[Tensor]:
    """`job(passes, grad, *matrices)`, or without `grad` if there is none."""
    layout = torch.channels_last if per_block or is_channels_last(maps) else torch.contiguous_format
    dtype = torch.float32 if maps.dtype == torch.half else maps.dtype
    given = [_dense(tensor, dtype, layout) for tensor in (maps, grad) if tensor is not None]
    given += [matrix.contiguous() for matrix in matrices]
    shapes = tuple([tensor.shape for tensor in matrices])
    kind = Maps(maps.shape, dtype, layout, tiling, components, per_block)
    tape, results = _plan(job, kind, grad is not None, shapes)
    tensors = tape.replay(given)
    return [tensors[a.number] if a.shape else _cast(tensors[a.number], maps.dtype) for a in results]


@lru_cache(256)
def _plan(
    job: Job, maps: Maps, has_grad: bool, shapes: tuple[torch.Size, ...]
) -> tuple[Tape, Sequence[Array]]:
    small = [()] * has_grad + [shape[:2] if maps.per_block else shape[1:] for shape in shapes]
    given = [Array(1 + number, tuple(shape)) for number, shape in enumerate(small)]
    tape = Tape(maps.shape[0], maps.shape[1:].numel() * maps.dtype.itemsize, 1 + len(given))
    return tape, job(TunedPasses(Sweep(tape, maps)), *given)


def _dense(tensor: Tensor, dtype: torch.dtype, layout: torch.memory_format) -> Tensor:
    if tensor.dtype == dtype and tensor.is_contiguous(memory_format=layout) and not tensor.is_neg():
        return tensor
    return tensor.to(dtype).resolve_neg().contiguous(memory_format=layout)


def _cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor if tensor.dtype == dtype else tensor.to(dtype)
