"""LIME: a weighted linear model of the score, over which superpixels are shown.

The lime package does the weighting and the fit. Its sampling loop is left out: it builds pictures
one superpixel at a time, prints a bar, and can neither be stopped nor show a rough map.
"""

import math

import numpy as np
import torch
from scipy.linalg import hadamard
from skimage.segmentation import slic
from torch import Tensor

from bpca.explain.masking import Design
from bpca.explain.results import Attribution

_SMALLEST = 5  # A superpixel's side, in pixels, below which it means nothing to the eye.
_SPARE = 8  # Pairs of masks beyond the superpixels' number, whose misfit shows the noise.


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


def _balanced(order: int, columns: int, random: np.random.Generator) -> np.ndarray:
    """2 × `order` random masks, from a Hadamard matrix. Each is followed by its opposite.

    Any three superpixels are shown in all their eight ways equally often. So no superpixel gets
    credit for another, or for a pair of others, as it does by chance among coin flips.
    """
    signs = hadamard(order, np.int8)[random.permutation(order)]
    shown = signs[:, random.permutation(order)[:columns]] == random.choice([-1, 1], columns)
    return np.stack([shown, ~shown], 1).reshape(-1, columns)


class Lime(Design):
    """Balanced masks; or coin flips, as in lime, if there are too few for one balanced set."""

    sampled = ("shown",)

    def draw(self, image: Tensor, random: np.random.Generator) -> None:
        from lime.lime_image import LimeImageExplainer

        self.labels = superpixels(image, self.options.grid)
        samples, count = self.options.samples, int(self.labels.max()) + 1
        order = 2 ** math.ceil(math.log2(count + _SPARE))
        self.is_balanced = samples >= 2 * order
        if self.is_balanced:
            sets = [_balanced(order, count, random) for _ in range(0, samples, 2 * order)]
            self.shown = np.concatenate(sets)[:samples]
        else:
            self.shown = random.random((samples, count)) < 0.5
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

    def reliability(self, scores: Tensor, whole: Tensor) -> tuple[float, ...]:
        """Half of a balanced set is not balanced, so its noise comes from the misfit instead."""
        if not self.is_balanced:
            return super().reliability(scores, whole)
        pairs, count = len(scores) // 2, self.shown.shape[1]
        signs = 2.0 * self.shown[: 2 * pairs : 2] - 1
        gaps = (scores[: 2 * pairs : 2] - scores[1::2]).numpy()
        misfit = gaps - signs @ np.linalg.lstsq(signs, gaps)[0]
        noise = torch.from_numpy(np.square(misfit).sum(0) / (pairs - count) / pairs)
        spread = whole.double().var((1, 2))
        return tuple(torch.where(spread > 0, 1 - noise / spread, 1).clamp_min(0).sqrt().tolist())


METHOD = Lime.method(
    "LIME",
    "Blackens superpixels (regions of like colour) at random, and fits each one's effect.",
    defaults={"grid": 7, "samples": 1000},
    presets={"quick": {"grid": 6, "samples": 128}},
    small_presets={"quick": {"grid": 5, "samples": 400}},
    signed=True,
    repeated=True,
)
