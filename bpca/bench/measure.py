"""Time and memory of small pieces of work."""

import statistics
import time
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

Work = Callable[[], object]

_WARM_UPS = 2


def median_seconds(
    works: Mapping[str, Work],
    repeats: int,
    device: torch.device,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Each work's median time. They take turns, so that a busy machine slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(_WARM_UPS + repeats):
        for name, work in works.items():
            start = _read(clock, device)
            work()
            times[name].append(_read(clock, device) - start)
    return {name: statistics.median(taken[_WARM_UPS:]) for name, taken in times.items()}


def _read(clock: Callable[[], float], device: torch.device) -> float:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return clock()


def peak_bytes(work: Work) -> int:
    """The most memory that the tensors made by `work` hold at one time."""
    with _Allocations() as allocations:
        work()
    return allocations.peak


def kept_bytes(layer: nn.Module, maps: Tensor) -> int:
    """What `layer` keeps for its backward pass, apart from `maps` themselves."""
    saved: list[Tensor] = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: maps):
        layer(maps)
    sizes = _storages(saved)
    sizes.pop(id(maps.untyped_storage()), None)
    return sum(storage.nbytes() for storage in sizes.values())


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    found = [leaf.untyped_storage() for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]
    return {id(storage): storage for storage in found}


class _Allocations(TorchDispatchMode):
    """Follows the storages that torch's operations return, on any device."""

    def __init__(self) -> None:
        super().__init__()
        self.held = self.peak = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = _storages((args, kwargs))
        result = func(*args, **kwargs or {})
        for key, storage in _storages(result).items():
            if key not in given:
                self._count(storage.nbytes())
                weakref.finalize(storage, self._count, -storage.nbytes())
        return result

    def _count(self, change: int) -> None:
        self.held += change
        self.peak = max(self.peak, self.held)
