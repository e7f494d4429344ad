"""Copies of a model that cost no memory, so that the original is never touched."""

import copy
import inspect
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import torch
from torch import nn

COMPILED = "_orig_mod"
"""The name under which `torch.compile` keeps the model that it wraps."""


def light_copy(model: nn.Module) -> nn.Module:
    """A copy in evaluation mode, with hooks and slots of its own but the very same tensors.

    What was compiled comes back plain, because compiled code would go on calling the original.
    """
    twins: dict[nn.Module, nn.Module] = {}

    def twin_of(module: nn.Module) -> nn.Module:
        while COMPILED in module._modules:
            module = module.get_submodule(COMPILED)
        if module in twins:
            return twins[module]
        if isinstance(module, torch.jit.ScriptModule):  # Its state is not in Python.
            twins[module] = copy.deepcopy(module).eval()
            return twins[module]
        twins[module] = twin = object.__new__(type(module))
        for name, value in vars(module).items():
            is_registry = name.startswith("_") and isinstance(value, dict | set)
            vars(twin)[name] = value.copy() if is_registry else _rebound(value, twin_of)
        twin._modules.update(_rebound(module._modules, twin_of))
        vars(twin).update(training=False, _compiled_call_impl=None)
        return twin

    copied = twin_of(model)
    twins.clear()  # `twin_of` refers to itself, and would keep the copy until a collection.
    return copied


def _rebound(value: Any, twin_of: Callable[[nn.Module], nn.Module]) -> Any:
    """An attribute that leads to copies wherever it led to modules; otherwise `value` itself."""
    if isinstance(value, nn.Module):
        return twin_of(value)
    if isinstance(value, FunctionType) and hasattr(value, "_torchdynamo_orig_callable"):
        value = inspect.unwrap(value, stop=inspect.ismethod)
    if isinstance(value, MethodType) and isinstance(value.__self__, nn.Module):
        return MethodType(value.__func__, twin_of(value.__self__))
    if isinstance(value, partial):
        function, arguments, keywords = _rebound((value.func, value.args, value.keywords), twin_of)
        return partial(function, *arguments, **keywords)
    if type(value) in (list, tuple):
        items = [_rebound(item, twin_of) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return type(value)(items)
    if isinstance(value, dict):
        entries = {key: _rebound(item, twin_of) for key, item in value.items()}
        if any(entries[key] is not item for key, item in value.items()):
            return entries
    return value
