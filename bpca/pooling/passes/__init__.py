"""The passes that BPCA makes over the data, in three forms that give the same results."""

from collections.abc import Callable, Sequence
from functools import cache

from torch import Tensor

from bpca.pooling.passes.fused import FusedPasses
from bpca.pooling.passes.plain import FEW_VALUES, PlainPasses
from bpca.pooling.passes.threads import torch_parallel_for
from bpca.pooling.passes.tuned import run_tuned
from bpca.pooling.sizes import Tiling, area, pair
from bpca.pooling.tracing import is_compiled, is_in_memory

# A formula's code, and the time to compile it, grow with the square of a block's cells.
_MOST_TUNED, _MOST_FUSED = 16, 9


def run_passes(
    job: Callable[..., Sequence[Tensor]],
    maps: Tensor,
    tiling: Tiling,
    components: int,
    *given: Tensor,
) -> Sequence[Tensor]:
    """`job(passes, *given)`, by the fastest passes that can read the maps.

    A job only hands tensors from one method of the passes to the next. What it is given, if
    anything, is the scores' gradient and then small matrices.
    """
    if is_tunable(tiling, maps, *given[:1]):
        return run_tuned(job, maps, tiling, components, *given)
    if is_fusable(tiling, maps):
        return job(FusedPasses(maps, tiling, components), *given)
    return job(PlainPasses(maps, tiling, components), *given)


def is_tunable(tiling: Tiling, maps: Tensor, *others: Tensor) -> bool:
    """Whether tuned passes can read these tensors, and are worth compiling."""
    if not all(map(is_in_memory, (maps, *others))):
        return False
    most = _MOST_TUNED if maps.numel() >= FEW_VALUES else 4
    return max(area(tiling.size), pair(tiling.stride)[1]) <= most and can_tune()


def is_fusable(tiling: Tiling, maps: Tensor) -> bool:
    """Whether `torch.compile` is at work, and can be given the fused passes."""
    return is_compiled() and area(tiling.size) <= _MOST_FUSED and not maps.is_mps


@cache
def can_tune() -> bool:
    """Whether this installation has what the tuned passes need."""
    try:
        from llvmlite import binding

        binding.check_jit_execution()  # some systems forbid memory that is written, then run
    except (ImportError, OSError):
        return False
    return torch_parallel_for() is not None
