"""The methods by name. A new method is one function or `Design`, and one entry here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bpca.errors import BpcaError
from bpca.explain import gradients
from bpca.explain.gradcam import grad_cam
from bpca.explain.integrated import integrated_gradients, integration_passes
from bpca.explain.masking import Design
from bpca.explain.occlusion import Occlusion
from bpca.explain.options import Options
from bpca.explain.results import Steps
from bpca.explain.rise import Rise
from bpca.explain.scorer import Scorer
from bpca.explain.sensitivity import Hsic, Sobol
from bpca.explain.surrogate import Lime


def _gradient_passes(options: Options, _size: tuple[int, int]) -> int:
    return options.samples or 1


@dataclass(frozen=True)
class Method:
    """A method as pages and commands know it. Those with one `run` and equal options share it."""

    label: str
    summary: str
    run: Callable[[Scorer, Options, int], Steps]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    signed: bool = False
    """Whether a negative value is evidence against."""
    passes: Callable[[Options, tuple[int, int]], int] = _gradient_passes
    needs_gradient: bool = True
    """Such passes are slower, and each zone needs its own."""
    until_right: str = ""
    """The option without which the method goes on until its map is right."""
    centred: bool = False
    """Whether its values lie close around the mean score, which is taken off to draw them."""
    repeated: bool = False
    """Whether the page runs it with several seeds, to show how far they agree."""


def _masking(
    label: str, summary: str, design: type[Design], defaults: dict[str, Any], **facts: Any
) -> Method:
    defaults = defaults | {"precision": "auto"}
    facts |= {"passes": design.passes, "needs_gradient": False}
    return Method(label, summary, design.run, defaults, **facts)


_NOISE = {"samples": 50, "noise": 0.2}

METHODS: dict[str, Method] = {
    "saliency": Method(
        "Saliency", "How fast the score changes with each pixel.", gradients.saliency
    ),
    "gradient-input": Method(
        "Gradient×Input",
        "The score's gradient times the pixel's value.",
        gradients.gradient_input,
        signed=True,
    ),
    "integrated-gradients": Method(
        "Integrated Gradients",
        "Each pixel's share of the score, as the picture fades in from black.",
        integrated_gradients,
        {"steps": None},
        signed=True,
        passes=integration_passes,
        until_right="steps",
    ),
    "smoothgrad": Method(
        "SmoothGrad",
        "The mean gradient over noisy copies of the picture.",
        gradients.noisy_gradients,
        _NOISE,
        signed=True,
    ),
    "vargrad": Method(
        "VarGrad", "The gradient's variance over noisy copies.", gradients.noisy_gradients, _NOISE
    ),
    "squaregrad": Method(
        "SquareGrad",
        "The mean squared gradient over noisy copies.",
        gradients.noisy_gradients,
        _NOISE,
    ),
    "grad-cam": Method(
        "Grad-CAM",
        "The coarsest feature maps, each weighted by its mean gradient.",
        grad_cam,
        {"layer": ""},
    ),
    "occlusion": _masking(
        "Occlusion",
        "How far the score drops when a black patch covers the pixel.",
        Occlusion,
        {"patch": 3, "stride": None},
        signed=True,
    ),
    "rise": _masking(
        "RISE",
        "The mean score of the random masks that show a pixel.",
        Rise,
        {"grid": 7, "samples": 4000},
        centred=True,
    ),
    "sobol": _masking(
        "Sobol", "Each cell's share of the score's variance.", Sobol, {"grid": 8, "samples": 32}
    ),
    "hsic": _masking(
        "HSIC",
        "How much the score depends on a cell's being shown.",
        Hsic,
        {"grid": 8, "samples": 500},
    ),
    "lime": _masking(
        "LIME",
        "A linear model of the score, over which superpixels are shown.",
        Lime,
        {"grid": 7, "samples": 1000},
        signed=True,
        repeated=True,
    ),
}


def find_method(name: str) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise BpcaError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
