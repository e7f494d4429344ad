"""Which of a model's layers a swap replaces, and its account of those that it leaves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import torch
from torch import nn

from bpca.errors import BpcaError
from bpca.pooling.places import KINDS, OTHER, SWAPPED, Window, window_of
from bpca.pooling.sizes import Size, checked_size, pair, shown

_MOST_NAMES = 12

Functions = Mapping[str, Window | None]
"""Calls of pooling functions by name. A `max_pool2d` that was only seen in code has no window."""


class Slot(NamedTuple):
    """Where a pooling layer or a strided convolution sits in a model."""

    name: str
    parent: nn.Module
    key: str
    layer: nn.Module
    window: Window


def slots_in(parent: nn.Module, path: str = "") -> Iterator[Slot]:
    """Every slot below `parent`. One in a block that has two names comes once for each."""
    for key, child in parent._modules.items():
        if child is None:
            continue
        if window := window_of(child):
            yield Slot(path + key, parent, key, child, window)
        else:
            yield from slots_in(child, f"{path}{key}.")


@dataclass(frozen=True)
class SwapReport:
    """What `swap_pooling` did. A model that is itself the layer has the name ""."""

    replaced: dict[str, str]
    """Each replaced layer's name, and what it was."""
    left: dict[str, str]
    """Each other pooling or strided convolution: what it is, and why it was left."""
    refitted: tuple[str, ...] = ()
    """The convolutions that calibration gave new weights."""

    def __str__(self) -> str:
        lines = []
        for title, layers in (("Replaced", self.replaced), ("Left", self.left)):
            lines += [f"{title} {len(layers)}", *(f"  {k}: {v}" for k, v in layers.items())]
        if self.refitted:
            lines += [f"Refitted {len(self.refitted)}", f"  {', '.join(self.refitted)}"]
        return "\n".join(lines)


class Choice:
    """The layers that `swap_pooling`'s arguments ask for. It never depends on a forward pass."""

    def __init__(
        self,
        layers: str | Sequence[str] | None,
        kinds: str | Sequence[str] | None,
        kernel_size: Size | None,
    ) -> None:
        self.is_default = layers is None and kinds is None
        self.patterns = _words("layers", layers)
        self.kinds = _words("kinds", kinds) or (list(KINDS) if self.patterns else ["max"])
        if unknown := [kind for kind in self.kinds if kind not in KINDS]:
            raise BpcaError(f"There is no kind {unknown[0]!r}. Choose from {', '.join(KINDS)}.")
        size = 2 if kernel_size is None and self.is_default else kernel_size
        self.size = None if size is None else pair(checked_size("kernel_size", size))

    def why_left(self, slot: Slot) -> str:
        """Empty for a layer that is chosen."""
        window = slot.window
        if SWAPPED in vars(slot.layer):
            return "an earlier swap replaced it"
        if window.kind == OTHER:
            return f"{type(slot.layer).__name__} is no kind of layer that can be swapped"
        if self.patterns and not any(_matches(slot.name, each) for each in self.patterns):
            return "layers does not name it"
        if window.kind not in self.kinds:
            return f'kinds does not hold "{window.kind}"'
        if self.size and window.kernel_size != self.size:
            return f"it is not {shown(self.size)}"
        if not (window.shrinks or self.patterns or self.is_default):
            return "it does not shrink the maps, and layers does not name it"
        return ""

    def chosen(self, slots: Sequence[Slot], functions: Functions) -> list[Slot]:
        """The slots to fill, each once. It is an error if there are none."""
        for pattern in self.patterns:
            if not any(_matches(slot.name, pattern) for slot in slots):
                raise BpcaError(
                    f"{pattern!r} names no pooling layer or strided convolution. "
                    + self._advice(slots, functions)
                )
        chosen: dict[tuple[nn.Module, str], Slot] = {}
        for slot in slots:
            if not self.why_left(slot):
                chosen.setdefault((slot.parent, slot.key), slot)
        if not chosen:
            missing = "layer that these arguments choose"
            if self.is_default and self.size:
                missing = f"{shown(self.size)} nn.MaxPool2d layer"
            raise BpcaError(f"The model has no {missing}. {self._advice(slots, functions)}")
        return list(chosen.values())

    def left(self, slots: Sequence[Slot], functions: Functions) -> dict[str, str]:
        """`SwapReport.left`."""
        filled = {(slot.parent, slot.key) for slot in slots if not self.why_left(slot)}
        left = {
            slot.name: f"{slot.window.label}; {self.why_left(slot)}"
            for slot in slots
            if (slot.parent, slot.key) not in filled
        }
        for name, window in functions.items():
            label = window.label if window else KINDS["max"]
            left[name] = f"{label}; it is a function call, not a layer"
        return left

    def warning(self, slots: Sequence[Slot], functions: Functions) -> str:
        """What to tell a caller who may believe that all pooling of a kind has gone."""
        said = []
        pools = [s for s in slots if s.window.kind == "max" and SWAPPED not in vars(s.layer)]
        left = [slot for slot in pools if self.why_left(slot)]
        if self.is_default and any(slot.window.shrinks for slot in left):
            said.append(
                f"Swapped {len(pools) - len(left)} of the model's {len(pools)} max pooling layers, "
                f'and left {_listed([slot.name for slot in left])}. Pass kinds="max" for all that '
                "shrink the maps, or name them in layers."
            )
        if not self.patterns:
            said.append(self._about_functions(functions))
        return " ".join(filter(None, said))

    def _about_functions(self, functions: Functions) -> str:
        kinds = {name: window.kind if window else "max" for name, window in functions.items()}
        names = [name for name, kind in kinds.items() if kind in self.kinds]
        if not names:
            return ""
        return (
            f"The model calls a function that cannot be swapped, at {_listed(names)}: "
            "give it a layer such as nn.MaxPool2d instead."
        )

    def _advice(self, slots: Sequence[Slot], functions: Functions) -> str:
        free = [s for s in slots if s.window.kind != OTHER and SWAPPED not in vars(s.layer)]
        sizes = [slot.window.kernel_size for slot in free if slot.window.kind == "max"]
        if self.is_default and sizes:
            size = checked_size("kernel_size", sizes[0])
            return f"It has a {shown(size)} one: pass kernel_size={size} to swap it."
        named = _listed([f"{slot.name} ({slot.window.label})" for slot in free])
        others = f"Choose by layers or kinds from {named}." if free else ""
        said = f"{self._about_functions(functions)} {others}".strip()
        return said or "Pass one built with pooling or a strided convolution."


def functions_in_code(model: nn.Module) -> Functions:
    """The calls of `max_pool2d` that the modules' code shows, for a model that cannot be run."""
    found = []
    for path, module in model.named_modules():
        if window_of(module) or isinstance(module, torch.jit.ScriptModule):
            continue
        code = getattr(module.forward, "__code__", None)
        if code is not None and "max_pool2d" in code.co_names:
            found.append(f"{path}.max_pool2d".lstrip("."))
    return dict.fromkeys(found)


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*")


def _words(argument: str, given: str | Sequence[str] | None) -> list[str]:
    if given is None:
        return []
    words: list[Any] = list(given) if isinstance(given, list | tuple | set) else [given]
    if not words or not all(isinstance(word, str) for word in words):
        raise BpcaError(f"{argument} must be a name or a list of names, not {given!r}.")
    return words


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
