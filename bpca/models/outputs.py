"""The tensors in what a network returns."""

from collections.abc import Iterator, Mapping
from typing import Any

from torch import Tensor


def tensors_in(output: Any) -> Iterator[Tensor]:
    """A tensor itself, or those of a tuple or a dict, in order."""
    if isinstance(output, Tensor):
        yield output
    elif isinstance(output, Mapping) and "out" in output:  # torchvision's main head.
        yield from tensors_in(output["out"])
    elif isinstance(output, Mapping | tuple | list):
        for part in output.values() if isinstance(output, Mapping) else output:
            yield from tensors_in(part)
