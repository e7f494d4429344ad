"""Caches that threads can share, bounded by the memory that their results hold."""

import dataclasses
import threading
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar, cast

import cachetools
from PIL import Image

P = ParamSpec("P")
T = TypeVar("T")

_SMALLEST = 2**16  # Counted for every entry, so that tiny ones are bounded too.


def weigh(value: object) -> int:
    """The bytes in a result's arrays, tensors, pictures and strings."""
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, Image.Image):
        return 4 * value.width * value.height
    if hasattr(value, "memory_usage"):  # A table.
        return int(value.memory_usage(deep=True).sum())
    if isinstance(value, dict):
        return weigh(list(value.values()))
    if isinstance(value, list | tuple):
        return sum(map(weigh, value))
    if dataclasses.is_dataclass(value):
        return sum(weigh(getattr(value, field.name)) for field in dataclasses.fields(value))
    return getattr(value, "nbytes", 8)


def key_of(value: Any) -> Hashable:
    """What stands for an argument in a cache: its `key` if it has one, so that it is not kept."""
    if isinstance(value, list | tuple):
        return tuple(map(key_of, value))
    return getattr(value, "key", value)


def bounded(megabytes: int) -> cachetools.LRUCache:
    """A mapping that drops its least recently used results past `megabytes`. Not thread-safe."""
    return cachetools.LRUCache(megabytes << 20, lambda value: weigh(value) + _SMALLEST)


def cached(*, megabytes: int = 0, count: int = 0) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Keep a function's latest results, up to a size or a count. Callers must not change them.

    Threads that ask for one result at once wait for a single computation.
    """

    def key(*args: object, **kwargs: object) -> Hashable:
        return key_of((args, sorted(kwargs.items())))

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        store = bounded(megabytes) if megabytes else cachetools.LRUCache(count)
        wrap = cachetools.cached(store, key, condition=threading.Condition())
        return cast(Callable[P, T], wrap(function))

    return decorate
