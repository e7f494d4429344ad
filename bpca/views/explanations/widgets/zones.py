"""Choosing what is explained: with controls, or by clicking the picture."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from streamlit.delta_generator import DeltaGenerator

from bpca.analysis.zones import KINDS, Point, Subject, Zone, parse_point
from bpca.ui import controls, state


@dataclass(frozen=True)
class ClickableZone:
    """A zone, with what a sheet needs to show it and to change it."""

    zone: Zone
    marker: Point | None = None
    on_click: Callable[[float, float], None] | None = None


def choose(subject: Subject, main: DeltaGenerator, more: DeltaGenerator) -> ClickableZone:
    """`class`, and for a segmenter `zone`, `at` and `other`, in the URL."""
    state.tie(subject.picture.key, "class", "at", "other")
    if subject.is_classifier:
        with main:
            return ClickableZone(Zone(_class_by_name(subject)))

    classes = subject.network.classes
    with main:
        usual = classes[subject.usual_class()]
        name = controls.choice("class", "Class", classes, usual, style="menu", width=140)
    with more:
        hint = "A piece is one connected part of the class, such as one of two animals."
        kind = controls.choice("zone", "Explain", KINDS, style="menu", width=165, help=hint)
        point = state.read("at", "", parse_point, "Point")
        zone = Zone(classes.index(name), kind, None if kind == "class" else point)
        if kind == "between" and (others := [other for other in classes if other != name]):
            nearest = classes[subject.neighbour(zone)]
            other = controls.choice("other", "And", others, nearest, style="menu", width=140)
            zone = replace(zone, other=classes.index(other))
    if kind != "class":
        whole = {"zone": None, "at": None, "other": None}
        main.button(KINDS["class"], icon=":material/undo:", on_click=state.write, kwargs=whole)

    def click(x: float, y: float) -> None:
        under, part = classes[subject.class_at((x, y))], "piece" if kind == "class" else kind
        state.write(**{"class": under, "zone": part, "at": f"{x:.3f},{y:.3f}", "other": None})

    return ClickableZone(zone, zone.point, click)


def _class_by_name(subject: Subject) -> int:
    classes = subject.network.classes
    top = {
        classes[index]: f"{classes[index]} ({float(subject.probabilities[index]):.0%})"
        for index in subject.likeliest()[:5]
    }
    labels = top | {name: name for name in sorted(classes, key=str.lower) if name not in top}
    hint = "The five likeliest come first. Type to find any other."
    usual = classes[subject.usual_class()]
    name = controls.choice("class", "Class", labels, usual, style="menu", width=240, help=hint)
    return classes.index(name)
