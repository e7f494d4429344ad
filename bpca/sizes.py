"""How much memory a result holds."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

_LARGE = 1024
_LONG = 1000  # A longer list is judged by a sample of at most this many items.


def buffers(value: object) -> dict[int, int]:
    """The bytes of each large thing in a value, by its identity. The value's own has the rest."""
    sizes: dict[int, int] = {}
    _visit(value, sizes)
    large = {at: size for at, size in sizes.items() if size >= _LARGE and at != id(value)}
    return large | {id(value): sum(sizes.values()) - sum(large.values())}


def weigh(value: object) -> int:
    return sum(buffers(value).values())


def _visit(value: Any, sizes: dict[int, int]) -> None:
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base  # A view keeps all of its array alive.
    if id(value) in sizes or isinstance(value, type):
        return
    if hasattr(value, "untyped_storage"):  # A tensor; naming its class would import torch.
        storage = value.untyped_storage()
        sizes[id(storage)] = storage.nbytes()
        return
    parts = _parts(value)
    sizes[id(value)] = _own_bytes(value)
    if len(parts) > _LONG:
        sample = parts[:: len(parts) // _LONG + 1]
        sizes[id(value)] += weigh(sample) * len(parts) // len(sample)
        return
    for part in parts:
        _visit(part, sizes)


def _own_bytes(value: Any) -> int:
    if isinstance(value, Image.Image):
        return 4 * value.width * value.height
    if hasattr(value, "memory_usage"):  # A table.
        return int(np.sum(value.memory_usage(deep=True)))
    return value.nbytes if isinstance(value, np.ndarray) else sys.getsizeof(value)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if hasattr(value, "to_plotly_json"):  # A figure or a part of one. Its public form is a copy.
        return [value._data if hasattr(value, "_data") else value._props]
    if type(value).__module__.startswith(("bpca", "scipy.sparse")) or hasattr(value, "_modules"):
        return list(getattr(value, "__dict__", {}).values())
    return []
