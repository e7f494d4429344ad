"""A digest of what a class or function does, for code that lives in no file."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Number
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

PREFIX = f"{sys.implementation.cache_tag}:"
"""Bytecode, and so a fingerprint, can be compared only within one version of Python."""

_PLAIN = (str, bytes, Number, type(None))


def fingerprint(factory: object) -> str:
    """Follows the code, its defaults, and the helpers and constants that it names in its module.

    Comments and the place of the code do not count.
    """
    home = getattr(getattr(factory, "func", factory), "__module__", None)
    facts = "\n".join(_facts(factory, {home, "__main__"}, {}))
    return PREFIX + hashlib.sha256(facts.encode(errors="backslashreplace")).hexdigest()


def _facts(value: Any, homes: set[str | None], seen: dict[int, object]) -> Iterator[str]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, Tensor | np.ndarray):
        yield repr(value.tolist())
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif inspect.isclass(value) or inspect.isroutine(value):
        yield getattr(value, "__qualname__", "")
        if getattr(value, "__module__", None) in homes and id(value) not in seen:
            seen[id(value)] = value
            yield from _facts(_parts(value), homes, seen)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _facts(part, homes, seen)
    elif id(value) not in seen:
        seen[id(value)] = value
        yield from _facts(_parts(value), homes, seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, type):
        own = {key: part for key, part in vars(value).items() if _is_behaviour(key, part)}
        return [value.__bases__, own]
    if isinstance(value, FunctionType):
        named = [value.__globals__.get(name) for name in _names(value.__code__)]
        closed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, named, closed]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, nn.Module):
        return [type(value), repr(value), value.state_dict()]
    return [type(value), getattr(value, "__wrapped__", None), getattr(value, "__dict__", None)]


def _is_behaviour(key: str, part: object) -> bool:
    return not key.startswith("__") or inspect.isroutine(part)


def _names(code: CodeType) -> Iterator[str]:
    """The globals that it reads. `co_names` would hold its attributes' names too."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
