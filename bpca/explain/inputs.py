"""Pictures, models and their outputs as users have them, in the one form that methods need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from bpca.copies import light_copy
from bpca.errors import BpcaError
from bpca.models.outputs import tensors_in

HALF = (torch.float16, torch.bfloat16)

_COLOUR_CHANNELS = (1, 3, 4)


def as_tensor(values: Any) -> Tensor:
    """A tensor or an array, with any strides, as a tensor outside every graph."""
    if isinstance(values, Tensor):
        return values.detach()
    try:
        return torch.as_tensor(values.copy() if isinstance(values, np.ndarray) else values)
    except (TypeError, ValueError, RuntimeError):
        raise BpcaError(f"A tensor or an array is needed, not a {type(values).__name__}.") from None


def as_image(image: Any, model: nn.Module) -> Tensor:
    """(C, H, W) floats from those, a batch of one, (H, W, C), (H, W) or a Pillow picture.

    Bytes are divided by 255. The model's first convolution says how many channels it takes.
    """
    channels = next((m.in_channels for m in model.modules() if isinstance(m, nn.Conv2d)), None)
    if isinstance(image, Image.Image):
        image = np.asarray(image.convert("L" if channels == 1 else "RGB"))
    values = as_tensor(image)
    if values.dtype == torch.uint8:
        values = values / 255
    if values.ndim == 4 and len(values) == 1:
        values = values[0]
    if values.ndim == 2:
        values = values[None]
    if values.ndim != 3 or not values.numel() or not values.is_floating_point():
        raise BpcaError(
            "The image must be one picture of (C, H, W) floats or bytes, "
            f"not {tuple(values.shape)} of {values.dtype}."
        )
    if not values.isfinite().all():
        raise BpcaError("The image holds NaN or infinity.")
    usual = (channels, *_COLOUR_CHANNELS)
    if len(values) not in usual and values.shape[-1] in usual:
        return values.permute(2, 0, 1).contiguous()
    return values


def as_targets(targets: Sequence[Any]) -> list[Tensor]:
    zones = [as_tensor(target) for target in targets]
    if not zones or any(zone.shape != zones[0].shape for zone in zones):
        raise BpcaError("Each target must have the shape of the model's output for one picture.")
    if not all(zone.isfinite().all() for zone in zones):
        raise BpcaError("The target holds NaN or infinity.")
    if not all(zone.any() for zone in zones):
        raise BpcaError(
            "The zone is empty: the target is all zero. Choose a predicted class, or for a "
            "classifier use a one-hot vector."
        )
    return zones


def working_copy(model: nn.Module) -> nn.Module:
    """A light copy through which gradients can flow.

    Half precision becomes float32, as small gradients would round to zero. Tensors that were made
    in inference mode are cloned, as autograd refuses them.
    """
    if not isinstance(model, nn.Module):
        raise BpcaError(f"The model must be a torch.nn.Module, not a {type(model).__name__}.")
    twin = light_copy(model)
    for layer in twin.modules():
        for name, old in [*layer._parameters.items(), *layer._buffers.items()]:
            if old is not None and (old.dtype in HALF or old.is_inference()):
                new = old.detach().to(torch.float32 if old.dtype in HALF else old.dtype, copy=True)
                is_weight = isinstance(old, nn.Parameter)
                setattr(layer, name, nn.Parameter(new, requires_grad=False) if is_weight else new)
    return twin


def _axes(shape: Sequence[int]) -> list[int]:
    return [length for length in shape if length != 1]


def pick_output(output: Any, count: int, shape: torch.Size) -> Tensor:
    """The tensor in a model's output that has `shape` for each of `count` pictures, as rows.

    Axes of length one do not count, so a target may keep its batch axis.
    """
    parts = list(tensors_in(output))
    fitting = [part for part in parts if _axes(part.shape) == _axes((count, *shape))]
    if len(fitting) == 1:
        return fitting[0].reshape(count, -1)
    if fitting or not parts:
        raise BpcaError(
            f"The model returns a {type(output).__name__} with {len(fitting)} tensors of the "
            "target's shape. Wrap it in a module that returns the one to explain."
        )
    shapes = " and ".join(str(tuple(part.shape[1:])) for part in parts)
    raise BpcaError(
        f"The target has the shape {tuple(shape)}, but the model's output for one picture has "
        f"{shapes}. Make them the same: for a classifier, use a one-hot vector."
    )
