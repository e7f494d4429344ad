"""Answering a question with a trained model, and showing which tokens carried the answer."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from bpca.errors import BpcaError
from bpca.labs.code_search.corpus import Corpus, Pair, clean
from bpca.labs.code_search.data import prepare
from bpca.labs.code_search.model import Model, Side
from bpca.labs.code_search.tokens import UNKNOWN, Vocabulary, spans, tokenise
from bpca.progress import Report, silent

_MOST_VALUES = 25_000_000


@dataclass(frozen=True)
class Reading:
    """A text, and for each token that was read: its place, and its share of the pooled vector."""

    text: str
    spans: list[tuple[int, int]]
    shares: np.ndarray
    known: np.ndarray
    """Whether each token is in the vocabulary."""

    def totals(self) -> dict[str, float]:
        """Each word's share over all its occurrences, the largest first."""
        totals: dict[str, float] = defaultdict(float)
        for word, share in zip(tokenise(self.text), self.shares.tolist(), strict=True):
            totals[word] += share
        return dict(sorted(totals.items(), key=lambda item: -item[1]))


@dataclass(frozen=True)
class Hit:
    pair: Pair
    cosine: float | None
    """None if the model knows no word of the question."""
    code: Reading
    held_out: bool
    """Whether the pair is from dev or test, and so was not trained on."""
    keywords: tuple[str, ...] = ()
    """The words that found it, if the model could not, having never met them."""


@dataclass(frozen=True, eq=False)
class Index:
    """The vectors of a corpus's snippets: test, dev, and training ones up to 100 MB in all."""

    model: Model
    vocabulary: Vocabulary
    pairs: list[Pair]
    vectors: torch.Tensor
    held_out: int

    @classmethod
    def build(cls, model: Model, corpus: Corpus, report: Report = silent) -> "Index":
        data = prepare(corpus)
        held = torch.cat([model.encode("code", split.snippets) for split in (data.test, data.dev)])
        room = max(_MOST_VALUES // held.shape[1] - len(held), 1)
        vectors = torch.cat([held, model.encode("code", data.train.snippets[:room], report)])
        pairs = [*corpus.test, *corpus.dev, *corpus.train[:room]]
        return cls(model, data.vocabulary, pairs, vectors, len(held))

    def read(self, text: str, side: Side = "question") -> Reading:
        """How the model pools one text."""
        text = clean(text)
        numbered, places = self.vocabulary.number([tokenise(text)]), spans(text)
        shares, known = self.model.shares(side, numbered), numbered.tokens != UNKNOWN
        return Reading(text, places, shares[: len(places)], known[: len(places)])

    def search(self, question: str, count: int = 3) -> list[Hit]:
        """The snippets whose vectors are nearest the question's, best first.

        After them come as many that hold a word of the question which the model never met.
        """
        words = tokenise(clean(question))
        numbered, keywords = self.vocabulary.number([words]), self._holders(words)
        cosines, best = None, []
        if (numbered.tokens != UNKNOWN).any():
            cosines = self.vectors @ self.model.encode("question", numbered)[0]
            best = cosines.topk(min(count, len(cosines))).indices.tolist()
        elif not keywords:
            raise BpcaError("No word of this question is in the pairs. Try other words.")
        others = sorted(keywords.keys() - best, key=lambda place: (-len(keywords[place]), place))

        def hit(place: int, found_by: Sequence[str] = ()) -> Hit:
            pair, cosine = self.pairs[place], None if cosines is None else float(cosines[place])
            reading = self.read(pair.code, "code")
            return Hit(pair, cosine, reading, place < self.held_out, tuple(found_by))

        return [*map(hit, best), *(hit(place, keywords[place]) for place in others[:count])]

    def _holders(self, words: Sequence[str]) -> dict[int, list[str]]:
        """The held-out pairs that hold words which training lacked, with those words."""
        holders = defaultdict(list)
        for word in dict.fromkeys(words):
            for place in self._unknown_words.get(word, ()):
                holders[place].append(word)
        return holders

    @cached_property
    def _unknown_words(self) -> dict[str, list[int]]:
        known, places = set(self.vocabulary.words), defaultdict(list)
        for place, pair in enumerate(self.pairs[: self.held_out]):
            for word in {*tokenise(pair.question), *tokenise(pair.code)} - known:
                places[word].append(place)
        return places
