"""A corpus as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bpca.cache import cached
from bpca.labs.code_search.corpus import Corpus, Pair
from bpca.labs.code_search.tokens import Texts, Vocabulary, tokenise


@dataclass(frozen=True, eq=False)
class Split:
    """Each different question once, and every snippet."""

    questions: Texts
    snippets: Texts
    answers: np.ndarray
    """The question that each snippet answers."""
    unseen: np.ndarray
    """Whether each question is absent from the training split."""


@dataclass(frozen=True, eq=False)
class Data:
    """The vocabulary comes from the training split alone."""

    key: str
    vocabulary: Vocabulary
    train: Split
    dev: Split
    test: Split


@cached
def prepare(corpus: Corpus) -> Data:
    """Tokenise and number a corpus."""
    train, dev, test = map(_tokenised, (corpus.train, corpus.dev, corpus.test))
    vocabulary, seen = Vocabulary([*train[0], *train[1]]), set(train[0])

    def split(questions: list[_Words], snippets: list[_Words], answers: list[int]) -> Split:
        unseen = np.array([question not in seen for question in questions])
        numbered = vocabulary.number(questions), vocabulary.number(snippets)
        return Split(*numbered, np.array(answers), unseen)

    return Data(corpus.key, vocabulary, split(*train), split(*dev), split(*test))


_Words = Sequence[str]


def _tokenised(pairs: list[Pair]) -> tuple[list[_Words], list[_Words], list[int]]:
    places: dict[str, int] = {}
    answers = [places.setdefault(pair.question, len(places)) for pair in pairs]
    return [tuple(tokenise(q)) for q in places], [tokenise(pair.code) for pair in pairs], answers
