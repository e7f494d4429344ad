"""The methods' options, checked before any work is done."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from bpca.errors import BpcaError

MAX_GRID = 32


@dataclass(frozen=True)
class Options:
    """A method reads those that it has defaults for; the rest stay at zero."""

    steps: int = 0
    """Zero means as many as it takes."""
    samples: int = 0
    noise: float = 0.0
    patch: int = 0
    stride: int = 0
    overlap: str = "sum"
    grid: int = 0
    layer: str = ""
    precision: str = "auto"


def whole(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """`value`, if it is a whole number in range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise BpcaError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_seed(seed: Any) -> int:
    return whole("seed", seed, 0, 2**63 - 1)


def resolve(defaults: Mapping[str, Any], given: Mapping[str, Any], side: int) -> Options:
    """A method's options for a picture whose shorter side is `side`. None means the default."""
    names = [field.name for field in fields(Options)]
    if unknown := [name for name in given if name not in names]:
        raise BpcaError(f"There is no option {unknown[0]!r}. Choose from {', '.join(names)}.")
    values = dict(defaults)
    for name in values.keys() & {"patch", "grid"}:
        values[name] = min(values[name], side)
    values |= {name: given[name] for name in defaults if given.get(name) is not None}
    if "stride" in values and values["stride"] is None:
        values["stride"] = values["patch"]
    values = {name: value for name, value in values.items() if value is not None}
    ranges = {
        "steps": (2, math.inf),
        "samples": (2, math.inf),
        "patch": (1, side),
        "stride": (1, math.inf),
        "grid": (1, min(side, MAX_GRID)),
    }
    values |= {name: whole(name, values[name], *ranges[name]) for name in ranges if name in values}
    options = Options(**values)
    if not isinstance(options.noise, Real) or not 0 <= options.noise < math.inf:
        raise BpcaError(f"noise must be a number of at least 0, not {options.noise!r}.")
    if options.overlap not in ("sum", "mean"):
        raise BpcaError(f"overlap must be sum or mean, not {options.overlap!r}.")
    if options.precision not in ("auto", "float32", "bfloat16"):
        raise BpcaError(f"precision must be auto, float32 or bfloat16, not {options.precision!r}.")
    return options
