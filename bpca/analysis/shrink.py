"""Pooling a picture's own pixels: the plainest comparison there is."""

import torch
from PIL import Image

from bpca.analysis.picture import Picture
from bpca.pooling import POOLINGS, create_pool

SIZE = 256


@torch.inference_mode()
def shrink(picture: Picture, pooling: str, times: int) -> Image.Image:
    """The picture at 256 px, halved `times` times.

    Signed scores have no brightness of their own, so they are given the picture's mean and spread.
    So is each channel of a layer whose untrained weights leave the picture's range.
    """
    pixels, pool = picture.tensor(SIZE)[None], create_pool(pooling, channels=3).eval()
    pooled = pixels
    for _ in range(times):
        pooled = pool(pooled)
    entry = POOLINGS[pooling]
    if entry.signed or (entry.learns and not pooled.allclose(pooled.clamp(0, 1))):
        over = (2, 3) if entry.learns else (1, 2, 3)
        spread, mean = torch.std_mean(pooled, over, correction=0, keepdim=True)
        wanted_spread, wanted_mean = torch.std_mean(pixels, over, keepdim=True)
        pooled = (pooled - mean) / spread.clamp_min(1e-6) * wanted_spread + wanted_mean
    return Image.fromarray((pooled[0].clamp(0, 1) * 255).round().byte().permute(1, 2, 0).numpy())
