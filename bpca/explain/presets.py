"""Three budgets for every method."""

from typing import Any

from bpca.errors import BpcaError
from bpca.explain.methods import find_method

PRESETS = {"quick": "Quick", "standard": "Standard", "thesis": "Thesis"}

_NOISY = ("smoothgrad", "vargrad", "squaregrad")

# What differs from a method's defaults. Patches and strides are for a picture of 256 px.
_CHANGES: dict[str, dict[str, dict[str, Any]]] = {
    "quick": {
        **{name: {"samples": 16} for name in _NOISY},
        "occlusion": {"patch": 64, "stride": 32},
        "rise": {"grid": 6, "samples": 400},
        "sobol": {"grid": 5, "samples": 8},
        "hsic": {"grid": 6, "samples": 256},
        "lime": {"grid": 6, "samples": 200},
    },
    "standard": {"occlusion": {"patch": 32, "stride": 16}},
    "thesis": {
        "integrated-gradients": {"steps": 20},
        "smoothgrad": {"noise": 0.75},
        "vargrad": {"noise": 0.75},
        "squaregrad": {"noise": 0.5, "samples": 100},
        "occlusion": {"patch": 40, "stride": 10},
        "rise": {"grid": 13},
        "sobol": {"grid": 13},
        "hsic": {"grid": 13, "samples": 1500},
    },
}

_SMALL_SIDE = 64  # Such passes are cheap, and there is less to see.
_FOR_SMALL = {"quick": {"lime": {"grid": 5, "samples": 400}}}


def preset(name: str, method: str, side: int) -> dict[str, Any]:
    """A method's options in a preset, for a picture of `side` pixels."""
    if name not in PRESETS:
        raise BpcaError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    options = {**find_method(method).defaults, **_CHANGES[name].get(method, {})}
    if side <= _SMALL_SIDE:
        options |= _FOR_SMALL.get(name, {}).get(method, {})
    for key in options.keys() & {"patch", "stride"}:
        options[key] = max(1, round(options[key] * side / 256))
    if "grid" in options:
        options["grid"] = min(options["grid"], side)
    return options
