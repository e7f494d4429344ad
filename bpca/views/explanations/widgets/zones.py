"""Choosing what is explained: with controls, or by clicking the picture."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bpca.analysis.zones import KINDS, Point, Subject, Zone, parse_point
from bpca.ui import controls, state


@dataclass(frozen=True)
class ClickableZone:
    """A zone, with what a sheet needs to show it and to change it."""

    zone: Zone
    marker: Point | None = None
    on_click: Callable[[float, float], None] | None = None


def choose(subject: Subject) -> ClickableZone:
    """`class`, and for a segmenter `zone`, `at` and `other`, in the URL."""
    classes = subject.network.classes
    usual = classes[subject.usual_class()]
    if subject.is_classifier:
        top = {
            classes[index]: f"{classes[index]} ({float(subject.probabilities[index]):.0%})"
            for index in subject.likeliest()[:5]
        }
        labels = top | {name: name for name in sorted(classes, key=str.lower) if name not in top}
        hint = "The five likeliest come first. Type to find any other."
        name = controls.choice("class", "Class", labels, usual, style="menu", width=240, help=hint)
        return ClickableZone(Zone(classes.index(name)))

    kind = controls.choice("zone", "Explain", KINDS, style="menu", width=150)
    name = controls.choice("class", "Class", classes, usual, style="menu", width=140)
    point = state.read("at", "", parse_point, "Point")
    zone = Zone(classes.index(name), kind, None if kind == "class" else point)
    if kind == "between" and (others := [other for other in classes if other != name]):
        nearest = classes[subject.neighbour(zone)]
        other = controls.choice("other", "And", others, nearest, style="menu", width=140)
        zone = replace(zone, other=classes.index(other))

    def click(x: float, y: float) -> None:
        under = classes[subject.class_at((x, y))]
        state.write(**{"class": under, "at": f"{x:.3f},{y:.3f}", "other": None})

    return ClickableZone(zone, zone.point, click)
