"""Each kind of result as the figure that its page draws."""

from functools import singledispatch
from pathlib import Path
from typing import Any, cast

from bpca.analysis.explanations import Explanation
from bpca.analysis.maps import MapComparison
from bpca.analysis.robustness import Curves
from bpca.analysis.robustness_curves import CurveSet, describe, measure, poolings
from bpca.analysis.segmentation import Prediction
from bpca.analysis.zones import Subject
from bpca.draw import Format
from bpca.draw.colours import class_colours
from bpca.draw.curves import curve_charts
from bpca.draw.export import MEDIA_TYPES, Drawing, export
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.errors import BpcaError
from bpca.files import write_atomically
from bpca.views.explanations.figures import comparison
from bpca.views.explanations.overlays import OPACITY
from bpca.views.feature_maps.figures import View, maps_figure
from bpca.views.segmentation.figures import segmentation_sheet


@singledispatch
def drawing(result: object) -> Drawing:
    raise BpcaError(f"A {type(result).__name__} has no figure.")


@drawing.register
def _maps(result: MapComparison, **view: Any) -> Drawing:
    return maps_figure(result, View(**view))


@drawing.register
def _mask(result: Prediction) -> Drawing:
    return segmentation_sheet(result.picture, [result])


@drawing.register
def _answer(result: Subject) -> Drawing:
    network, photo = result.network, result.picture.shown()
    if result.is_classifier:
        lines = "\n".join(f"{name} {share:.0%}" for name, share in result.top())
        row = SheetRow([Panel(photo, network.label, "The picture", caption=lines)])
    else:
        key = class_colours(network.classes)
        mask = key.paint(result.probabilities.argmax(0).numpy())
        row = SheetRow([Panel(photo, network.label, "The mask", overlay=mask)], legends=[key])
    return Sheet(network.name, [row], result.picture.aspect)


@drawing.register
def _attributions(result: Explanation, sign: str = "both") -> Drawing:
    if result.picture is None or not result.results:
        raise BpcaError(f"There are no maps to draw for {result.zone}.")
    return comparison(result.picture, [result], list(result.results), sign)


@drawing.register
def _curves(result: CurveSet) -> Drawing:
    groups = result.groups
    return curve_charts(result.points(), poolings(groups), measure(groups), describe(groups))


@drawing.register
def _curve(result: Curves) -> Drawing:
    return _curves(CurveSet({result.network: [result]}))


def figure(result: object, format: Format, **view: Any) -> bytes:
    opacity = OPACITY if isinstance(result, Explanation) else 0.5
    return export(drawing(result, **view), format, opacity=opacity)


def save(result: object, path: Path, **view: Any) -> None:
    if (format := path.suffix[1:].lower()) not in MEDIA_TYPES:
        raise BpcaError(f"A figure's name must end in .png, .svg or .pdf, unlike {path.name}.")
    write_atomically(path, figure(result, cast(Format, format), **view))
