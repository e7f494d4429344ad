"""The inputs in whatever is given for calibration: a batch, or a loader of batches."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from bpca.errors import BpcaError

_INPUT_KEYS = ("image", "images", "pixel_values", "img", "input", "inputs", "x")


class Batches:
    """A model's inputs, batch by batch and as often as asked. Labels are dropped."""

    def __init__(self, source: Any, device: torch.device | None, argument: str) -> None:
        self.argument, self.device = argument, device
        self.source = [source] if _is_one_batch(source) else source
        if isinstance(source, Iterator):
            raise BpcaError(
                f"{argument} is read several times, which a {type(source).__name__} cannot be: "
                "pass the DataLoader itself, or a list of batches."
            )
        if isinstance(source, str) or not isinstance(self.source, Iterable):
            raise self._refusal()

    def __iter__(self) -> Iterator[Tensor]:
        is_empty = True
        for batch in self.source:
            inputs = self._inputs(batch)
            if not isinstance(inputs, Tensor) or inputs.numel() == 0 or not inputs.isfinite().all():
                raise self._refusal()
            is_empty = False
            yield inputs.to(self.device)
        if is_empty:
            raise self._refusal()

    def first_picture(self) -> Tensor:
        """A batch of one."""
        inputs = next(iter(self))
        return (inputs[:1] if inputs.dim() > 3 else inputs).clone()

    def _inputs(self, batch: Any) -> Any:
        if isinstance(batch, tuple | list) and batch:
            return self._inputs(batch[0])
        if not isinstance(batch, Mapping):
            return batch
        keys = [key for key in _INPUT_KEYS if key in batch] or [
            key
            for key, value in batch.items()
            if isinstance(value, Tensor) and value.dim() == 4 and value.is_floating_point()
        ]
        if len(keys) != 1:
            raise BpcaError(
                f"Which of {', '.join(map(repr, batch))} is the model's input? Name it 'image', "
                "or make each batch a tuple that starts with it."
            )
        return batch[keys[0]]

    def _refusal(self) -> BpcaError:
        return BpcaError(
            f"{self.argument} must be a tensor of the model's inputs, finite and not empty, or a "
            "DataLoader of such batches."
        )


def _is_one_batch(source: Any) -> bool:
    """A list of tensors is several batches if all are alike, and else inputs with their labels."""
    if isinstance(source, tuple | list) and source and isinstance(source[0], Tensor):
        first = source[0]
        return not all(
            isinstance(item, Tensor)
            and (item.dim(), item.dtype, item.shape[1:-2])
            == (first.dim(), first.dtype, first.shape[1:-2])
            for item in source
        )
    return isinstance(source, Tensor | Mapping)
