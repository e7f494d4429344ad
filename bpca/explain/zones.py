"""Targets: which outputs of the model are explained. Each has the shape of one output."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from bpca.errors import BpcaError
from bpca.explain.inputs import as_tensor
from bpca.explain.options import whole


def _one_picture(probabilities: Tensor) -> Tensor:
    """(K,) or (K, H, W), from those with or without their batch axis, or from one (H, W) map."""
    values = as_tensor(probabilities)
    if not values.isfinite().all():
        raise BpcaError("The probabilities hold NaN or infinity.")
    is_batch = values.ndim == 4 or (
        values.ndim == 2 and (len(values) == 1 or _sum_to_one(values.T))
    )
    if values.ndim > 4 or (is_batch and len(values) != 1):
        raise BpcaError(f"Give the output for one picture, not a batch of {tuple(values.shape)}.")
    if is_batch:
        return values[0]
    return values[None] if values.ndim in (0, 2) else values


def _sum_to_one(values: Tensor) -> bool:
    return bool(((values.float().sum(0) - 1).abs() < 0.02).all())


def _predicted(values: Tensor, index: int) -> Tensor:
    """Where a class leads or, if each channel is a sigmoid of its own, where it passes a half."""
    are_probabilities = bool(values.min() >= 0 and values.max() <= 1)
    if len(values) == 1 or (are_probabilities and not _sum_to_one(values)):
        return values[index] > (0.5 if are_probabilities else 0)
    return values.argmax(0) == index


def class_zone(probabilities: Tensor, index: int) -> Tensor:
    """For (K, H, W) probabilities, the pixels predicted as a class. For (K,), that class alone."""
    values = _one_picture(probabilities)
    index = whole("The class", index, 0, len(values) - 1)
    zone = torch.zeros(values.shape, device=values.device)
    zone[index] = 1 if values.ndim == 1 else _predicted(values, index)
    return zone


def connected_zone(
    probabilities: Tensor, point: tuple[int, int] | None = None, index: int | None = None
) -> Tensor:
    """The 8-connected piece of a class under a (row, column) point.

    With `index`, it is that class's piece nearest to the point, or its largest if there is none.
    """
    probabilities = _one_picture(probabilities)
    if probabilities.ndim != 3:
        raise BpcaError("Only a segmenter's (K, H, W) probabilities have pieces and outlines.")
    _, height, width = probabilities.shape
    if point is not None:
        point = (
            whole("The row", point[0], 0, height - 1),
            whole("The column", point[1], 0, width - 1),
        )
    if index is None:
        if point is None:
            raise BpcaError("Give a point, a class or both.")
        index = int(probabilities[:, point[0], point[1]].argmax())
    zone = class_zone(probabilities, index)
    pieces, count = ndimage.label(zone[index].cpu().numpy(), np.ones((3, 3)))
    if count:
        labels = pieces[pieces > 0]
        if point is None:
            chosen = np.bincount(labels).argmax()
        else:
            chosen = labels[np.square(np.argwhere(pieces) - point).sum(1).argmin()]
        zone[index] = torch.from_numpy(pieces == chosen)
    return zone


def border_zone(zone: Tensor) -> Tensor:
    """+1 just inside a (K, H, W) zone and −1 just outside it. The picture's edge is no outline."""
    inside = (zone > 0).float()
    mixed = F.max_pool2d(inside, 3, 1, 1) + F.max_pool2d(-inside, 3, 1, 1)
    return torch.where(mixed > 0, 2 * inside - 1, 0)


def common_border(first: Tensor, second: Tensor) -> Tensor:
    """The outlines of two (K, H, W) zones, where they meet."""
    borders = border_zone(first), border_zone(second)
    return (borders[0] + borders[1]) * (borders[0].any(-3) & borders[1].any(-3))
