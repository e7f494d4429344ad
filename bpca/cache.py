"""One cache for every result, which threads share, within one budget of memory."""

import inspect
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Any, ParamSpec, TypeVar, cast

import cachetools

from bpca.sizes import buffers

P = ParamSpec("P")
T = TypeVar("T")

BUDGET = 1 << 30
"""In bytes. VGG-16 takes half of it while it is in use."""

_SMALLEST = 2**16  # Counted for every entry, so that tiny ones are bounded too.


class Store(cachetools.LRUCache):
    """Drops what was used longest ago, past `budget`. Memory that results share counts once."""

    def __init__(self, budget: int) -> None:
        super().__init__(budget // _SMALLEST)
        self.budget, self.held = budget, 0
        self._buffers: dict[Hashable, dict[int, int]] = {}
        self._holders: Counter[int] = Counter()

    def __setitem__(self, key: Hashable, value: object) -> None:
        self.pop(key, None)
        sizes = buffers(value) | buffers(key)
        if sum(sizes.values()) + _SMALLEST > self.budget:
            return
        super().__setitem__(key, value)
        self._buffers[key] = sizes
        self.held += _SMALLEST + sum(size for at, size in sizes.items() if at not in self._holders)
        self._holders.update(sizes.keys())
        while self.held > self.budget:
            self.popitem()

    def __delitem__(self, key: Hashable) -> None:
        super().__delitem__(key)
        self.held -= _SMALLEST
        for address, size in self._buffers.pop(key).items():
            self._holders[address] -= 1
            if not self._holders[address]:
                del self._holders[address]
                self.held -= size


_store, _changed = Store(BUDGET), threading.Condition()


def key_of(value: Any) -> Hashable:
    """What stands for an argument in a cache: its `key` if it has one, so that it is not kept."""
    if isinstance(value, Mapping):
        return frozenset((name, key_of(each)) for name, each in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(key_of, value))
    return getattr(value, "key", value)


def cached(function: Callable[P, T]) -> Callable[P, T]:
    """Keep a function's results, however its arguments are passed. Callers must not change them.

    Threads that ask for one result at once wait for a single computation.
    """
    signature = inspect.signature(function)

    def key(*args: object, **kwargs: object) -> Hashable:
        arguments = signature.bind(*args, **kwargs)
        arguments.apply_defaults()
        return function, key_of(list(arguments.arguments.values()))

    return cast(Callable[P, T], cachetools.cached(_store, key, condition=_changed)(function))


def remember(key: Hashable, value: object) -> None:
    """Keep a result that no one function call stands for."""
    with _changed:
        _store[key] = value


def forget() -> None:
    """Drop every result."""
    with _changed:
        while _store:
            _store.popitem()


def recall(key: Hashable) -> Any:
    """What `remember` kept, or None."""
    with _changed:
        return _store.get(key)
