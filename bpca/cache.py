"""One cache for every result, which threads share, within one budget of memory."""

import functools
import inspect
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, ParamSpec, TypeVar

from bpca import memory
from bpca.memory import MB
from bpca.sizes import buffers

P = ParamSpec("P")
T = TypeVar("T")

BUDGET = 400 * MB
"""In bytes. The one largest result, such as VGG-16's weights, comes on top."""
LARGEST = 1000 * MB
"""A larger result is not kept."""

_SMALLEST = 2**16  # Counted for every entry, so that tiny ones are bounded too.
_ABSENT = object()


class _Entry(NamedTuple):
    value: object
    buffers: dict[int, int]
    size: int


class Store:
    """Drops what was used longest ago, past `budget`. Memory that results share counts once."""

    def __init__(self, budget: int, largest: int = LARGEST) -> None:
        self.budget, self.largest, self.held = budget, largest, 0
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._holders: Counter[int] = Counter()
        self._sizes: Counter[int] = Counter()
        self._dropped = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, default: object = None) -> Any:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return default
            self._entries.move_to_end(key)
            return entry.value

    def put(self, key: Hashable, value: object) -> None:
        sizes = buffers(value) | buffers(key)  # Slow for a large value, so not under the lock.
        entry = _Entry(value, sizes, _SMALLEST + sum(sizes.values()))
        with self._lock:
            if key in self._entries:
                self._count(self._entries.pop(key), -1)
            if entry.size > self.largest:
                return
            self._entries[key] = entry
            self._count(entry, 1)
        self.shrink()

    def shrink(self) -> None:
        """Come within the budget, less what very large work has borrowed of it."""
        budget = max(self.budget - memory.lent(), self.budget // 5)
        with self._lock:
            before = self.held
            while self.held > budget + max(self._sizes, default=0):
                self._count(self._entries.popitem(last=False)[1], -1)
            self._dropped += before - self.held
            if self._dropped < self.budget / 4:
                return
            self._dropped = 0
        memory.tidy()

    def clear(self) -> None:
        with self._lock:
            while self._entries:
                self._count(self._entries.popitem()[1], -1)

    def _count(self, entry: _Entry, change: int) -> None:
        """Count an entry in (1) or out (−1)."""
        _step(self._sizes, entry.size, change)
        own = [size for at, size in entry.buffers.items() if _step(self._holders, at, change)]
        self.held += change * (_SMALLEST + sum(own))


def _step(counts: Counter[int], item: int, change: int) -> bool:
    """Change an item's count. Returns whether it came or went."""
    before = counts.pop(item, 0)
    if before + change:
        counts[item] = before + change
    return not (before and before + change)


_store = Store(BUDGET)
memory.before_large_work.append(lambda: _store.shrink())
_computing: set[Hashable] = set()
_computed = threading.Condition()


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

    @functools.wraps(function)
    def kept(*args: P.args, **kwargs: P.kwargs) -> T:
        arguments = signature.bind(*args, **kwargs)
        arguments.apply_defaults()
        key = function, key_of(list(arguments.arguments.values()))
        with _computed:
            while key in _computing:
                with memory.aside():
                    _computed.wait()
            if (value := _store.get(key, _ABSENT)) is not _ABSENT:
                return value
            _computing.add(key)
        try:
            value = function(*args, **kwargs)
            _store.put(key, value)
            return value
        finally:
            with _computed:
                _computing.remove(key)
                _computed.notify_all()

    return kept


def remember(key: Hashable, value: object) -> None:
    """Keep a result that no one function call stands for."""
    _store.put(key, value)


def forget() -> None:
    """Drop every result."""
    _store.clear()


def recall(key: Hashable) -> Any:
    """What `remember` kept, or None."""
    return _store.get(key)
