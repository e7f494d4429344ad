"""How far a device's answer lies from the CPU's, and how that is reported. It needs only torch."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from bpca.devices import pick_device
from bpca.errors import BpcaError


@dataclass(frozen=True)
class Agreement:
    """One answer of the device's, against the CPU's in float32."""

    check: str
    difference: float | None
    """As a share of the CPU's answer. None if the device gave no finite answer."""
    limit: float
    fault: str = ""

    @property
    def passed(self) -> bool:
        return self.difference is not None and self.difference <= self.limit

    def __str__(self) -> str:
        found = self.fault or f"differs by {self.difference:.1e}, limit {self.limit:.0e}"
        return f"{'passes' if self.passed else 'FAILS':<8}{self.check:<52}{found}"


@dataclass(frozen=True)
class Speed:
    """A time on the device, over another's in the same run."""

    check: str
    ratio: float
    against: str

    def __str__(self) -> str:
        return f"{'speed':<8}{self.check:<52}{self.ratio:.3g}× the time of {self.against}"


@dataclass(frozen=True)
class Skipped:
    """What could not be tried here, and is no fault."""

    check: str
    reason: str

    def __str__(self) -> str:
        return f"{'skipped':<8}{self.check:<52}{self.reason}"


Line = Agreement | Speed | Skipped
Distance = Callable[[Tensor, Tensor], Tensor]


def gpu_to_check(name: str) -> torch.device:
    if (device := pick_device(name)).type == "cpu":
        raise BpcaError("There is no GPU to check. If you have one, name it: cuda or mps.")
    return device


def largest(found: Tensor, expected: Tensor) -> Tensor:
    """The worst value's error, over the largest value. One wrong value shows."""
    return (found - expected).abs().max() / expected.abs().max()


def overall(found: Tensor, expected: Tensor) -> Tensor:
    """The error's length, over the answer's. For gradients, where rounding flips a few ReLUs."""
    return (found - expected).norm() / expected.norm()


def agreement(
    check: str,
    work: Callable[[], Sequence[Tensor]],
    expected: Sequence[Tensor],
    distance: Distance,
    limit: float,
) -> Agreement:
    """The worst distance between the tensors that `work` gives and those expected."""
    try:
        pairs = zip(work(), expected, strict=True)
        sizes = [_distance(found.cpu().double(), own.double(), distance) for found, own in pairs]
    except Exception as error:  # It worked on the CPU, so whatever it raises is a finding.
        cause = str(error).strip().partition("\n")[0]
        return Agreement(check, None, limit, f"{type(error).__name__}: {cause}")
    if not all(map(math.isfinite, sizes)):
        return Agreement(check, None, limit, "The answer or its difference is NaN or infinite.")
    return Agreement(check, max(sizes), limit)


def _distance(found: Tensor, expected: Tensor, distance: Distance) -> float:
    if found.shape != expected.shape:
        raise ValueError(f"The shape is {tuple(found.shape)}, not {tuple(expected.shape)}.")
    return 0.0 if found.equal(expected) else float(distance(found, expected))


@contextmanager
def without_tf32() -> Iterator[None]:
    """True float32. From Ampere on, torch's convolutions keep only 10 of its 23 bits by default."""
    convolutions, products = torch.backends.cudnn, torch.backends.cuda.matmul
    before = convolutions.allow_tf32, products.allow_tf32
    convolutions.allow_tf32 = products.allow_tf32 = False
    try:
        yield
    finally:
        convolutions.allow_tf32, products.allow_tf32 = before


def verdict(lines: Sequence[Line]) -> tuple[bool, str]:
    """Whether every answer agrees, and a sentence that says so."""
    checks = [line for line in lines if isinstance(line, Agreement)]
    if failed := sum(not each.passed for each in checks):
        return False, f"The GPU fails {failed} of {len(checks)} checks. Use --device cpu for now."
    return True, f"The GPU passes all {len(checks)} checks."
