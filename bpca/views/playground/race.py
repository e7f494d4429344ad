"""Training one network for each operator and seed, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adam import adam

from bpca.errors import BpcaError
from bpca.progress import Report, silent
from bpca.views.playground.network import Design, Network, operator
from bpca.views.playground.tasks import TRAINING, Examples, examples, find_task

STEPS = (0, 10, 20, 30, 45, 60, 80, 110, 150, 200)
"""The steps after which the networks are tested."""
BATCH, SEEDS = 32, 3
SHOWN = 3
"""How many pictures are kept of each class, and of a network's mistakes."""
MOST_NOISE, MOST_SHIFT, WINDOWS = 0.5, 6, (2, 3, 4)

_ADAM: dict[str, Any] = {"lr": 0.001, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAM |= {"weight_decay": 0, "amsgrad": False, "maximize": False, "fused": True}


@dataclass(frozen=True)
class Setup:
    """Everything that a race depends on, but its operators."""

    task: str = "stars"
    noise: float = 0.04
    shift: int = 0
    design: Design = field(default_factory=Design)
    seeds: range = range(SEEDS)

    def __post_init__(self) -> None:
        find_task(self.task)
        if not 0 <= self.noise <= MOST_NOISE:
            raise BpcaError(f"The noise must be from 0 to {MOST_NOISE}, not {self.noise}.")
        if not 0 <= self.shift <= MOST_SHIFT:
            raise BpcaError(f"The shift must be from 0 to {MOST_SHIFT} pixels, not {self.shift}.")
        if self.design.window not in WINDOWS:
            raise BpcaError(f"The window must be one of {WINDOWS}, not {self.design.window}.")

    def examples(self, seed: int) -> tuple[Examples, Examples]:
        """One seed's training and test pictures."""
        return examples(find_task(self.task), seed, self.noise, self.shift)


@dataclass(frozen=True)
class Score:
    """One network at one step, on its test pictures."""

    accuracy: float
    maps: np.ndarray
    """(2·SHOWN, C, H, W): the first pictures after pooling."""
    mistakes: np.ndarray
    """The places of all the pictures that it gets wrong, the surest mistake first."""
    mistake_maps: np.ndarray
    """The first SHOWN of those after pooling."""


@dataclass(frozen=True)
class Race:
    """`scores[pooling][i][j]` is the j-th seed's network after `steps[i]` steps."""

    setup: Setup
    poolings: tuple[str, ...]
    steps: tuple[int, ...]
    scores: Mapping[str, tuple[tuple[Score, ...], ...]]
    failures: Mapping[str, str]
    """Why an operator has no scores."""

    def accuracy(self, pooling: str) -> np.ndarray:
        """(steps, seeds), from 0 to 1."""
        return np.array([[score.accuracy for score in seeds] for seeds in self.scores[pooling]])

    def until(self, step: int) -> "Race":
        """The race as it stood at an earlier step."""
        steps = tuple(done for done in self.steps if done <= step)
        scores = {name: history[: len(steps)] for name, history in self.scores.items()}
        return Race(self.setup, self.poolings, steps, scores, self.failures)


class _Adam:
    """Torch's Adam without its `Optimizer`, which takes as long to import as a race to run."""

    def __init__(self, network: Network) -> None:
        self._weights: list[Tensor] = [w for w in network.parameters() if w.requires_grad]
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._steps = [torch.zeros(()) for _ in self._weights]

    def step(self, loss: Tensor) -> None:
        found = torch.autograd.grad(loss, self._weights, materialize_grads=True)
        grads = [grad.contiguous() for grad in found]
        with torch.no_grad():
            adam(self._weights, grads, self._means, self._squares, [], self._steps, **_ADAM)


class _Learner:
    """One network, with its optimiser and its pictures."""

    def __init__(
        self, pooling: str, design: Design, seed: int, training: Examples, test: Examples
    ) -> None:
        self._training, self._test = training, test
        self._network = network = Network(pooling, design, seed, training.pictures[: 2 * BATCH])
        self._optimiser = _Adam(network)
        order = np.random.default_rng(seed).integers(TRAINING, size=(STEPS[-1], BATCH))
        self._batches = iter(torch.from_numpy(order))
        self._pooled: tuple[Tensor, Tensor] | None = None
        if network.is_fixed:
            with torch.no_grad():
                self._pooled = network.pooled(training.pictures), network.pooled(test.pictures)

    def train(self, steps: int) -> None:
        network, (pictures, labels) = self._network.train(), self._training
        for _ in range(steps):
            batch = next(self._batches)
            maps = self._pooled[0][batch] if self._pooled else network.pooled(pictures[batch])
            self._optimiser.step(F.cross_entropy(network.decide(maps), labels[batch]))

    @torch.no_grad()
    def score(self) -> Score:
        network, (pictures, labels) = self._network.eval(), self._test
        maps = self._pooled[1] if self._pooled else network.pooled(pictures)
        scores = network.decide(maps)
        if not scores.isfinite().all():
            raise BpcaError("Its values or its gradients are not finite.")
        wrong = (scores.argmax(1) != labels).nonzero()[:, 0]
        wrong = wrong[scores[wrong].diff().abs()[:, 0].argsort(descending=True, stable=True)]
        first, mistaken = maps[: 2 * SHOWN].clone(), maps[wrong[:SHOWN]]
        accuracy = (len(labels) - len(wrong)) / len(labels)
        return Score(accuracy, first.float().numpy(), wrong.numpy(), mistaken.float().numpy())


def run(setup: Setup, poolings: Sequence[str], report: Report = silent) -> Race:
    """Train every operator on the same pictures, in the same order, from the same weights.

    The race so far is reported after each of `STEPS`. An operator that fails drops out.
    """
    labels = {name: operator(name).label for name in poolings}
    data = {seed: setup.examples(seed) for seed in setup.seeds}
    learners: dict[str, list[_Learner]] = {}
    scores: dict[str, tuple[tuple[Score, ...], ...]] = dict.fromkeys(labels, ())
    failures: dict[str, str] = {}

    def advance(name: str, steps: int) -> tuple[Score, ...]:
        if name not in learners:
            learners[name] = [_Learner(name, setup.design, s, *data[s]) for s in setup.seeds]
        for learner in learners[name]:
            learner.train(steps)
        return tuple(learner.score() for learner in learners[name])

    done = 0
    for count, step in enumerate(STEPS, start=1):
        for name in list(scores):
            try:
                scores[name] += (advance(name, step - done),)
            except Exception as error:  # A user's layer may raise anything.
                kind = "" if isinstance(error, BpcaError) else f"{type(error).__name__}: "
                failures[name] = f"{labels[name]} failed. {kind}{error}"
                del scores[name]
        done = step
        race = Race(setup, tuple(labels), STEPS[:count], dict(scores), dict(failures))
        report(step / STEPS[-1], race)
    return race
