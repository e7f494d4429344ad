"""Training with the hinge loss, choosing an epoch on dev, and scoring the test split once."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from bpca.labs.code_search.adagrad import RowAdagrad
from bpca.labs.code_search.corpus import Corpus
from bpca.labs.code_search.data import Split, prepare
from bpca.labs.code_search.model import Model
from bpca.labs.code_search.scoring import Contest, RetrievalScores, contest
from bpca.labs.code_search.settings import Settings
from bpca.labs.code_search.tokens import Texts
from bpca.labs.code_search.vectors import starting_vectors
from bpca.progress import Report, silent, within

_RATES = {"table": 0.4, "filters": 0.4, "vector": 0.3, "bias": 0.15, "log_gain": 0.02}
_DEV_POOL = 2_000
"""The training snippets that dev's distractors come from. The test's come from all of them."""
_TRAINING_SHARE = 0.85


class Epoch(NamedTuple):
    """Losses are the mean hinge of a right snippet against a wrong one."""

    loss: float
    dev_loss: float
    dev_mrr: float


@dataclass(frozen=True)
class Result:
    settings: Settings
    history: tuple[Epoch, ...]
    kept: int
    """The epoch that the rule picked, counted from 1."""
    seconds: float
    """That the training thread worked, without waiting for its turn or scoring the test split."""
    test: RetrievalScores | None = None
    """None while training goes on."""

    @property
    def dev_mrr(self) -> float:
        return self.history[self.kept - 1].dev_mrr


def hinge(questions: Tensor, snippets: Tensor, margin: float) -> tuple[Tensor, float]:
    """What to minimise, and the mean hinge. A question's wrong snippets are the batch's others.

    Most wrong snippets are soon beyond the margin, so a question's hinges are averaged over those
    that are not. Easy questions then go on teaching as much as hard ones.
    """
    cosines = questions @ snippets.T
    hinges = (cosines + (margin - cosines.diagonal()[:, None])).fill_diagonal_(0).relu()
    sums, live = hinges.sum(1), hinges.detach().sign().sum(1)
    return (sums / (1 + live)).sum(), sums.mean().item() / (len(sums) - 1)


def _batches(split: Split, random: np.random.Generator) -> Iterator[tuple[Texts, Texts]]:
    """Every question once, with one of its snippets, so no wrong snippet is a right one."""
    counts = np.bincount(split.answers)
    places = np.cumsum(counts) - counts + random.integers(counts)
    order = random.permutation(np.argsort(split.answers, kind="stable")[places])
    for rows in np.array_split(order, _steps(split)):
        yield split.questions[split.answers[rows]], split.snippets[rows]


def _steps(split: Split) -> int:
    """Batches of about 512 questions, or down to 32 in a small corpus."""
    count = len(split.questions)
    return max(count // 512, min(count // 32, 16), 1)


def _contest(model: Model, split: Split, pool: Texts, report: Report) -> Contest:
    questions = model.eval().encode("question", split.questions)

    def match(snippets: Texts) -> np.ndarray:
        return (questions @ model.encode("code", snippets).T).numpy()

    return contest(match, split, pool, report)


def best_epoch(history: list[Epoch], rule: str) -> int:
    """The epoch that one of `settings.RULES` picks, counted from 1."""
    merits: dict[str, list[float]] = {
        "mrr": [epoch.dev_mrr for epoch in history],
        "loss": [-epoch.dev_loss for epoch in history],
        "last": list(range(len(history))),
    }
    return 1 + int(np.argmax(merits[rule]))


def train(corpus: Corpus, settings: Settings, report: Report = silent) -> tuple[Model, Result]:
    """Train one model on the CPU. Each epoch's `Result` so far goes to `report`."""
    data = prepare(corpus)
    report(0)
    started, random = time.thread_time(), np.random.default_rng(settings.seed)
    model = Model(settings, starting_vectors(data, settings.dimensions, settings.seed), random)
    named = model.named_parameters()
    optimiser = RowAdagrad({w: _RATES[name.split(".")[-1]] for name, w in named if w.requires_grad})
    snippets = data.train.snippets
    dev_pool = snippets[np.random.default_rng(0).permutation(len(snippets))[:_DEV_POOL]]
    history: list[Epoch] = []
    for epoch in range(settings.epochs):
        losses: list[float] = []
        model.train()
        for asked, code in _batches(data.train, random):
            done = (epoch + len(losses) / _steps(data.train)) / settings.epochs
            report(_TRAINING_SHARE * done, text=f"epoch {epoch + 1} of {settings.epochs}")
            vectors = model("question", asked, random), model("code", code, random)
            objective, loss = hinge(*vectors, settings.hinge_margin)
            objective.backward()
            optimiser.step(1 - done)
            losses.append(loss)
        dev = _contest(model, data.dev, dev_pool, silent)
        dev_loss = dev.hinge(settings.hinge_margin)
        history.append(Epoch(float(np.mean(losses)), dev_loss, dev.scores().mrr.mean))
        if (kept := best_epoch(history, settings.keep)) == len(history):
            weights = copy.deepcopy(model.state_dict())
        result = Result(settings, tuple(history), kept, time.thread_time() - started)
        report(_TRAINING_SHARE * len(history) / settings.epochs, result)
    model.load_state_dict(weights)
    test = _contest(model, data.test, snippets, within(report, _TRAINING_SHARE, 1, "scoring"))
    return model, replace(result, test=test.scores())
