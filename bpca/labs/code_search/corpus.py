"""Questions with the snippets that answer them, read from tables and split three ways."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bpca.errors import BpcaError

FEWEST_QUESTIONS = 80
MOST_PAIRS = 100_000
MOST_HELD_OUT = 2_000
"""Pairs in the dev split, and in the test split."""
LONGEST_TEXT = 5_000
"""The characters kept of each question and snippet."""
DISTRACTORS = 49

QUESTION_COLUMNS = ("question", "query", "docstring", "description", "intent", "title")
CODE_COLUMNS = ("code", "snippet", "snippets", "answer")
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SPLIT_NAMES = (("train", "training"), ("dev", "val", "valid", "validation"), ("eval", "test"))


class Pair(NamedTuple):
    question: str
    code: str
    origin: str
    """Where the pair comes from, for people."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """Pairs to train on, to choose by (dev) and to report (test). `key` digests all of them."""

    name: str
    train: list[Pair]
    dev: list[Pair]
    test: list[Pair]
    key: str
    skipped: int = 0
    """Rows that lacked a question or code."""

    @property
    def summary(self) -> str:
        left_out = f" Rows without a question or code, left out: {self.skipped:,}."
        skipped = left_out if self.skipped else ""
        return (
            f"{self.name}: {len(self.train):,} training, {len(self.dev):,} dev and "
            f"{len(self.test):,} test pairs.{skipped}"
        )

    @classmethod
    def of(cls, name: str, splits: Sequence[list[Pair]], skipped: int = 0) -> "Corpus":
        """A corpus from its three splits, if they are within the limits."""
        train, dev, test = splits
        held_out_fits = all(len(_questions(s)) > 1 and len(s) <= MOST_HELD_OUT for s in (dev, test))
        if not (DISTRACTORS < len(train) <= MOST_PAIRS and held_out_fits):
            raise BpcaError(
                f"{name} has {len(train):,} training, {len(dev):,} dev and {len(test):,} test "
                f"pairs. The lab takes {DISTRACTORS + 1} to {MOST_PAIRS:,} to train on, and from "
                f"2 questions to {MOST_HELD_OUT:,} pairs each for dev and test."
            )
        key = hashlib.sha256(json.dumps(splits).encode()).hexdigest()
        return cls(name, train, dev, test, key, skipped)

    @classmethod
    def split(cls, name: str, pairs: Sequence[Pair], skipped: int = 0) -> "Corpus":
        """Hold out a tenth of the questions for dev and a tenth for test, whatever their order."""
        groups: dict[str, list[Pair]] = {}
        for pair in pairs:
            groups.setdefault(_wording(pair.question), []).append(pair)
        if len(groups) < FEWEST_QUESTIONS:
            raise BpcaError(
                f"{name} has {len(groups)} different questions with code. Training and scoring "
                f"need at least {FEWEST_QUESTIONS}."
            )
        splits: list[list[Pair]] = [[], [], []]
        train, dev, test = splits
        for place, wording in enumerate(sorted(groups, key=_digest)):
            held = {0: dev, 1: test}.get(place % 10, train)
            fits = len(held) + len(groups[wording]) <= MOST_HELD_OUT
            (held if fits else train).extend(groups[wording])
        return cls.of(name, splits, skipped)


def _wording(question: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", question.lower()))


def _questions(pairs: Iterable[Pair]) -> set[str]:
    return {pair.question for pair in pairs}


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def read_corpus(source: str | Path | bytes, name: str = "") -> Corpus:
    """One table, which is split here, or a folder with a train, a dev and an eval or test table."""
    name = name or ("The file" if isinstance(source, bytes) else Path(source).resolve().name)
    if isinstance(source, bytes) or not Path(source).is_dir():
        return Corpus.split(name, *_read_pairs(source, name))
    files = [_split_file(Path(source), names) for names in _SPLIT_NAMES]
    splits, skipped = zip(*(_read_pairs(file, file.name) for file in files), strict=True)
    return Corpus.of(name, splits, sum(skipped))


def _split_file(folder: Path, names: Sequence[str]) -> Path:
    pattern = re.compile(rf"(?!\.)(.*[\W_])?({'|'.join(names)})\.(csv|tsv|jsonl)(\.gz)?", re.I)
    found = [path for path in folder.iterdir() if pattern.fullmatch(path.name)]
    if len(found) != 1:
        raise BpcaError(
            f"{folder} has {len(found)} tables named like {names[0]}.csv or x_{names[0]}.jsonl.gz. "
            "A folder needs one each for train, dev, and eval or test; or give a single file."
        )
    return found[0]


def _read_pairs(source: str | Path | bytes, name: str) -> tuple[list[Pair], int]:
    from bpca.data.tables import read_table  # The standard library's pairs need no pandas.

    table = read_table(source, name)
    question, code = (
        _column(list(table), names, name) for names in (QUESTION_COLUMNS, CODE_COLUMNS)
    )
    is_list = code.lower() == "snippets"
    pairs, skipped = [], 0
    for line, asked, cell in zip(table.index, table[question], table[code], strict=True):
        snippets = [s for s in (_listed(cell) if is_list else [cell]) if asked and s.strip()]
        pairs += [
            Pair(clean(asked), clean(snippet), f"{name}, line {line}") for snippet in snippets
        ]
        skipped += not snippets
        if len(pairs) > MOST_PAIRS:
            raise BpcaError(f"{name} has more than {MOST_PAIRS:,} pairs. Use part of it.")
    return pairs, skipped


def _column(columns: list[str], names: Sequence[str], file: str) -> str:
    known = {column.lower(): column for column in columns}
    for name in names:
        if name in known:
            return known[name]
    raise BpcaError(
        f"{file} has no column named {' or '.join(names[:2])}. Its columns are: "
        f"{', '.join(columns)[:200]}. Name them “question” and “code”."
    )


def _listed(cell: str) -> list[str]:
    """The strings of a JSON list. Anything else is one snippet."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list) and all(isinstance(i, str) for i in items):
            return items
    return [cell]


def clean(text: str) -> str:
    """Text of a bounded length, with one spelling of each accent and no terminal controls."""
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("", text[:LONGEST_TEXT]))
