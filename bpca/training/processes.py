"""Several processes under `torchrun` that train one network, each on its share of a batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from bpca.devices import pick_device

Value = TypeVar("Value")


def are_several() -> bool:
    """Whether `torchrun` started this process among others."""
    return int(os.environ.get("WORLD_SIZE", "1")) > 1


def own_device(name: str) -> torch.device:
    """The named device. Under `torchrun`, each process of a machine takes a GPU of its own."""
    device = pick_device(name)
    if device.type == "cuda" and are_several():
        device = pick_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    return device


@contextmanager
def joined(device_name: str) -> Iterator[torch.device]:
    """This process's device, with the other processes reached if `torchrun` started them."""
    device = own_device(device_name)
    if not are_several():
        yield device
        return
    has_nccl = device.type == "cuda" and dist.is_nccl_available()  # Windows has none.
    dist.init_process_group("nccl" if has_nccl else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()


def count() -> int:
    """How many processes train together."""
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    """This process's number. Process 0 leads: it alone reads and writes the run's folder."""
    return dist.get_rank() if count() > 1 else 0


def from_leader(value: Value) -> Value:
    """The leader's `value`, in every process, so that machines need no shared disk."""
    box = [value]
    if count() > 1:
        dist.broadcast_object_list(box)
    return box[0]


def mean(value: Tensor) -> float:
    """The mean of a scalar over the processes."""
    if count() > 1:
        dist.all_reduce(value := value.clone())
    return value.item() / count()


def synchronised(module: nn.Module) -> nn.Module:
    """`module`, with its gradients averaged over the processes."""
    return DistributedDataParallel(module, broadcast_buffers=False) if count() > 1 else module
