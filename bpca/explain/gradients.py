"""The methods that read the score's gradient, on Captum. They never lower the precision."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from bpca.explain.method import Method
from bpca.explain.noise import reliability
from bpca.explain.options import Options
from bpca.explain.results import Attribution, Steps, narrowed
from bpca.explain.scorer import NO_GRADIENT, NoGradientError, Scorer, with_gradients


def _by_zone(
    method: str, scorer: Scorer, images: Tensor, model: nn.Module | None = None, **arguments: Any
) -> Tensor:
    """One of Captum's methods on (N, C, H, W) pictures, for each zone: (Z, N, C, H, W)."""
    from captum import attr

    scorer.check_gradient()
    explainer, zones = getattr(attr, method)(partial(scorer, model=model)), range(scorer.zones)
    try:
        with with_gradients():
            inputs = images.clone().requires_grad_()
            maps = [explainer.attribute(inputs, target=zone, **arguments) for zone in zones]
    except RuntimeError as error:
        if "not have been used in the graph" in str(error):
            raise NoGradientError(NO_GRADIENT) from error
        raise
    return torch.stack(maps).detach().cpu()


def saliency(scorer: Scorer, _options: Options, _seed: int) -> Steps:
    sizes = _by_zone("Saliency", scorer, scorer.image[None])
    yield 1, [Attribution(sizes[:, 0].amax(1))]


def gradient_input(scorer: Scorer, _options: Options, _seed: int) -> Steps:
    products = _by_zone("InputXGradient", scorer, scorer.image[None])
    yield 1, [Attribution(products[:, 0].mean(1))]


class _Moments:
    """The sums of gradients and of their squares."""

    def __init__(self, *shape: int) -> None:
        self.count, self.sums = 0, torch.zeros(2, *shape, dtype=torch.float64)

    def add(self, gradient: Tensor) -> None:
        precise = gradient.double()
        self.sums[0] += precise
        self.sums[1].addcmul_(precise, precise)
        self.count += 1


def _maps(*parts: _Moments) -> list[Tensor]:
    """The gradients' mean, variance and mean square."""
    count = sum(part.count for part in parts)
    total, squares = torch.stack([part.sums for part in parts]).sum(0)
    variance = squares  # One sample has no variance to compare.
    if count > 1:
        variance = (squares - total.square() / count).clamp_min(0) / (count - 1)
    return [narrowed(maps.mean(1)) for maps in (total / count, variance, squares / count)]


def noisy_gradients(scorer: Scorer, options: Options, seed: int) -> Steps:
    """SmoothGrad, VarGrad and SquareGrad, from one set of gradients.

    Captum's `NoiseTunnel` would draw from the global generator, and repeat the work for each.
    """
    generator = torch.Generator().manual_seed(seed)
    shape = scorer.image.shape
    halves = [_Moments(scorer.zones, *shape) for _ in range(2)]
    done = 0
    while done < options.samples:
        count = min(scorer.batch if done else 2, options.samples - done)
        noise = torch.stack([torch.randn(shape, generator=generator) for _ in range(count)])
        noisy = scorer.image + options.noise * noise.to(scorer.image)
        gradients = _by_zone("Saliency", scorer, noisy, scorer.quick, abs=False)
        for gradient in gradients.unbind(1):  # One at a time stays in the CPU's cache.
            halves[done % 2].add(gradient)
            done += 1
        if done < options.samples:
            yield done, [Attribution(maps) for maps in _maps(*halves)]
    triples = zip(_maps(*halves), _maps(halves[0]), _maps(halves[1]), strict=True)
    yield done, [Attribution(maps, reliability=reliability(maps, *two)) for maps, *two in triples]


SALIENCY = Method(
    "Saliency",
    "The gradient: how fast the score changes when a pixel does.",
    saliency,
    by_pixel=True,
)
GRADIENT_INPUT = Method(
    "Gradient×Input",
    "How fast the score changes with a pixel (the gradient), times the pixel's value.",
    gradient_input,
    signed=True,
    by_pixel=True,
)

_noisy = partial(
    Method,
    run=noisy_gradients,
    by_pixel=True,
    defaults={"samples": 50, "noise": 0.2},
    presets={"quick": {"samples": 16}, "thesis": {"noise": 0.75}},
)
SMOOTHGRAD = _noisy(
    "SmoothGrad", "The mean gradient over noisy copies of the picture.", signed=True
)
VARGRAD = _noisy("VarGrad", "The gradient's variance over noisy copies.", output=1)
SQUAREGRAD = _noisy(
    "SquareGrad",
    "The mean squared gradient over noisy copies.",
    presets={"quick": {"samples": 16}, "thesis": {"noise": 0.5, "samples": 100}},
    output=2,
)
