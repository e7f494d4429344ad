"""What a user asks to have explained, and the predictions that it is fixed from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import torch
from torch import Tensor

from bpca.analysis.networks import Network, across
from bpca.analysis.picture import Picture
from bpca.cache import cached
from bpca.display import Displayed
from bpca.errors import BpcaError
from bpca.explain import border_zone, class_zone, common_border, connected_zone
from bpca.progress import Report, tracked

KINDS = {
    "class": "The whole class",
    "piece": "One piece",
    "border": "Its outline",
    "between": "Where two meet",
}

Point = tuple[float, float]
"""Across and down the picture, each from 0 to 1."""


@dataclass(frozen=True)
class Zone:
    """A class; its piece nearest to `point` (or its largest); or that piece's outline."""

    index: int
    kind: str = "class"
    point: Point | None = None
    other: int = 0
    """For `between`, the class across the outline."""

    def describe(self, classes: Sequence[str]) -> str:
        name = f"“{classes[self.index]}”"
        return {
            "class": name,
            "piece": f"one piece of {name}",
            "border": f"the outline of {name}",
            "between": f"the outline between {name} and “{classes[self.other]}”",
        }[self.kind]

    def name(self, classes: Sequence[str]) -> str:
        """As `parse_zone` reads it."""
        kind = "" if self.kind == "class" else f"{self.kind}:"
        other = f"/{classes[self.other]}" if self.kind == "between" else ""
        return f"{kind}{classes[self.index]}{other}"


@dataclass(frozen=True, eq=False, repr=False)
class Subject(Displayed):
    """A network, a picture as it takes it, and what it predicts."""

    network: Network
    picture: Picture
    image: Tensor
    probabilities: Tensor

    def __repr__(self) -> str:
        top = ", ".join(f"{name} {share:.0%}" for name, share in self.top(3))
        return f"<Subject: {self.network.name} on {self.picture.name}: {top}>"

    def top(self, count: int = 5) -> list[tuple[str, float]]:
        """The likeliest classes, each with its mean probability."""
        classes, likeliest = self.network.classes, self.likeliest()[:count]
        return [(classes[k], self.probabilities[k].mean().item()) for k in likeliest]

    @property
    def key(self) -> str:
        return f"{self.network.key}/{self.picture.key}"

    @property
    def side(self) -> int:
        return self.image.shape[-1]

    @property
    def is_classifier(self) -> bool:
        return self.probabilities.ndim == 1

    def likeliest(self) -> list[int]:
        """The classes, by falling probability or area."""
        totals = self.probabilities.view(len(self.probabilities), -1).sum(1)
        return totals.argsort(descending=True).tolist()

    def usual_class(self) -> int:
        """A classifier's answer; a segmenter's first class that it finds anywhere."""
        return int(self.probabilities.argmax(0).min())

    def class_at(self, point: Point) -> int:
        return int(self.probabilities.argmax(0)[self._pixel(point)])

    def neighbour(self, zone: Zone) -> int:
        """The class that shares the longest outline with the zone's piece."""
        others = [index for index in range(len(self.probabilities)) if index != zone.index]
        between = [replace(zone, kind="between", other=other) for other in others]
        return max(between, key=lambda z: int(self.target(z).count_nonzero()), default=zone).other

    def target(self, zone: Zone) -> Tensor:
        """T for a zone. It is all zero if this network predicts no such place."""
        if zone.kind == "class":
            return class_zone(self.probabilities, zone.index)
        pixel = self._pixel(zone.point) if zone.point else None
        piece = connected_zone(self.probabilities, pixel, zone.index)
        if zone.kind == "between":
            return common_border(piece, class_zone(self.probabilities, zone.other))
        return border_zone(piece) if zone.kind == "border" else piece

    def _pixel(self, point: Point) -> tuple[int, int]:
        column, row = (min(int(share * self.side), self.side - 1) for share in point)
        return row, column


@cached
def predict(network: Network, picture: Picture) -> Subject:
    image = picture.tensor(network.entry.size)
    with torch.no_grad():
        probabilities = network.predict(image[None].to(network.device))[0].cpu().contiguous()
    if not probabilities.isfinite().all():
        raise BpcaError(f"{network.entry.label} gives NaN or infinity. Its weights may be damaged.")
    return Subject(network, picture, image, probabilities)


def predict_across(
    family: str, poolings: Sequence[str], picture: Picture, report: Report
) -> list[Subject]:
    """A family's prediction with each operator."""
    return [predict(across(family, [name])[0], picture) for name in tracked(poolings, report)]


def parse_point(text: str) -> Point | None:
    """`X,Y`, or nothing."""
    if not text:
        return None
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        x = y = -1
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise BpcaError(f"{text!r} is not a point. Give X,Y from 0 to 1, as in 0.5,0.4.")
    return x, y


def parse_zone(text: str, network: Network, point: Point | None = None) -> Zone:
    """`CLASS`, `piece:CLASS`, `border:CLASS` or `between:CLASS/CLASS`."""
    kind, colon, names = text.partition(":")
    if not colon or kind not in KINDS:
        return Zone(_find_class(text, network.classes))
    if kind != "class" and network.entry.task != "segmentation":
        raise BpcaError(f"A classifier has no {kind} zone. Give a class's name alone.")
    if kind != "between":
        return Zone(_find_class(names, network.classes), kind, point)
    first, _, second = names.partition("/")
    if not second or first == second:
        raise BpcaError(f"{text!r} needs two different classes, as in between:pet/border.")
    return Zone(
        _find_class(first, network.classes), kind, point, _find_class(second, network.classes)
    )


def _find_class(name: str, classes: Sequence[str]) -> int:
    known, wanted = [each.casefold() for each in classes], name.strip().casefold()
    if wanted in known:
        return known.index(wanted)
    like = [each for each in known if wanted in each][:5] or get_close_matches(wanted, known, 5, 0)
    hints = ", ".join(classes if len(classes) <= 10 else like)
    raise BpcaError(f"The network has no class {name!r}. Try one of: {hints}.")
