"""A researcher's own layer, from a Python file or a notebook's cell."""

import hashlib
import importlib.util
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import cast

from torch import nn

from bpca.errors import BpcaError
from bpca.pooling.builder import TRIAL_CHANNELS, Builder, seeded
from bpca.pooling.fingerprint import fingerprint
from bpca.pooling.registry import POOLINGS, Pooling, find_pooling

__all__ = ["Builder", "OwnPooling", "layer_digest", "load_object", "register_pooling"]

_COLOURS = ("#EE3377", "#7A68E0", "#8A8F00")


@dataclass(frozen=True)
class OwnPooling(Pooling):
    """A user's operator. One from a notebook has no path."""

    path: Path | None = None
    file_digest: str = ""


def register_pooling(layer: str | Callable[..., object], name: str | None = None) -> str:
    """Add a class, a function that makes a layer, or "my_layer.py:MyPool" to `POOLINGS`.

    It returns the operator's name, by default the class's. Call it again after editing the code.
    A file is executed: pass only what the person at the command line typed.
    """
    factory = load_object(layer) if isinstance(layer, str) else layer
    if isinstance(factory, nn.Module) or not callable(factory):
        raise BpcaError(
            f"Give the class {type(factory).__name__}, not an object of it, so that every place "
            "can make a layer of its own."
        )
    build, path, digest = Builder(factory), None, ""
    if isinstance(layer, str):
        path, named = _located(layer)
        name, digest = name or named, hashlib.sha256(path.read_bytes()).hexdigest()
    name = name or build.name
    if not re.fullmatch(r"\w[\w-]*", name):
        raise BpcaError(f'{name!r} cannot name an operator: pass a word, as in name="my-pool".')
    known = POOLINGS.get(name)
    if known and not _gives_way(known, path):
        raise BpcaError(f"Another pooling is already named {name}: rename yours.")
    if known and path and known.build == build:
        return name
    with seeded(0):
        build(2, 2, 0, TRIAL_CHANNELS)
    own = sum(isinstance(entry, OwnPooling) for entry in POOLINGS.values())
    colour = known.colour if known else _COLOURS[own % len(_COLOURS)]
    about = getattr(factory, "func", factory)  # a functools.partial
    summary = (about.__doc__ or "").strip().partition("\n")[0]
    summary = summary or (f"Your layer from {path.name}." if path else "Your own layer.")
    signed = getattr(about, "signed", False) is True
    POOLINGS[name] = OwnPooling(name, summary, colour, build, signed, path, digest)
    if known:
        from bpca import cache  # It imports Pillow, which a layer alone does not need.

        cache.forget()  # Results are kept by the operator's name.
    return name


def _gives_way(known: Pooling, path: Path | None) -> bool:
    """A user's layer gives way to its new version, but not to one from another file."""
    return isinstance(known, OwnPooling) and (None in (known.path, path) or known.path == path)


def layer_digest(name: str) -> str:
    """Changes when a user edits their layer, so that old results never pass for the new code's.

    It is empty for the package's own operators.
    """
    entry = find_pooling(name)
    if not isinstance(entry, OwnPooling):
        return ""
    return entry.file_digest or fingerprint(cast(Builder, entry.build).factory)


def load_object(spec: str) -> Callable[..., object]:
    """The class, function or module that "FILE.py:NAME" names. A file runs once, until it changes.

    This executes the file: pass only what the person at the command line typed.
    """
    path, name = _located(spec)
    found = getattr(_run(path), name, None)
    if not callable(found):
        raise BpcaError(f"{path.name} defines no class {name}. Name a subclass of torch.nn.Module.")
    return found


def _located(spec: str) -> tuple[Path, str]:
    file, _, name = spec.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise BpcaError(f"{spec!r} names no class. Write FILE.py:CLASS, as in my_layer.py:MyPool.")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise BpcaError(f"There is no file {file}. Give its path from the current folder.")
    return path, name


def _run(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = f"bpca_user_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec  # true of every .py path
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # the file may import its neighbours
    try:
        # Not by the loader, whose bytecode cache misses an edit made within the same second.
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise BpcaError(f"{path.name} failed to run. {type(error).__name__}: {error}") from error
    return module
