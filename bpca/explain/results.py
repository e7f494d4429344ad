"""What the methods give back."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from torch import Tensor

TOLERANCE = 0.05
"""The share by which a map's sum may miss the score's change from black."""
MOST_NOISE = 0.25
"""The share of a sampled map's variance. It is low, as a short run can miss rare, huge samples."""


class RoughMapWarning(UserWarning):
    """A map's own run shows that it needs more passes."""


class Completeness(NamedTuple):
    """A map's sum over pixels and channels, and s(picture) − s(black), which that must equal."""

    total: float
    change: float
    steps: int

    @property
    def error(self) -> float:
        """The gap, as a share of the change."""
        gap = abs(self.total - self.change)
        if not self.change:
            return math.inf if gap else 0.0
        return gap / abs(self.change)


@dataclass(frozen=True, eq=False)
class Attribution:
    """One method's maps, on the CPU."""

    maps: Tensor
    """(Z, H, W), one for each target."""
    precision: str = "float32"
    superpixels: Tensor | None = None
    """LIME's (H, W) labels, from 0."""
    fits: tuple[float, ...] = ()
    """LIME's weighted R², for each target."""
    completeness: tuple[Completeness, ...] = ()
    """For Integrated Gradients, each target's sum."""
    reliability: tuple[float, ...] = ()
    """For a finished sampled map, each target's expected correlation with an endless run's."""

    def zone(self, index: int) -> "Attribution":
        """One target's part."""
        own = slice(index, index + 1)
        return replace(
            self,
            maps=self.maps[own],
            fits=self.fits[own],
            completeness=self.completeness[own],
            reliability=self.reliability[own],
        )

    @property
    def is_rough(self) -> bool:
        """Whether any target's map needs more passes."""
        is_off = any(each.error > TOLERANCE for each in self.completeness)
        return is_off or any(1 - value**2 > MOST_NOISE for value in self.reliability)

    @property
    def accuracy(self) -> str:
        """In words, how near the first map is to an endless run's. An exact method has none."""
        if self.completeness:
            found = self.completeness[0]
            off = f": {found.error:.1%} off" if found.change else ""
            return f"Sum {found.total:#.3g} of {found.change:#.3g}{off}"
        return f"About {1 - self.reliability[0] ** 2:.0%} noise" if self.reliability else ""


def narrowed(maps: Tensor) -> Tensor:
    """float64 maps as float32, unless that would lose their differences, as near saturation."""
    spread = maps.amax((1, 2)) - maps.amin((1, 2))
    rounding = (maps - maps.float()).abs().amax((1, 2))
    return maps if ((spread > 0) & (rounding > spread / 1000)).any() else maps.float()


Steps = Iterator[tuple[int, list[Attribution]]]
"""After each batch: the passes done, and the maps if they have changed."""


@dataclass(frozen=True)
class Progress:
    """The state of a job after a batch. The last one holds the finished maps."""

    fraction: float
    """The share of the job's time that is done."""
    method: str
    """The method at work."""
    results: Mapping[str, Attribution]
    """The best maps so far, by method."""
    changed: bool
    """Whether this batch changed them."""
    finished: frozenset[str]
    """The methods whose maps are final."""
