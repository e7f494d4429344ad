"""BM25, the keyword search that a learned model has to beat."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from bpca.cache import cached
from bpca.labs.code_search.corpus import Corpus
from bpca.labs.code_search.data import prepare
from bpca.labs.code_search.scoring import RetrievalScores, contest
from bpca.labs.code_search.tokens import Texts, Vocabulary, tokenise

_K1, _B = 1.2, 0.75


def rarity(counts: sparse.csr_array) -> np.ndarray:
    """Each word's inverse document frequency."""
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log1p((counts.shape[0] - holders + 0.5) / (holders + 0.5)).astype(np.float32)


class BM25:
    """Word statistics come from the snippets that it is built on."""

    def __init__(self, snippets: Texts, words: int) -> None:
        self._rarity = rarity(snippets.counts(words))
        self._usual_length = np.diff(snippets.bounds).mean()

    def match(self, questions: Texts, snippets: Texts) -> np.ndarray:
        """(questions, snippets) scores."""
        found = snippets.counts(len(self._rarity)).tocoo()
        lengths = np.diff(snippets.bounds)[found.row] / self._usual_length
        damped = found.data * (_K1 + 1) / (found.data + _K1 * (1 - _B + _B * lengths))
        found.data = (self._rarity[found.col] * damped).astype(np.float32)
        return (questions.counts(len(self._rarity)) @ found.T).toarray()


@cached
def baseline(corpus: Corpus) -> RetrievalScores:
    """BM25's scores on the test split.

    It indexes every word of the snippets that it ranks, and so is not bound by what a model's
    vocabulary holds.
    """
    asked = dict.fromkeys(pair.question for pair in corpus.test)
    code = [tokenise(pair.code) for pair in (*corpus.train, *corpus.test)]
    vocabulary = Vocabulary(code, most=None)
    questions, snippets = vocabulary.number(map(tokenise, asked)), vocabulary.number(code)
    pool, right = snippets[: len(corpus.train)], snippets[len(corpus.train) :]
    test = replace(prepare(corpus).test, questions=questions, snippets=right)
    return contest(partial(BM25(snippets, len(vocabulary)).match, questions), test, pool).scores()
