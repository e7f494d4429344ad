"""What the page and the command ask for: one forest's timeline, and comparisons over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bpca.errors import BpcaError
from bpca.labs.few_labels import selectors
from bpca.labs.few_labels.classifier import UNLABELLED
from bpca.labs.few_labels.forest import SPECIES, Forests, Mixture, plant
from bpca.labs.few_labels.reinforce import Policy, bundled_policy
from bpca.labs.few_labels.rounds import Timeline, pseudo_label
from bpca.metrics import confusion_matrix
from bpca.progress import Report, silent

SEEDS, MOST_SEEDS = 30, 300
SELECTORS = {
    "none": "None",
    "threshold": "Threshold",
    "curriculum": "Curriculum",
    "quotas": "Quotas",
    "learned": "Learned",
}
SELF_TRAINING, BEST = "self-training", "best"

_BATCH = 10


@dataclass(frozen=True)
class Setup:
    """Everything that a run depends on, but for the selector."""

    mixture: Mixture | None = field(default_factory=Mixture)
    """With None, each seed draws a mixture of its own."""
    labels: int = 12
    pooling: str | None = None
    """The operator that pools features from crown patches. With None they are the traits."""
    threshold: float = selectors.THRESHOLD
    accumulate: bool = False
    seed: int = 0
    policy: Policy | None = field(default=None, hash=False)
    """The learned selector's. With None, the bundled one."""

    def __post_init__(self) -> None:
        if not 0 <= self.threshold < 1:
            raise BpcaError(f"The threshold must be at least 0 and below 1, not {self.threshold}.")


@dataclass(frozen=True, eq=False)
class Run:
    """One selector on one forest."""

    setup: Setup
    selector: str
    forests: Forests
    timeline: Timeline

    @property
    def accuracies(self) -> np.ndarray:
        """One for each round."""
        return self.forests.accuracy(self.timeline.answers)[:, 0]

    @property
    def best(self) -> float:
        return float(self.forests.accuracy(self.forests.likeliest)[0])

    def admitted(self, number: int) -> tuple[int, int]:
        """How many pseudo-labels a round trains on, and how many of those are wrong."""
        known = self.forests.survey.known
        labels, species = self.timeline.labels[number, 0, known:], self.forests.species[0, known:]
        used = labels != UNLABELLED
        return int(used.sum()), int((used & (labels != species)).sum())

    def confusion(self, number: int) -> np.ndarray:
        """Counts of the trees that began with no label: true species down, answers across."""
        known, answers = self.forests.survey.known, self.timeline.answers[number, 0]
        return confusion_matrix(self.forests.species[0, known:], answers[known:], len(SPECIES))


@dataclass(frozen=True, eq=False)
class SelectorComparison:
    """Accuracies by name, as (rounds, seeds). A method without rounds has one row."""

    setup: Setup
    accuracies: dict[str, np.ndarray]

    @property
    def final(self) -> dict[str, np.ndarray]:
        return {name: rounds[-1] for name, rounds in self.accuracies.items()}


def crown_patches(traits: np.ndarray, seed: int) -> np.ndarray:
    """The same patches, whichever operator pools them."""
    from bpca.labs.few_labels.crowns import photograph  # Only patches need torch.

    return photograph(traits, np.random.default_rng([seed, 1]))


def grow(setup: Setup, seeds: Sequence[int]) -> Forests:
    """A forest for each seed."""
    streams = [np.random.default_rng(seed) for seed in seeds]
    forests = plant(((setup.mixture or Mixture.random(rng), rng) for rng in streams), setup.labels)
    if setup.pooling is None:
        return forests
    from bpca.labs.few_labels.crowns import pooled_features

    features = [
        pooled_features(traits, crown_patches(traits, seed), setup.pooling)
        for traits, seed in zip(forests.survey.features, seeds, strict=True)
    ]
    return replace(forests, survey=replace(forests.survey, features=np.array(features)))


def _timeline(setup: Setup, forests: Forests, selector: str) -> Timeline:
    if selector not in SELECTORS:
        raise BpcaError(f"There is no selector {selector!r}. Choose from {', '.join(SELECTORS)}.")
    policy = np.array((setup.policy or bundled_policy()).weights)
    rules: dict[str, selectors.Selector] = {
        "none": selectors.nobody,
        "threshold": partial(selectors.confident, threshold=setup.threshold),
        "curriculum": selectors.curriculum,
        "quotas": selectors.quotas,
        "learned": partial(selectors.learned, policy=policy),
    }
    return pseudo_label(forests.survey, rules[selector], setup.accumulate)


def run(setup: Setup, selector: str = "learned") -> Run:
    """Pseudo-label the forest of `setup.seed`, which is also the first of a comparison."""
    forests = grow(setup, [setup.seed])
    return Run(setup, selector, forests, _timeline(setup, forests, selector))


def _self_training(forests: Forests, threshold: float) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression  # Slow to import.
    from sklearn.semi_supervised import SelfTrainingClassifier

    survey, answers = forests.survey, []
    for features, given in zip(survey.features.mT.astype(float), survey.labels, strict=True):
        labels = np.pad(given, (0, len(features) - len(given)), constant_values=UNLABELLED)
        model = SelfTrainingClassifier(
            LogisticRegression(solver="newton-cholesky"), threshold=threshold
        )
        answers.append(model.fit(features, labels).predict(features))
    return np.array(answers)


def _batches(setup: Setup, seeds: int) -> list[range]:
    if not 2 <= seeds <= MOST_SEEDS:
        raise BpcaError(f"A comparison takes from 2 to {MOST_SEEDS} seeds, not {seeds}.")
    every = range(setup.seed, setup.seed + seeds)
    return [every[start : start + _BATCH] for start in range(0, seeds, _BATCH)]


def _joined(setup: Setup, parts: list[dict[str, np.ndarray]]) -> SelectorComparison:
    return SelectorComparison(setup, {n: np.hstack([part[n] for part in parts]) for n in parts[0]})


def compare_selectors(
    setup: Setup, seeds: int = SEEDS, report: Report = silent
) -> SelectorComparison:
    """Every selector on the same forests, beside scikit-learn and the best possible."""
    parts, batches = [], _batches(setup, seeds)
    for done, batch in enumerate(batches, 1):
        forests = grow(setup, batch)
        answers = {name: _timeline(setup, forests, name).answers for name in SELECTORS}
        answers[SELF_TRAINING] = _self_training(forests, setup.threshold)[None]
        answers[BEST] = forests.likeliest[None]
        parts.append({name: forests.accuracy(each) for name, each in answers.items()})
        report(done / len(batches), _joined(setup, parts))
    return _joined(setup, parts)


def compare_poolings(
    setup: Setup,
    selector: str,
    poolings: Sequence[str],
    seeds: int = SEEDS,
    report: Report = silent,
) -> SelectorComparison:
    """One selector on features from each operator, beside the best possible from true traits."""
    parts, batches = [], _batches(setup, seeds)
    for done, batch in enumerate(batches):
        part = {}
        for index, pooling in enumerate(poolings, 1):
            forests = grow(replace(setup, pooling=pooling), batch)
            part[pooling] = forests.accuracy(_timeline(setup, forests, selector).answers)
            report((done + index / len(poolings)) / len(batches))
        parts.append(part | {BEST: forests.accuracy(forests.likeliest[None])})
    return _joined(setup, parts)
