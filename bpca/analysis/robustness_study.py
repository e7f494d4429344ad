"""The control study: does BPCA lead, is that its standardising, and does augmentation erase it?

`judge(bundled_study())` gives the answers, as verdicts and as sentences.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bpca.analysis import robustness
from bpca.analysis.paired import UNCLEAR, Difference, summarise
from bpca.analysis.robustness import Curves, by_seed, can_pair, read_curves, widest
from bpca.cache import cached
from bpca.data.changes import UNCHANGED, Condition, conditions
from bpca.errors import BpcaError

PLAIN, AUGMENTED = "shape", "light"
HALVES = {PLAIN: "Trained in good light only", AUGMENTED: "Trained with poor light and noise"}
CONTROLS = {"max-std": "standardised max", "avg-std": "standardised average"}
SETTINGS = {
    "on unchanged pictures": (UNCHANGED,),
    "in poor light": conditions(["dark", "flat", "fog"])[1:],
    "in noise": conditions(["noise"])[1:],
}
"""A setting's score is the mean over every amount, so that none is picked for its result."""

Study = Mapping[str, Mapping[str, Sequence[Curves]]]
"""By augmentation, then by operator: one run for each seed, in one order."""


@dataclass(frozen=True)
class Answer:
    """A verdict, and a sentence that gives it with its evidence."""

    verdict: str
    text: str


@dataclass(frozen=True)
class Judgement:
    """What the study says in one setting. An answer is None if there is nothing to ask."""

    setting: str
    scores: dict[str, dict[str, float]]
    """The mean over seeds, by augmentation and then by operator."""
    gaps: dict[str, dict[str, Difference]]
    """Each operator less max, by augmentation."""
    lead: Answer
    """BPCA against max: `leads`, `trails` or `unclear`. Without augmentation, if that was run."""
    cause: Answer | None
    """Of a clear lead: `standardising`, `both`, `pca` or `unclear`."""
    augmentation: Answer | None
    """What it does to a clear lead: `erases`, `shrinks`, `keeps` or `unclear`."""

    @property
    def answers(self) -> list[Answer]:
        return [answer for answer in (self.lead, self.cause, self.augmentation) if answer]


def arrange(curves: Iterable[Curves]) -> Study:
    """Runs as a study, with only the seeds that every operator has in every half."""
    runs: dict[tuple[str, str], dict[int | None, Curves]] = {}
    for run in curves:
        runs.setdefault((run.augment, run.pooling), {})[run.seed] = run
    study: dict[str, dict[str, list[Curves]]] = {}
    for (augment, pooling), seeds in runs.items():
        shared = [s for s in next(iter(runs.values())) if all(s in each for each in runs.values())]
        study.setdefault(augment, {})[pooling] = [seeds[seed] for seed in shared]
    if not can_pair(run for seeds in runs.values() for run in seeds.values()):
        raise BpcaError("These runs were scored on different pictures.")
    return study


def bundled_study() -> Study:
    """The halves that are bundled: both, one or none."""
    files = (robustness.BUNDLED / f"study-{half}.npz" for half in HALVES)
    return arrange(run for file in files if file.is_file() for run in read_curves(file))


def with_interval(found: Difference) -> str:
    """As in `+0.041 (+0.012 to +0.070)`, with the wider of the two intervals' ends."""
    low, high = widest(found)
    return f"{found.difference:+.3f} ({low:+.3f} to {high:+.3f})".replace("-", "−")


class _Contrasts:
    """Weighted sums of a study's scores in one setting, paired by picture and by seed."""

    def __init__(self, study: Study, conditions: Sequence[Condition]) -> None:
        self.measure = next(iter(study.values()))["max"][0].measure
        self.scores = {
            half: {pooling: by_seed(runs, conditions) for pooling, runs in operators.items()}
            for half, operators in study.items()
        }

    def between(self, half: str, pooling: str, baseline: str = "max") -> Difference:
        scores = self.scores[half]
        return summarise(pooling, self.measure, scores[pooling] - scores[baseline])

    def has_over_half(self, half: str, control: str) -> bool:
        """Whether a control clearly has more than half of BPCA's lead over max."""
        scores = self.scores[half]
        excess = scores[control] - (scores["bpca"] + scores["max"]) / 2
        return summarise(control, self.measure, excess).verdict == "higher"

    def lead_falls_below(self, share: float) -> bool:
        """Whether augmentation clearly leaves BPCA less than this share of its lead."""
        before, after = (self.scores[h]["bpca"] - self.scores[h]["max"] for h in HALVES)
        return summarise("bpca", self.measure, after - share * before).verdict == "lower"


def _lead(found: Difference, setting: str) -> Answer:
    verdict, words = {
        "higher": ("leads", "BPCA leads max"),
        "lower": ("trails", "BPCA trails max"),
        UNCLEAR: ("unclear", "It is unclear whether BPCA or max is better"),
    }[found.verdict]
    return Answer(verdict, f"{words} {setting}: {found.measure} {with_interval(found)}.")


def _cause(contrasts: _Contrasts, half: str) -> Answer | None:
    controls = [name for name in CONTROLS if name in contrasts.scores[half]]
    if not controls:
        return None
    gains = {name: contrasts.between(half, name) for name in controls}
    beaten = {name: contrasts.between(half, "bpca", name).verdict == "higher" for name in controls}
    if any(contrasts.has_over_half(half, name) and not beaten[name] for name in controls):
        verdict, words = "standardising", "Standardising, with no PCA, is enough for such a lead"
    elif any(gains[name].verdict == "higher" and not beaten[name] for name in controls):
        verdict = "unclear"
        words = "Standardising, with no PCA, leads too, and it is unclear whether PCA adds to that"
    elif not all(beaten.values()):
        verdict, words = "unclear", "It is unclear whether standardising or PCA earns the lead"
    elif any(gain.verdict == "higher" for gain in gains.values()):
        verdict, words = "both", "Standardising earns part of the lead, but BPCA beats the controls"
    else:
        verdict, words = "pca", "Standardising does not explain the lead: BPCA beats the controls"
    evidence = " and ".join(f"{CONTROLS[name]} {with_interval(gains[name])}" for name in controls)
    return Answer(verdict, f"{words}. Against max: {evidence}.")


def _augmentation(contrasts: _Contrasts) -> Answer:
    left = contrasts.between(AUGMENTED, "bpca")
    if left.verdict == "higher" and contrasts.lead_falls_below(1):
        verdict, words = "shrinks", "Training with poor light and noise shrinks the lead"
    elif left.verdict == "higher":
        verdict, words = "keeps", "The lead survives training with poor light and noise"
    elif contrasts.lead_falls_below(0.5):
        verdict, words = "erases", "Training with poor light and noise leaves BPCA no clear lead"
    else:
        verdict, words = "unclear", "It is unclear whether the lead survives augmentation"
    return Answer(verdict, f"{words}: BPCA less max is then {with_interval(left)}.")


def _judgement(study: Study, setting: str) -> Judgement:
    contrasts = _Contrasts(study, SETTINGS[setting])
    scores = {
        half: {pooling: float(values[0].mean()) for pooling, values in operators.items()}
        for half, operators in contrasts.scores.items()
    }
    gaps = {
        half: {name: contrasts.between(half, name) for name in operators if name != "max"}
        for half, operators in study.items()
    }
    half = PLAIN if PLAIN in study else next(iter(study))
    lead = _lead(gaps[half]["bpca"], setting)
    leads = lead.verdict == "leads"
    cause = _cause(contrasts, half) if leads else None
    augmentation = _augmentation(contrasts) if leads and HALVES.keys() <= study.keys() else None
    return Judgement(setting, scores, gaps, lead, cause, augmentation)


@cached
def judge(study: Study) -> list[Judgement]:
    """One judgement for each of `SETTINGS`, or none without max and BPCA over several seeds.

    A difference is clear only if its 95% intervals over pictures and over seeds both leave out 0.
    """
    halves = {
        half: operators
        for half, operators in study.items()
        if all(len(operators.get(name, ())) > 1 for name in ("max", "bpca"))
    }
    return [_judgement(halves, setting) for setting in SETTINGS] if halves else []
