"""Attribution maps as overlays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps
from skimage.segmentation import find_boundaries

from bpca.analysis import trust
from bpca.analysis.entries import operator
from bpca.analysis.explanations import Explanation
from bpca.analysis.picture import Picture
from bpca.cache import cached
from bpca.draw.colours import Legend, Scale, Swatches
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.explain import METHODS
from bpca.explain.metrics import most_important, pixel_ranks

SIGNS = {"both": "Both", "for": "For", "against": "Against", "size": "Size"}
OPACITY = 0.75

_GREEN, _RED = (0, 176, 108), (228, 26, 28)
_ZONE = Swatches(["", "", ""], ["#0072B2FF", "#00000000", "#F0E442B0"])  # For T = −1, 0 and 1.
_OWN_SCALES = (
    "Each on its own scale. "
    "Yellow is high. Red is for, blue against; on superpixels, green is for, red against."
)
_LINES = 384  # The side at which outlines are drawn, so that they are thin.


def _shown(found: Explanation, method: str, sign: str) -> np.ndarray:
    values = found.map(method)
    if METHODS[method].centred:
        values = values - values.mean()
    elif not METHODS[method].signed:
        return values.clip(min=0)  # Bicubic enlargement overshoots.
    if sign == "size":
        return np.abs(values)
    return values.clip(0 if sign == "for" else -np.inf, 0 if sign == "against" else np.inf)


def _enlarged(values: np.ndarray) -> np.ndarray:
    times = -(-_LINES // len(values))
    return values.repeat(times, 0).repeat(times, 1)


def _outline(found: Explanation) -> np.ndarray:
    """The edge of the zone. A border is its own edge, and a classifier has none."""
    inside = _enlarged((found.target > 0).any(0).numpy())
    is_border = bool((found.target < 0).any())
    return find_boundaries(inside) & (not is_border)


def _heat(found: Explanation, values: np.ndarray, scale: Scale) -> Image.Image:
    if found.target.ndim == 1:
        return scale.paint(values)
    overlay = scale.paint(_enlarged(values))
    line = (0, 0, 0) if scale.ramp == "diverging" else (255, 255, 255)
    overlay.putpalette([*(overlay.getpalette() or ())[: 3 * 255], *line])
    overlay.paste(255, mask=Image.fromarray(_outline(found)))
    return overlay


def _green_and_red(found: Explanation, method: str, values: np.ndarray, high: float) -> Image.Image:
    values = _enlarged(values)
    pixels = np.zeros((*values.shape, 4), np.uint8)
    pixels[..., :3] = np.where(values[..., None] > 0, _GREEN, _RED)
    pixels[..., 3] = (np.abs(values) / high).clip(max=1) * 255
    # Stripes tell "against" from "for" for those who cannot tell red from green.
    stripes = np.add.outer(*map(np.arange, values.shape)) % 10 < 2
    pixels[stripes & (values < 0), :3] = 90, 0, 0
    labels = _enlarged(np.asarray(found.results[method].superpixels))
    pixels[find_boundaries(labels)] = 255, 255, 255, 130
    if found.target.ndim > 1:
        pixels[_outline(found)] = 0, 0, 0, 255
    return Image.fromarray(pixels)


def overlays(
    columns: Sequence[Explanation], method: str, sign: str = "both"
) -> tuple[list[Image.Image | None], list[Legend]]:
    """Each column's map on one scale, and that scale. A missing or flat map has no overlay."""
    maps = {
        each: _shown(each, method, sign)
        for each in columns
        if method in each.results and not trust.flatness(each.results[method].maps)
    }
    if not maps:
        return [None] * len(columns), []
    about = METHODS[method]
    signed = (about.signed or about.centred) and sign != "size"
    label = "blue against, red for" if signed else ""
    label += " (less the mean score)" if about.centred else ""
    scale = Scale.shared(maps.values(), label, signed)
    legend: Legend = scale
    if signed and all(each.results[method].superpixels is not None for each in maps):
        painted = {each: _green_and_red(each, method, maps[each], scale.high) for each in maps}
        names = [f"For, up to +{scale.high:g}", f"Against (striped), to −{scale.high:g}"]
        legend = Swatches(names, ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in (_GREEN, _RED)])
    else:
        painted = {each: _heat(each, maps[each], scale) for each in maps}
    return [painted.get(each) for each in columns], [legend]


def backdrop(picture: Picture, side: int = 384) -> Image.Image:
    """The picture in grey, so that all colour is the map's."""
    return ImageOps.grayscale(picture.shown(side)).convert("RGB")


def _state(found: Explanation, method: str) -> str:
    """Why a panel shows no finished map, if it does not."""
    if found.score is None:
        return "Empty zone: this network predicts no such place"
    if method not in found.finished:
        if method not in found.results:
            return "Not started"
        return f"Rough map\n{found.results[method].accuracy}".strip()
    flat = trust.flatness(found.results[method].maps)
    return flat and f"{flat.capitalize()}: no pixel stands out"


def _accuracy(found: Explanation, method: str) -> list[str]:
    """A line on how near the map is to an endless run's, if the method has such an error."""
    result = found.results.get(method)
    if result is None or not result.accuracy:
        return []
    return [f"Rough. {result.accuracy}" if result.is_rough else result.accuracy]


def caption(found: Explanation, method: str) -> str:
    """A map's score, and all that its run says about how far to believe it."""
    if state := _state(found, method):
        return state
    result, parts = found.results[method], [f"Score {found.score:#.2g}"]
    if result.superpixels is not None:
        parts[0] += f", {int(result.superpixels.max()) + 1} superpixels"
        parts.append(f"Fit: R² {result.fits[0]:.2f}")
    if result.completeness:
        parts[0] += f", {result.completeness[0].steps} steps"
    parts += _accuracy(found, method)
    if method in found.agreement:
        parts.append("Over {1} seeds: r {0:.2f}".format(*found.agreement[method]))
    if found.origin == "calibrated":
        parts.append("Swapped in, calibrated")
    if found.warning:
        parts.append(found.warning)
    return "\n".join(parts)


def zone_panel(picture: Image.Image, found: Explanation) -> Panel:
    if found.target.ndim == 1:
        return Panel(picture, "Picture", "The picture", caption=f"Explaining {found.zone}")
    target = found.target[int(found.target.flatten(1).amax(1).argmax())].numpy()
    colours = "yellow and blue" if target.min() < 0 else "yellow"
    marks = f", in {colours}" if target.any() else ": not found"
    return Panel(
        picture,
        f"Zone ({operator(found.pooling).label})",
        f"The picture, with {found.zone} marked",
        caption=f"Explaining {found.zone}{marks}",
        overlay=_ZONE.paint(target + 1),
    )


@cached
def comparison(
    picture: Picture, columns: Sequence[Explanation], methods: Sequence[str], sign: str
) -> Sheet:
    """A row for each method and a column for each network. One network's maps share a row."""
    grey, rows = backdrop(picture), []
    lead = zone_panel(
        picture.shown(), next((c for c in columns if c.score is not None), columns[0])
    )
    title = f"What the prediction of {columns[0].zone} rests on"
    if len(columns) == 1 and len(methods) > 1:
        [found] = columns
        maps = [
            replace(_own_scale(grey, found, name, sign=sign), caption=caption(found, name))
            for name in methods
        ]
        return Sheet(title, [SheetRow(maps, "The maps", _OWN_SCALES, lead)], picture.aspect)
    for method in methods:
        label = METHODS[method].label
        painted, legends = overlays(columns, method, sign)
        panels = []
        for found, overlay in zip(columns, painted, strict=True):
            pooling = operator(found.pooling)
            alt = f"{label} for {found.zone}, with {pooling.label} pooling"
            words = caption(found, method)
            panels.append(Panel(grey, pooling.label, alt, pooling.colour, words, overlay))
        rows.append(SheetRow(panels, label, METHODS[method].summary, lead, legends))
    return Sheet(title, rows, picture.aspect)


def _own_scale(
    grey: Image.Image, found: Explanation, method: str, note: str = "", sign: str = "both"
) -> Panel:
    [overlay], _ = overlays([found], method, sign)
    label = METHODS[method].label
    words = _state(found, method) or "\n".join([note, *_accuracy(found, method)]).strip()
    return Panel(grey, label, f"{label} for {found.zone}", caption=words, overlay=overlay)


@cached
def every_method(picture: Picture, found: Explanation) -> Sheet:
    """One network's map by each method."""
    grey = backdrop(picture)
    panels = [_own_scale(grey, found, name) for name in METHODS]
    row = SheetRow(panels, "The maps", _OWN_SCALES, zone_panel(picture.shown(), found))
    return Sheet(f"Every method's explanation of {found.zone}", [row], picture.aspect)


@cached
def before_and_after(picture: Picture, trained: Explanation, untrained: Explanation) -> Sheet:
    """Each method's map with trained weights, above its map with random ones."""
    grey, alike, names = backdrop(picture), trust.likenesses(trained, untrained), list(METHODS)
    captions = {name: f"{like.verdict}\nρ {like.values:z.2f}" for name, like in alike.items()}
    rows = []
    for start in range(0, len(names), 6):
        group = names[start : start + 6]
        before = [_own_scale(grey, trained, name) for name in group]
        after = [_own_scale(grey, untrained, name, captions.get(name, "")) for name in group]
        rows += [
            SheetRow(before, "Trained weights", _OWN_SCALES),
            SheetRow(after, "Random weights"),
        ]
    return Sheet(f"Explaining {trained.zone} with trained and random weights", rows, picture.aspect)


@cached
def at_step(picture: Picture, ranking: trust.Ranking, method: str, step: int) -> Sheet:
    """What the network sees at one step of deletion and of insertion."""
    ranks, score = pixel_ranks(ranking.maps[method]), ranking.scores[method]
    top = most_important(ranks, step, trust.STEPS)
    pixels = (picture.tensor(len(ranks)) * 255).round().byte().permute(1, 2, 0)
    share = f"{step / trust.STEPS:.0%}"
    sides = [
        ("Deletion", ~top, f"Top {share} blackened: score {score.deletion_curve[step]:#.2g}"),
        ("Insertion", top, f"Only the top {share}: score {score.insertion_curve[step]:#.2g}"),
    ]
    panels = [  # RGBA is sent without loss.
        Panel(
            Image.fromarray((pixels * kept[..., None]).numpy()).convert("RGBA"),
            title,
            words,
            caption=words,
        )
        for title, kept, words in sides
    ]
    return Sheet(
        f"Deletion and insertion by {trust.LABELS[method]}", [SheetRow(panels)], picture.aspect
    )
