"""From a segmenter's output to a mask of any size."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from bpca.models.inference import finite

_STRIP_PIXELS = 2**19


def most_likely(probabilities: Tensor, height: int, width: int) -> np.ndarray:
    """Enlarge (K, h, w) probabilities bilinearly and pick each pixel's class, as uint8.

    It works in strips, so that a large photo costs one byte a pixel.
    """
    probabilities = finite(probabilities.cpu())
    tall = F.interpolate(probabilities[None], (height, probabilities.shape[2]), mode="bilinear")[0]
    mask = np.zeros((height, width), np.uint8)
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip, chosen = tall[:, top : top + rows].contiguous(), mask[top : top + rows]
        best, *rest = F.interpolate(strip, width, mode="linear").detach().float().numpy()
        for index, plane in enumerate(rest, start=1):
            np.maximum(chosen, (plane > best) * np.uint8(index), out=chosen)
            np.maximum(best, plane, out=best)
    return mask


def without(probabilities: Tensor, classes: tuple[int, ...]) -> Tensor:
    """(K, h, w) probabilities, given that no pixel is of these classes."""
    if not classes:
        return probabilities
    rest = probabilities.clamp(min=1e-12)
    rest[list(classes)] = 0
    return rest / rest.sum(dim=0)
