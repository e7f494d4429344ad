"""Ways in which a picture gets worse. Each takes and gives (N, 3, H, W) pictures in [0, 1]."""

import hashlib
import io
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from bpca.errors import BpcaError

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


def to_pixels(picture: Tensor) -> np.ndarray:
    """One (3, H, W) picture as uint8 (H, W, 3)."""
    return (picture * 255).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()


def add_own_noise(pictures: Tensor, deviation: float) -> Tensor:
    """Noise seeded by each picture's pixels, so that no batch, order or network changes it."""
    noisy = []
    for picture in pictures:
        seed = int.from_bytes(hashlib.sha256(to_pixels(picture).data).digest()[:8])
        # Unlike torch's, NumPy's normal draws do not depend on the CPU's vector instructions.
        noise = np.random.default_rng(seed).standard_normal(picture.shape, np.float32)
        noisy.append(picture + deviation * torch.from_numpy(noise).to(picture.device))
    return torch.stack(noisy).clamp(0, 1)


def blur(pictures: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur, with the edge pixels repeated outwards."""
    reach = math.ceil(3 * sigma)
    weights = (-0.5 * (torch.arange(-reach, reach + 1) / sigma) ** 2).softmax(dim=0)
    across = weights.to(pictures).expand(3, 1, 1, -1)
    padded = F.pad(pictures, [reach] * 4, mode="replicate")
    return F.conv2d(F.conv2d(padded, across, groups=3), across.mT, groups=3).clamp(0, 1)


def compress(pictures: Tensor, quality: float) -> Tensor:
    """Save each picture as a JPEG, and open it again."""
    opened = []
    for picture in pictures:
        file = io.BytesIO()
        Image.fromarray(to_pixels(picture)).save(file, "JPEG", quality=round(quality))
        opened.append(torch.from_numpy(np.array(Image.open(file))).permute(2, 0, 1))
    return torch.stack(opened).to(pictures) / 255


def shift(pictures: Tensor, pixels: float) -> Tensor:
    """Move to the right. What leaves comes back in on the left, so every pixel is still scored."""
    return pictures.roll(round(pixels), dims=-1)


@dataclass(frozen=True)
class Change:
    """A way to change a network's input, and the amounts at which it is scored."""

    label: str
    function: Callable[[Tensor, float], Tensor]
    nothing: float
    """The amount that stands for the unchanged picture."""
    amounts: tuple[float, ...]
    """From the mildest to the strongest."""
    unit: str
    """What the amount measures, as an axis names it."""
    words: str
    moves: bool = False
    """Whether the picture moves right by the amount, so that its true mask must move too."""

    @property
    def steps(self) -> tuple[float, ...]:
        return (self.nothing, *self.amounts)


CHANGES = {
    "dark": Change(
        "Darker",
        darken,
        1,
        (0.5, 0.25, 0.1, 0.05),
        "Light left",
        "Every pixel is multiplied by the amount, as at dusk.",
    ),
    "flat": Change(
        "Flatter",
        flatten,
        1,
        (0.5, 0.3, 0.15, 0.05),
        "Contrast left",
        "Every pixel is drawn towards the picture's mean grey.",
    ),
    "fog": Change(
        "Foggier",
        fog,
        0,
        (0.3, 0.5, 0.7, 0.85),
        "Share of white",
        "Every pixel is mixed with white.",
    ),
    "noise": Change(
        "Noisier",
        add_own_noise,
        0,
        (0.02, 0.05, 0.1, 0.2),
        "Noise σ",
        "Gaussian noise is added to pixels that run from 0 to 1. Every network meets the same.",
    ),
    "blur": Change(
        "Blurrier",
        blur,
        0,
        (0.5, 1, 2, 4),
        "Blur σ, pixels",
        "The picture is blurred, as by a lens out of focus.",
    ),
    "compression": Change(
        "More compressed",
        compress,
        100,
        (50, 25, 10, 5),
        "JPEG quality",
        "The picture is saved as a JPEG of this quality. At 100 it is left as it is.",
    ),
    "shift": Change(
        "Shifted",
        shift,
        0,
        (1, 2, 4, 8),
        "Shift, pixels",
        "The picture and its true mask move right. What leaves comes back in on the left.",
        moves=True,
    ),
}


class Condition(NamedTuple):
    """A change at one amount."""

    change: str
    amount: float

    def picture(self, pictures: Tensor) -> Tensor:
        """(N, 3, H, W) pictures, at the size that a network takes, under this condition."""
        return CHANGES[self.change].function(pictures, self.amount) if self.change else pictures

    def mask(self, mask: np.ndarray, size: int) -> np.ndarray:
        """An (H, W) true mask of any size, for a network that takes `size` pixels."""
        if self.change and CHANGES[self.change].moves:
            return np.roll(mask, round(self.amount * mask.shape[1] / size), axis=1)
        return mask


UNCHANGED = Condition("", 0)


def find_change(name: str) -> Change:
    if name not in CHANGES:
        raise BpcaError(f"There is no change {name!r}. Choose from {', '.join(CHANGES)}.")
    return CHANGES[name]


def condition(change: str, amount: float) -> Condition:
    """Every change's first step is the one `UNCHANGED`."""
    return UNCHANGED if amount == find_change(change).nothing else Condition(change, amount)


def conditions(changes: Iterable[str] = CHANGES) -> tuple[Condition, ...]:
    """The unchanged picture, then every amount of these changes."""
    each = (Condition(name, amount) for name in changes for amount in find_change(name).amounts)
    return (UNCHANGED, *dict.fromkeys(each))
