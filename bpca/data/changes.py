"""Ways in which a picture gets worse. Each takes and gives (N, 3, H, W) pictures in [0, 1]."""

import torch
from torch import Tensor

Amount = float | Tensor
"""One number, or one for each picture as (N, 1, 1, 1)."""


def darken(pictures: Tensor, light: Amount) -> Tensor:
    return pictures * light


def flatten(pictures: Tensor, contrast: Amount) -> Tensor:
    mean = pictures.mean(dim=(1, 2, 3), keepdim=True)
    return pictures * contrast + mean * (1 - contrast)


def fog(pictures: Tensor, white: Amount) -> Tensor:
    return pictures * (1 - white) + white


def add_noise(pictures: Tensor, deviation: Amount, generator: torch.Generator) -> Tensor:
    noise = torch.randn(pictures.shape, generator=generator).to(pictures.device)
    return (pictures + deviation * noise).clamp(0, 1)
