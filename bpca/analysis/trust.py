"""Whether explanations deserve trust: their fidelity, and their dependence on the weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from uuid import uuid4

import torch
from torch import Tensor

from bpca.analysis.explanations import Explanation, check_passes, explain, passes
from bpca.analysis.zones import Subject, Zone
from bpca.cache import cached
from bpca.explain import METHODS, PRESETS, Fidelity, randomised, similarity
from bpca.explain.metrics import DEFAULTS, count_fidelity_passes, fidelities
from bpca.explain.run import Request
from bpca.progress import Report, silent

RANDOM = "random"
LABELS = {name: method.label for name, method in METHODS.items()} | {RANDOM: "Random map"}
STEPS = DEFAULTS["steps"]
FIDELITY_SAMPLES = dict.fromkeys(PRESETS, DEFAULTS["samples"]) | {"quick": 64}
VERDICTS = PASSES, FAILS, UNCLEAR = "Passes", "Fails", "Too rough to tell"

_MAPS_SHARE = 0.65  # Of a ranking's time; scoring the maps takes the rest.
_CURVES_TIE = 0.01  # Of the span of the scores on the curves.
_LITTLE, _MUCH = 0.3, 0.6  # Rank correlations.


class Metric(NamedTuple):
    label: str
    better: str


METRICS = {
    "deletion": Metric("Deletion", "lower"),
    "insertion": Metric("Insertion", "higher"),
    "mufidelity": Metric("MuFidelity", "higher"),
}
_COLUMNS = ["method", "score", *METRICS, "precision", "fit", "note", "sum_error", "reliability"]


@dataclass(frozen=True, eq=False)
class Ranking:
    """Each map's fidelity, with a random map as the control. A flat map has no order to score."""

    explanation: Explanation
    maps: dict[str, Tensor] = field(default_factory=dict)
    scores: dict[str, Fidelity] = field(default_factory=dict)
    samples: int = DEFAULTS["samples"]
    """Behind MuFidelity."""
    key: str = field(default_factory=lambda: uuid4().hex, init=False)

    def ordered(self, metric: str) -> dict[str, float]:
        """Each map's value of a metric, the best first."""
        values = {name: getattr(score, metric) for name, score in self.scores.items()}
        falling = METRICS[metric].better == "higher"
        return dict(sorted(values.items(), key=lambda item: item[1], reverse=falling))

    def _margin(self, metric: str, value: float) -> float:
        """A lead over `value` that means nothing. For MuFidelity, it is ρ's standard error."""
        if metric == "mufidelity":
            return (1 - value**2) / self.samples**0.5
        points = [point for score in self.scores.values() for point in score.deletion_curve]
        points += [point for score in self.scores.values() for point in score.insertion_curve]
        return _CURVES_TIE * (max(points) - min(points))

    def leaders(self, metric: str) -> list[str]:
        """The best method and those that tie with it; none if they do not beat the random map."""
        values = self.ordered(metric)
        best = next(iter(values.values()))
        margin = self._margin(metric, best)
        close = [name for name, value in values.items() if abs(value - best) <= margin]
        return [] if RANDOM in close else close

    def label(self, name: str) -> str:
        result = self.explanation.results.get(name)
        return f"{LABELS[name]} (rough)" if result and result.is_rough else LABELS[name]

    def rows(self) -> list[dict[str, object]]:
        """A row for each method and the control, or one that says that the zone is empty."""
        found = self.explanation
        blank = dict.fromkeys(_COLUMNS, "")
        if found.score is None:
            return [blank | {"note": "empty zone"}]
        rows: list[dict[str, object]] = []
        for name in (name for name in LABELS if name in found.results or name in self.scores):
            row: dict[str, object] = {**blank, "method": name, "score": found.score}
            if name in self.scores:
                row |= {metric: getattr(self.scores[name], metric) for metric in METRICS}
            if result := found.results.get(name):
                row |= {"precision": result.precision, "fit": next(iter(result.fits), "")}
                row["note"] = flatness(result.maps) or ("rough map" if result.is_rough else "")
                row["sum_error"] = next((each.error for each in result.completeness), "")
                row["reliability"] = next(iter(result.reliability), "")
            rows.append(row)
        return rows


def flatness(values: Tensor) -> str:
    """Words for a map that tells no pixel from another, and otherwise none."""
    if values.max() > values.min():
        return ""
    return "flat map" if values.any() else "all-zero map"


def rank(
    subject: Subject,
    zones: Sequence[Zone],
    methods: Request,
    seed: int = 0,
    samples: int = DEFAULTS["samples"],
    report: Report = silent,
) -> list[Ranking]:
    """Explain each zone and score its maps, with `samples` for MuFidelity; 0 scores nothing."""
    scoring = count_fidelity_passes(len(methods) + 1, STEPS, samples) if samples else 0
    check_passes(passes([subject], methods, len(zones)) + scoring * len(zones), subject)
    share = _MAPS_SHARE if samples else 1

    def tell(fraction: float, partial: Any = None, text: str = "") -> None:
        report(fraction * share, partial and [Ranking(each) for each in partial], text)

    found = explain([subject], zones, methods, seed, tell)
    tell(1, found)
    if not samples:
        return [Ranking(each) for each in found]
    rankings: list[Ranking] = []

    def tell_scoring(fraction: float, partial: Any = None, text: str = "") -> None:
        report(share + (1 - share) * (len(rankings) + fraction) / len(zones), text=text)

    for each in found:
        rankings.append(_scored(subject, each, seed, samples, tell_scoring))
    return rankings


def _scored(
    subject: Subject, found: Explanation, seed: int, samples: int, report: Report
) -> Ranking:
    if found.score is None:
        return Ranking(found)
    maps = {name: found.results[name].maps[0] for name in METHODS if name in found.results}
    maps = {name: values for name, values in maps.items() if not flatness(values)}
    generator = torch.Generator().manual_seed(seed)
    maps[RANDOM] = torch.randn(subject.image.shape[1:], generator=generator)
    model, image = subject.network.predict, subject.image
    scores = fidelities(model, image, found.target, [*maps.values()], seed, report, samples=samples)
    return Ranking(found, maps, dict(zip(maps, scores, strict=True)), samples)


def randomisation(
    subject: Subject, zone: Zone, methods: Request, seed: int = 0, report: Report = silent
) -> list[Explanation]:
    """The trained network's explanation, then that of the same zone with random weights."""
    check_passes(2 * passes([subject], methods), subject)
    network = subject.network
    untrained: Any = randomised(network.predict, seed)
    # The key grows out of the origin, so this keeps the two networks' maps apart.
    twin = replace(network, predict=untrained, origin=f"{network.origin}, randomised")
    return explain([subject, replace(subject, network=twin)], [zone], methods, seed, report)


class Likeness(NamedTuple):
    """Rank correlations between a method's two maps: of their values, and of their sizes."""

    values: float
    sizes: float
    is_rough: bool = False
    """Whether the trained network's map is, so that it would differ from any other."""
    is_signed: bool = False

    @property
    def kept(self) -> float:
        """Random weights push the score up or down by chance, so a map's negative is no new map."""
        return abs(self.values) if self.is_signed else self.values

    @property
    def verdict(self) -> str:
        if self.kept >= _LITTLE:
            return FAILS
        return UNCLEAR if self.is_rough else PASSES

    @property
    def reason(self) -> str:
        if self.verdict == FAILS:
            change = "hardly changes" if self.kept >= _MUCH else "partly stays"
            return change if self.values > 0 else f"{change}, but for its sign"
        if self.verdict == UNCLEAR:
            return "noise alone would change it"
        return "same place, new signs" if self.sizes >= _MUCH else "a new map"


@cached
def likenesses(trained: Explanation, untrained: Explanation) -> dict[str, Likeness]:
    """For each finished method that is not flat with trained weights, from the most changed."""
    alike = {}
    for name in (name for name in METHODS if name in trained.finished & untrained.finished):
        before, after = (each.results[name].maps for each in (trained, untrained))
        if not flatness(before):
            sizes = similarity(before.abs(), after.abs())
            facts = trained.results[name].is_rough, "against" in METHODS[name].sides
            alike[name] = Likeness(similarity(before, after), sizes, *facts)
    return dict(sorted(alike.items(), key=lambda item: max(abs(item[1].values), item[1].sizes)))


def verdicts(trained: Explanation, untrained: Explanation) -> list[dict[str, object]]:
    """A row for each method, from the one that changed most."""
    return [
        {"Method": LABELS[name], "ρ": alike.values, "ρ of sizes": alike.sizes}
        | {"Verdict": alike.verdict, "Why": alike.reason}
        for name, alike in likenesses(trained, untrained).items()
    ]
