"""Models trained on one corpus, beside BM25."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bpca.labs.code_search.bm25 import baseline
from bpca.labs.code_search.corpus import Corpus
from bpca.labs.code_search.data import prepare
from bpca.labs.code_search.model import Model
from bpca.labs.code_search.scoring import RetrievalScores
from bpca.labs.code_search.search import Index
from bpca.labs.code_search.settings import Settings
from bpca.labs.code_search.training import Result, train
from bpca.progress import Report, silent, within


@dataclass(frozen=True)
class Study:
    data: str
    """The corpus in a sentence."""
    questions: int
    """In the test split."""
    seen: int
    """The test questions that are also in the training split."""
    bm25: RetrievalScores
    results: tuple[Result, ...] = ()
    index: Index | None = None

    @classmethod
    def begin(cls, corpus: Corpus) -> "Study":
        unseen = prepare(corpus).test.unseen
        return cls(corpus.summary, len(unseen), int((~unseen).sum()), baseline(corpus))

    def plus(self, result: Result) -> "Study":
        return replace(self, results=(*self.results, result))


def _extend(
    study: Study, corpus: Corpus, settings: Settings, report: Report, start: float, end: float
) -> tuple[Model, Study]:
    """Train one more model, and report the study as it stands after each epoch."""

    def growing(fraction: float, partial: Result | None = None, text: str = "") -> None:
        report(start + (end - start) * fraction, partial and study.plus(partial), text)

    model, result = train(corpus, settings, growing)
    return model, study.plus(result)


def compare(corpus: Corpus, models: Sequence[Settings], report: Report = silent) -> Study:
    """Train each model in turn."""
    study, share = Study.begin(corpus), 1 / len(models)
    for done, settings in enumerate(models):
        _, study = _extend(study, corpus, settings, report, done * share, (done + 1) * share)
    return study


def searchable(corpus: Corpus, settings: Settings, report: Report = silent) -> Study:
    """Train one model, and index the corpus with it."""
    model, study = _extend(Study.begin(corpus), corpus, settings, report, 0, 0.9)
    return replace(study, index=Index.build(model, corpus, within(report, 0.9, 1, "indexing")))
