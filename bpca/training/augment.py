"""Random views of a whole batch at once, on the device that trains."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from bpca.data import changes

_SPOILED_SHARE = 0.25


def augment(
    images: Tensor, masks: Tensor, size: int, generator: torch.Generator, kind: str = "colour"
) -> tuple[Tensor, Tensor]:
    """Flip, zoom, turn and shift uint8 (N, 3, H, W) pictures and their (N, h, w) masks.

    `kind` is one of the recipe's `AUGMENTATIONS`.
    Returns (N, 3, size, size) pictures in [0, 1] and (N, size, size) class indices.
    """
    count = len(images)

    def uniform(spread: float, *shape: int) -> Tensor:
        draws = torch.rand(count, *shape, generator=generator)
        return ((2 * draws - 1) * spread).to(images.device)

    zoom = (uniform(0.25) - 0.08).exp()
    aspect, angle = uniform(0.15).exp(), uniform(math.radians(15))
    across, down = zoom * aspect * uniform(1).sign(), zoom / aspect
    rows = [
        (across * angle.cos(), -down * angle.sin(), uniform(0.15)),
        (across * angle.sin(), down * angle.cos(), uniform(0.15)),
    ]
    affine = torch.stack([torch.stack(row, dim=1) for row in rows], dim=1)
    grid = F.affine_grid(affine, [count, 3, size, size], align_corners=False)

    def warp(maps: Tensor, mode: str) -> Tensor:
        return F.grid_sample(maps.float(), grid, mode, "reflection", align_corners=False)

    pictures = warp(images, "bilinear") / 255
    if kind != "shape":
        grey = pictures.mean(dim=1, keepdim=True)
        pictures = grey.lerp(pictures, uniform(0.4, 1, 1, 1).exp())
        pictures = grey.mean(dim=(2, 3), keepdim=True).lerp(pictures, uniform(0.25, 1, 1, 1).exp())
        pictures = pictures * (uniform(0.25, 1, 1, 1) + uniform(0.08, 3, 1, 1)).exp()
    pictures = pictures.clamp(0, 1)
    if kind == "light":
        pictures = _spoil(pictures, generator)
    return pictures, warp(masks[:, None], "nearest")[:, 0].long()


def _spoil(pictures: Tensor, generator: torch.Generator) -> Tensor:
    """Darken, flatten and fog a quarter of the pictures each, and add noise to a quarter."""
    share, strength, noisy, level = torch.rand(4, len(pictures), 1, 1, 1, generator=generator).to(
        pictures.device
    )
    which, left = (share / _SPOILED_SHARE).floor(), 0.1**strength
    pictures = changes.darken(pictures, torch.where(which == 0, left, 1))
    pictures = changes.flatten(pictures, torch.where(which == 1, left, 1))
    pictures = changes.fog(pictures, torch.where(which == 2, 1 - left, 0))
    return changes.add_noise(pictures, 0.15 * level * (noisy < _SPOILED_SHARE), generator)
