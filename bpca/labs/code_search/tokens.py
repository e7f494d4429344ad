"""Questions and code as rows of token numbers. Code is only ever read as text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat

import numpy as np
from scipy import sparse

LONGEST = 150
"""The tokens read of each text."""
MOST_WORDS = 50_000
UNKNOWN = 0
"""The number of every word outside the vocabulary, and of the place after a text's end."""

# Words, with camelCase and snake_case taken apart. StaQC writes some rare words as <123>.
_TOKEN = re.compile(r"[A-Z]?[^\W\dA-Z_]+\d*|[A-Z]+(?![a-z])\d*|<\d+>|\d+")


def tokenise(text: str) -> list[str]:
    """A text's first words, in lower case."""
    return " ".join(_TOKEN.findall(text)[:LONGEST]).lower().split()


def spans(text: str) -> list[tuple[int, int]]:
    """Where each of `tokenise`'s words starts and ends."""
    return [match.span() for match in islice(_TOKEN.finditer(text), LONGEST)]


@dataclass(frozen=True)
class Texts:
    """Texts laid end to end, with no padding. None is empty."""

    tokens: np.ndarray
    bounds: np.ndarray
    """Text `i` is `tokens[bounds[i]:bounds[i + 1]]`."""

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, rows: np.ndarray | slice) -> "Texts":
        starts, ends = self.bounds[:-1][rows], self.bounds[1:][rows]
        bounds = np.append(0, np.cumsum(ends - starts))
        places = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], ends - starts)
        return Texts(self.tokens[places], bounds)

    @property
    def owners(self) -> np.ndarray:
        """The text that each token is in."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    def counts(self, words: int) -> sparse.csr_array:
        """How often each text (a row) holds each known word (a column)."""
        known = self.tokens != UNKNOWN
        places = self.owners[known], self.tokens[known]
        return sparse.csr_array((np.ones(known.sum(), np.float32), places), (len(self), words))


class Vocabulary:
    """The commonest words of some tokenised texts, numbered from 1. `most=None` keeps all."""

    def __init__(self, texts: Iterable[Sequence[str]], most: int | None = MOST_WORDS) -> None:
        common = Counter(chain.from_iterable(texts)).most_common(most)
        self.words = ["", *(word for word, _ in common)]
        self._numbers = {word: number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def number(self, texts: Iterable[Sequence[str]]) -> Texts:
        """Tokenised texts as numbers. One with no words becomes one unknown word."""
        filled = [text or [""] for text in texts]
        numbers = map(self._numbers.get, chain.from_iterable(filled), repeat(UNKNOWN))
        return Texts(np.fromiter(numbers, np.int32), np.cumsum([0, *map(len, filled)]))
