"""The passes that BPCA makes over the data, in a plain form and a tuned one."""

from functools import cache

from torch import Tensor

from bpca.pooling.passes.plain import PlainPasses
from bpca.pooling.passes.threads import torch_parallel_for
from bpca.pooling.passes.tuned import TunedPasses
from bpca.pooling.sizes import Size
from bpca.pooling.tracing import is_in_memory


def choose_passes(size: Size, stride: Size, components: int, *tensors: Tensor) -> PlainPasses:
    """The tuned passes for one score of 2×2 blocks on the CPU, and the plain ones otherwise."""
    tuned = components == 1 and is_tunable(size, stride, *tensors)
    return (TunedPasses if tuned else PlainPasses)(size, stride)


def is_tunable(size: Size, stride: Size, *tensors: Tensor) -> bool:
    """Whether tuned passes can read these tensors' blocks."""
    return size == stride == 2 and all(map(is_in_memory, tensors)) and can_tune()


@cache
def can_tune() -> bool:
    """Whether this installation has what the tuned passes need."""
    try:
        from llvmlite import binding

        binding.check_jit_execution()  # some systems forbid memory that is written, then run
    except (ImportError, OSError):
        return False
    return torch_parallel_for() is not None
