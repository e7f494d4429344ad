"""Numbers to colours, on scales that colour-blind readers can follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice

import numpy as np
from PIL import Image, ImageColor
from plotly import colors

FOR, AGAINST, UNSIGNED = "#FF3B1F", "#1F9BFF", "#FFE11F"
"""Evidence, drawn over a grey picture. Its ramps have that grey at zero."""

_PHOTO = "#606060"
_PET = {"pet": "#00B8D9", "background": "#1B1B3A", "border": "#FFD400"}
_RAMPS = {
    "sequential": colors.sequential.Viridis,
    "diverging": colors.diverging.RdBu_r,
    "grey": ["#000000", "#FFFFFF"],
    "against-for": [AGAINST, _PHOTO, FOR],
    "for": [_PHOTO, FOR],
    "unsigned": [_PHOTO, UNSIGNED],
}


@cache
def _table(ramp: str) -> np.ndarray:
    """255 colours: an odd count, so that zero has the very middle of a diverging ramp."""
    stops = np.array([ImageColor.getrgb(colour) for colour in _RAMPS[ramp]])
    at, known = np.linspace(0, 1, 255), np.linspace(0, 1, len(stops))
    return np.stack([np.interp(at, known, band) for band in stops.T], axis=1).round().astype("u1")


@dataclass(frozen=True)
class Scale:
    """A colour bar. Values past its ends take the end's colour."""

    low: float
    high: float
    label: str = ""
    ramp: str = "sequential"
    """A key of `_RAMPS`."""

    @classmethod
    def shared(cls, maps: Iterable[np.ndarray], label: str = "", signed: bool = False) -> "Scale":
        """One scale for maps that are compared; diverging about zero if any value is negative.

        It ends at the 99.5th percentile, so that a few peaks do not wash out the rest.
        """
        values = np.nan_to_num(np.concatenate([m.ravel() for m in maps]), posinf=0, neginf=0)
        sizes = np.abs(values)
        high = float(f"{np.percentile(sizes, 99.5) or sizes.max() or 1:.2g}")
        if signed or values.min() < 0:
            return cls(-high, high, label, "diverging")
        return cls(0, high, label)

    @property
    def ends(self) -> list[str]:
        """The low and the high end as text, to four digits."""
        return [f"{float(f'{end:.4g}'):g}".replace("-", "−") for end in (self.low, self.high)]

    def stops(self, count: int = 11) -> list[str]:
        """Evenly spaced colours from the low end to the high one."""
        rows = _table(self.ramp)[np.linspace(0, 254, count).round().astype(int)]
        return ["#{:02x}{:02x}{:02x}".format(*row) for row in rows]

    def paint(self, values: np.ndarray) -> Image.Image:
        """An (H, W) array as a palette picture, one pixel a value."""
        share = np.nan_to_num((values - self.low) / (self.high - self.low)).clip(0, 1)
        picture = Image.fromarray((share * 254).round().astype(np.uint8))
        picture.putpalette(_table(self.ramp).tobytes())
        return picture


@dataclass(frozen=True)
class Swatches:
    """A legend of named colours. A colour may be `#RRGGBBAA`."""

    names: Sequence[str]
    colours: Sequence[str]

    def paint(self, indices: np.ndarray) -> Image.Image:
        """An (H, W) array of positions in `colours`, as a palette picture."""
        picture = Image.fromarray(indices.astype(np.uint8))
        table = np.array([ImageColor.getcolor(colour, "RGBA") for colour in self.colours], "u1")
        picture.putpalette(table.tobytes(), "RGBA")
        return picture


Legend = Scale | Swatches


def class_colours(classes: Sequence[str]) -> Swatches:
    """The Pet classes keep their colours; others take a colour-blind-safe series."""
    safe = (
        "#{:02x}{:02x}{:02x}".format(*map(int, colors.unlabel_rgb(c)))
        for c in colors.qualitative.Safe
    )
    spare = islice(cycle(safe), len(classes))
    return Swatches(
        classes, [_PET.get(name, other) for name, other in zip(classes, spare, strict=True)]
    )
