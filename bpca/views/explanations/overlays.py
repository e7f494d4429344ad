"""Attribution maps as colour over a grey picture. The stronger the value, the more it covers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageColor, ImageOps
from scipy.ndimage import gaussian_filter

from bpca.analysis import trust
from bpca.analysis.explanations import Explanation
from bpca.analysis.picture import Picture
from bpca.draw.colours import AGAINST, FOR, UNSIGNED, Legend, Scale, Swatches
from bpca.explain import METHODS

SIGNS = {"both": "Both", "for": "For", "against": "Against", "size": "Size"}
OPACITY = 0.9
KEY = Swatches(["For", "Against", "Matters (no sign)"], [FOR, AGAINST, UNSIGNED])
"""The legend of maps that each have a scale of their own."""

_SMOOTHING = 1 / 64  # A Gaussian's deviation, in picture sides.
_LINES = 384  # The side at which outlines are drawn, so that they are thin.
_STEPS = 126  # Of strength, on either side of zero. Two more colours are for lines.
_SEAM, _OUTLINE = 2 * _STEPS + 1, 2 * _STEPS + 2
_VEIL = Swatches(["", "", ""], ["#000000C0", "#00000000", "#FFFFFFFF"])


def backdrop(picture: Picture, side: int = 384) -> Image.Image:
    """The picture in a dim grey, so that all colour and all light are the map's."""
    grey = ImageOps.autocontrast(ImageOps.grayscale(picture.shown(side)))
    return grey.point(lambda level: 16 + 0.62 * level).convert("RGB")


def veil(found: Explanation) -> Image.Image:
    """Darkens all of a segmenter's picture but the zone, whose outline is white."""
    zone = (found.target != 0).any(0).numpy()
    outline = _enlarged(zone) if (found.target < 0).any() else _edges(zone)
    return _VEIL.paint(np.where(outline, 2, _enlarged(zone)))


def drawn_values(found: Explanation, method: str, sign: str = "both") -> np.ndarray:
    """The part of a map that `sign` asks for. A value for each pixel is smoothed, to be read."""
    values, about = found.map(method), METHODS[method]
    if about.centred:
        values = values - values.mean()
    elif not about.signed:
        values = values.clip(min=0)  # Bicubic enlargement overshoots.
    if sign == "size":
        values = np.abs(values)
    if about.by_pixel:
        values = gaussian_filter(values, _SMOOTHING * len(values))
    return values.clip(0 if sign == "for" else -np.inf, 0 if sign == "against" else np.inf)


def lacking(method: str, sign: str) -> str:
    """Why a method has nothing to show for `sign`, if it has not."""
    if sign in ("both", "size") or sign in METHODS[method].sides:
        return ""
    if METHODS[method].sides:
        return "This method keeps only the evidence for"
    return "This method has no sign: it cannot tell for from against"


def _enlarged(values: np.ndarray) -> np.ndarray:
    times = -(-_LINES // len(values))
    return values.repeat(times, 0).repeat(times, 1)


def _edges(labels: np.ndarray) -> np.ndarray:
    """Two pixels wide, where the enlarged labels change."""
    labels = np.pad(_enlarged(labels), 1, mode="edge")
    return (labels[2:, 1:-1] != labels[:-2, 1:-1]) | (labels[1:-1, 2:] != labels[1:-1, :-2])


def _painted(found: Explanation, method: str, shares: np.ndarray, colour: str) -> Image.Image:
    """Values from −1 to 1, under the superpixels' seams and the zone's outline."""
    pixels = _enlarged((_STEPS * (shares.clip(-1, 1) + 1)).round().astype(np.uint8))
    if (superpixels := found.results[method].superpixels) is not None:
        pixels[_edges(superpixels.numpy())] = _SEAM
    if found.target.ndim > 1 and not (found.target < 0).any():  # It would hide an outline's map.
        pixels[_edges((found.target > 0).any(0).numpy())] = _OUTLINE
    against, positive = ImageColor.getrgb(AGAINST), ImageColor.getrgb(colour)
    palette = [
        (*(positive if step > 0 else against), 255 * abs(step) // _STEPS)
        for step in range(-_STEPS, _STEPS + 1)
    ]
    overlay = Image.fromarray(pixels)
    overlay.putpalette(np.array([*palette, (0, 0, 0, 110), [255] * 4], "u1").tobytes(), "RGBA")
    return overlay


def overlays(
    columns: Sequence[Explanation], method: str, sign: str = "both"
) -> tuple[list[Image.Image | None], list[Legend]]:
    """Each column's map on one scale, and that scale. A missing or flat map has no overlay."""
    maps = {
        each: drawn_values(each, method, sign)
        for each in columns
        if method in each.results and not trust.flatness(each.results[method].maps)
    }
    if not maps or lacking(method, sign):
        return [None] * len(columns), []
    sides = METHODS[method].sides if sign != "size" else ()
    scale = Scale.shared(maps.values(), signed="against" in sides)
    if "against" in sides:
        less = ", less the mean score" if METHODS[method].centred else ""
        scale = replace(scale, ramp="against-for", label=f"blue against, red for{less}")
    elif sides:
        scale = replace(scale, ramp="for", label="red for")
    else:
        scale = replace(scale, ramp="unsigned", label="yellow matters, for or against")
    colour = FOR if sides else UNSIGNED
    painted = {each: _painted(each, method, maps[each] / scale.high, colour) for each in maps}
    return [painted.get(each) for each in columns], [scale]
