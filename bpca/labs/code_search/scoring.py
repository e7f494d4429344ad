"""Mean reciprocal rank (MRR) under CoNCRA's protocol, with ties broken at random.

A question's right snippets compete with 49 training snippets, drawn afresh 20 times.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bpca.analysis.paired import t_interval
from bpca.cache import cached
from bpca.labs.code_search.corpus import DISTRACTORS
from bpca.labs.code_search.data import Split
from bpca.labs.code_search.tokens import Texts
from bpca.progress import Report, silent

REPEATS = 20
CHUNK = 1024

Matcher = Callable[[Texts], np.ndarray]
"""Scores snippets (columns) against a split's questions (rows). Higher is better."""


class Estimate(NamedTuple):
    """A mean over questions, and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Estimate":
        low, high = t_interval(values)
        return cls(float(values.mean()), max(low, 0), min(high, 1))


@dataclass(frozen=True)
class RetrievalScores:
    mrr: Estimate
    """As published: a question scores by the best placed of its right snippets."""
    one_answer: Estimate
    """Each right snippet stands alone, and a question scores their mean."""
    unseen: Estimate | None
    """`mrr` without the questions that are also in the training split."""


@cached
def draw_distractors(questions: int, pool: int) -> np.ndarray:
    """(questions, 20, 49) places among `pool` snippets. Every model meets the same ones."""
    random = np.random.default_rng(0)
    draws = [random.choice(pool, DISTRACTORS, replace=False) for _ in range(questions * REPEATS)]
    return np.reshape(draws, (questions, REPEATS, DISTRACTORS)).astype(np.int32)


@dataclass(frozen=True)
class Contest:
    """How a split's right snippets and their distractors scored."""

    split: Split
    right: np.ndarray
    """(snippets,)."""
    wrong: np.ndarray
    """(questions, repeats, distractors)."""

    def hinge(self, margin: float) -> float:
        """The mean hinge loss of a right snippet against a distractor."""
        gaps = self.right[:, None, None] - self.wrong[self.split.answers]
        return float(np.maximum(margin - gaps, 0).mean())

    def ranks(self) -> np.ndarray:
        """(snippets, repeats): each right snippet's rank among its question's distractors."""
        rivals, own = self.wrong[self.split.answers], self.right[:, None, None]
        ahead = ~(rivals <= own)  # NaN ranks last.
        if (tied := rivals == own).any():
            random = np.random.default_rng(0)
            lots = random.random(self.wrong.shape, np.float32)[self.split.answers]
            ahead |= tied & (lots > random.random((*rivals.shape[:2], 1)))
        return 1 + ahead.sum(-1)

    def scores(self) -> RetrievalScores:
        answers, unseen, reciprocal = self.split.answers, self.split.unseen, 1 / self.ranks()
        best = np.zeros((len(unseen), reciprocal.shape[1]))
        np.maximum.at(best, answers, reciprocal)
        alone = np.bincount(answers, reciprocal.mean(1)) / np.bincount(answers)
        fresh = Estimate.of(best[unseen].mean(1)) if unseen.sum() > 1 else None
        return RetrievalScores(Estimate.of(best.mean(1)), Estimate.of(alone), fresh)


def contest(match: Matcher, split: Split, pool: Texts, report: Report = silent) -> Contest:
    """Score a split's right snippets, and distractors from `pool`."""
    draws = draw_distractors(len(split.questions), len(pool))
    wrong, chunks = np.empty(draws.size, np.float32), (draws // CHUNK).astype(np.uint8).ravel()
    for chunk, start in enumerate(range(0, len(pool), CHUNK)):
        report(start / len(pool))
        places = np.flatnonzero(chunks == chunk)
        rows, columns = places // draws[0].size, draws.ravel()[places] - start
        wrong[places] = match(pool[start : start + CHUNK])[rows, columns]
    right = match(split.snippets)[split.answers, np.arange(len(split.answers))]
    return Contest(split, right, wrong.reshape(draws.shape))
