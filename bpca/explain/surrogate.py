"""LIME: a weighted linear model of the score, over which superpixels are shown.

The lime package does the weighting and the fit. Its sampling loop is left out: it builds pictures
one superpixel at a time, prints a bar, and can neither be stopped nor show a rough map.
"""

import numpy as np
import torch
from skimage.segmentation import slic
from torch import Tensor

from bpca.explain.masking import Design
from bpca.explain.results import Attribution

_SMALLEST = 5  # A superpixel's side, in pixels, below which it means nothing to the eye.


def superpixels(image: Tensor, grid: int) -> Tensor:
    """(H, W) labels from 0, for about `grid`² regions of like colour."""
    pixels = image.permute(1, 2, 0).cpu().double().numpy()
    wanted = min(grid**2, max(4, pixels[..., 0].size // _SMALLEST**2))
    unit = 1 if len(image) == 3 else 0.01  # Colours are compared in Lab, which spans 100.
    for compactness in (15, 60, 1000):  # On fine texture, loose superpixels merge into a few.
        labels = slic(pixels, wanted, compactness * unit, sigma=1, start_label=0)
        if 2 * labels.max() >= wanted:
            break
    return torch.from_numpy(labels).long()


class Lime(Design):
    """Pass 0 is the whole picture."""

    sampled = ("shown",)

    def draw(self, image: Tensor, random: np.random.Generator) -> None:
        from lime.lime_image import LimeImageExplainer

        self.labels = superpixels(image, self.options.grid)
        shape = (self.options.samples, int(self.labels.max()) + 1)
        self.shown = random.integers(0, 2, shape, np.uint8)
        self.shown[0] = 1
        self.fitter = LimeImageExplainer(random_state=0).base

    def masks(self, passes: Tensor) -> Tensor:
        return torch.from_numpy(self.shown)[passes][:, self.labels]

    def estimate(self, scores: Tensor) -> Attribution:
        shown = self.shown[: len(scores)].astype(float)
        distances = 1 - np.sqrt(shown.mean(1))  # The cosine distance from the whole picture.
        weights, fits = torch.zeros(scores.shape[1], shown.shape[1]), []
        for zone, own in enumerate(scores.T):
            fit = 0.0
            if own.max() > own.min():
                _, pairs, fit, _ = self.fitter.explain_instance_with_data(
                    shown, scores.numpy(), distances, zone, shown.shape[1], "none"
                )
                weights[zone] = torch.tensor([weight for _, weight in sorted(pairs)])
            fits.append(float(fit))
        return Attribution(weights[:, self.labels], superpixels=self.labels, fits=tuple(fits))


METHOD = Lime.method(
    "LIME",
    "A linear model of the score, over which superpixels are shown.",
    defaults={"grid": 7, "samples": 1000},
    presets={"quick": {"grid": 6, "samples": 200}},
    small_presets={"quick": {"grid": 5, "samples": 400}},
    signed=True,
    repeated=True,
)
