"""The methods by name, and their presets. A new method is one file and one line here."""

from typing import Any

from bpca.errors import BpcaError
from bpca.explain import gradcam, gradients, integrated, occlusion, rise, sensitivity, surrogate
from bpca.explain.method import Method

METHODS: dict[str, Method] = {
    "saliency": gradients.SALIENCY,
    "gradient-input": gradients.GRADIENT_INPUT,
    "integrated-gradients": integrated.METHOD,
    "smoothgrad": gradients.SMOOTHGRAD,
    "vargrad": gradients.VARGRAD,
    "squaregrad": gradients.SQUAREGRAD,
    "grad-cam": gradcam.METHOD,
    "occlusion": occlusion.METHOD,
    "rise": rise.METHOD,
    "sobol": sensitivity.SOBOL,
    "hsic": sensitivity.HSIC,
    "lime": surrogate.METHOD,
}
COMMAND_DEFAULT = ["lime"]
PAGE_DEFAULT = [*COMMAND_DEFAULT, "integrated-gradients"]
PAGE_PRESET = "quick"

PRESETS = {"quick": "Quick", "standard": "Standard", "thesis": "Thesis"}


def find_method(name: str) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise BpcaError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]


def preset(name: str, method: str, side: int) -> dict[str, Any]:
    """A method's options in a preset, for a picture of `side` pixels."""
    if name not in PRESETS:
        raise BpcaError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    about = find_method(method)
    options = {**about.defaults, **about.presets.get(name, {})}
    if side <= 64:
        options |= about.small_presets.get(name, {})
    if "grid" in options:
        options["grid"] = min(options["grid"], side)
    return about.scaled(options, side / 256)
