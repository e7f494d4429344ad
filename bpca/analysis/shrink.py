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
    """
    pixels, pool = picture.tensor(SIZE)[None], create_pool(pooling, channels=3).eval()
    pooled = pixels
    for _ in range(times):
        pooled = pool(pooled)
    if POOLINGS[pooling].signed:
        spread = pooled.std(correction=0).clamp_min(1e-6)
        pooled = (pooled - pooled.mean()) / spread * pixels.std() + pixels.mean()
    return Image.fromarray((pooled[0].clamp(0, 1) * 255).round().byte().permute(1, 2, 0).numpy())
