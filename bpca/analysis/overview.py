"""Which pooling, when: the average and BPCA against max, in every bundled experiment."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from bpca.analysis import robustness
from bpca.analysis.claims import MODELS, POOLINGS_STUDY, SETS
from bpca.analysis.comparison import PoolingComparison
from bpca.analysis.paired import Difference
from bpca.analysis.results import Training
from bpca.analysis.robustness import Curves
from bpca.analysis.robustness_study import AUGMENTED, PLAIN, SETTINGS, Study
from bpca.cache import cached
from bpca.data.changes import UNCHANGED, Condition, conditions
from bpca.models import DEFAULT_ARCHITECTURE

RIVALS = ("avg", "bpca")

SCRATCH = "Clean, from scratch"
PRETRAINED = "Pretrained"
SHIFTED = "Shifted"
POOR_LIGHT = "Poor light and fog"
NOISY = "Noise"
_CONDITIONS = {
    SHIFTED: conditions(["shift"])[1:],
    POOR_LIGHT: SETTINGS["in poor light"],
    NOISY: SETTINGS["in noise"],
}
_HALVES = {PLAIN: "Study, plain", AUGMENTED: "Study, augmented"}


@dataclass(frozen=True)
class Outcome:
    """One experiment: max's score, and each of the `RIVALS`' differences from it."""

    when: str
    experiment: str
    seeds: int
    """0 where nothing was trained."""
    baseline: float
    gaps: dict[str, Difference]

    @property
    def measure(self) -> str:
        return self.gaps[RIVALS[0]].measure

    def those(self, verdict: str) -> list[str]:
        """The rivals that are clearly `higher`, or clearly `lower`, than max."""
        return [name for name, gap in self.gaps.items() if gap.verdict == verdict]


def _of_curves(
    when: str, experiment: str, runs: Mapping[str, Sequence[Curves]], under: Sequence[Condition]
) -> Iterator[Outcome]:
    groups = [runs.get(name, ()) for name in ("max", *RIVALS)]
    if all(group and set(under) <= set(group[0].conditions) for group in groups):
        gaps = {name: robustness.gap(runs[name], runs["max"], under) for name in RIVALS}
        baseline = float(robustness.by_seed(runs["max"], under)[0].mean())
        yield Outcome(when, experiment, len(runs["max"]), baseline, gaps)


def _of_comparison(
    when: str, experiment: str, study: PoolingComparison | None, measure: str
) -> Iterator[Outcome]:
    if study and study.runs[0].pooling == "max":
        found = {d.pooling: d for d in study.differences if d.measure == measure}
        runs = study.by_pooling["max"]
        if set(RIVALS) <= found.keys():
            baseline = mean(run.scores[measure] for run in runs)
            seeds = len(runs) if study.recipe else 0
            yield Outcome(when, experiment, seeds, baseline, {n: found[n] for n in RIVALS})


@cached
def _as_curves(run: Training) -> list[Curves]:
    """A run's test scores as curves of one point, or nothing if it has none."""
    if not (run.bundled and run.test):
        return []
    about = run.name, run.card.pooling, "", None, "", "", "test"
    return [Curves(*about, tuple(run.test.names), (UNCHANGED,), run.test.tallies[None])]


def _of_segmenters(runs: Mapping[str, Training], pretrained: bool) -> Iterator[Outcome]:
    for model, label in MODELS.items():
        family = {p: runs[name] for p in ("max", *RIVALS) if (name := f"{model}-{p}") in runs}
        if family and all(run.card.needs_vgg16 == pretrained for run in family.values()):
            curves = {pooling: _as_curves(run) for pooling, run in family.items()}
            yield from _of_curves(PRETRAINED if pretrained else SCRATCH, label, curves, [UNCHANGED])


def outcomes(
    runs: Mapping[str, Training],
    studies: Mapping[str, PoolingComparison],
    curves: Sequence[Curves],
    control: Study,
) -> list[Outcome]:
    """Every experiment that has all three operators. `curves` are the bundled networks'."""
    found = [*_of_segmenters(runs, pretrained=False)]
    clean = [*_of_curves(SCRATCH, _HALVES[PLAIN], control.get(PLAIN, {}), [UNCHANGED])]
    found += clean or _of_comparison(SCRATCH, "Small U-Net", studies.get(POOLINGS_STUDY), "mIoU")
    found += _of_segmenters(runs, pretrained=True)
    for name, label in SETS.items():
        found += _of_comparison(PRETRAINED, f"VGG-16, {label}", studies.get(name), "accuracy")
    found += _of_comparison(
        SHIFTED, "Photos, no network", studies.get("photos"), "shift consistency"
    )
    unets = {c.pooling: [c] for c in curves if c.network == f"{DEFAULT_ARCHITECTURE}-{c.pooling}"}
    for when, under in _CONDITIONS.items():
        found += _of_curves(when, MODELS[DEFAULT_ARCHITECTURE], unets, under)
        for half, label in _HALVES.items():
            if when != SHIFTED:
                found += _of_curves(when, label, control.get(half, {}), under)
    return found


def luck(runs: Mapping[str, Training]) -> Difference | None:
    """What another seed alone does to the bundled U-Net with max pooling, if one is bundled."""
    names = f"{DEFAULT_ARCHITECTURE}-max-seed1", f"{DEFAULT_ARCHITECTURE}-max"
    second, first = (_as_curves(runs[name]) if name in runs else [] for name in names)
    return robustness.gap(second, first, [UNCHANGED]) if first and second else None
