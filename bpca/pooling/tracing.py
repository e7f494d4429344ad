"""Whether a tensor is plain memory on the CPU, or something that torch is recording."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


def is_traced() -> bool:
    """Whether `torch.export`, `jit.trace` or `func` must see every operation."""
    return (
        torch.compiler.is_exporting()
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
    )


def is_compiled() -> bool:
    """Whether `torch.compile` alone is at work, which follows a backward pass of our own."""
    return torch.compiler.is_compiling() and not is_traced()


def is_eager(tensor: Tensor) -> bool:
    """Whether operations on the tensor simply run, with nothing to record or batch them."""
    return not (torch.compiler.is_compiling() or is_traced()) and torch._C._has_storage(tensor)


def is_in_memory(tensor: Tensor) -> bool:
    """Whether the tensor's values lie in the CPU's memory, for any code to read."""
    if type(tensor) not in (Tensor, nn.Parameter):
        return False
    return tensor.is_cpu and is_eager(tensor) and tensor.numel() > 0


def needs_autograd(grad: Tensor) -> bool:
    """Whether a backward pass is itself differentiated or batched, which only autograd can do."""
    return not torch.compiler.is_compiling() and (torch.is_grad_enabled() or not is_eager(grad))


def by_autograd(function: Callable[[Tensor], Any], maps: Tensor, *grads: Tensor) -> Tensor:
    """Within a backward pass, carry the gradients of `function(maps)` back to the maps."""
    recorded = torch.is_grad_enabled()
    with torch.enable_grad():
        maps = maps.view_as(maps)  # or hooks on the maps would run here too
        return torch.autograd.grad(function(maps), maps, grads, create_graph=recorded)[0]
