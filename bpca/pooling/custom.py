"""A researcher's own layer, from a Python file or a notebook's cell."""

import hashlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from torch import nn

from bpca.errors import BpcaError
from bpca.pooling.builder import TRIAL_CHANNELS, Builder
from bpca.pooling.registry import POOLINGS, Pooling

__all__ = ["Builder", "load_object", "register_pooling"]

_COLOURS = ("#EE3377", "#7A68E0", "#8A8F00")


def register_pooling(spec: str) -> str:
    """Run the file of "my_layer.py:MyPool", add the layer to `POOLINGS` and return its name.

    This executes the file: pass only what the person at the command line typed.
    """
    file, _, name = spec.rpartition(":")
    factory = load_object(spec)
    if name in POOLINGS:
        if POOLINGS[name].build == Builder(factory):
            return name
        raise BpcaError(f"Another pooling is already named {name}: rename the one in {file}.")
    if not callable(factory) or isinstance(factory, nn.Module):
        raise BpcaError(f"{file} defines no class {name}. Name a subclass of torch.nn.Module.")
    build = Builder(factory)
    build(2, 2, 0, TRIAL_CHANNELS)
    summary = (factory.__doc__ or "").strip().partition("\n")[0] or "Your own layer."
    signed = getattr(factory, "signed", False) is True
    POOLINGS[name] = Pooling(name, summary, _COLOURS[len(POOLINGS) % 3], build, signed)
    return name


def load_object(spec: str) -> Callable[..., object]:
    """The class, function or module that "FILE.py:NAME" names. A file runs once, until it changes.

    This executes the file: pass only what the person at the command line typed.
    """
    file, _, name = spec.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise BpcaError(f"{spec!r} names no class. Write FILE.py:CLASS, as in my_layer.py:MyPool.")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise BpcaError(f"There is no file {file}. Give its path from the current folder.")
    found = getattr(_run(path), name, None)
    if not callable(found):
        raise BpcaError(f"{file} defines no class {name}. Name a subclass of torch.nn.Module.")
    return found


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
