"""A user's table as two-class data: which column is the class, and what the others become."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bpca.errors import BpcaError
from bpca.labs.evolution import cells
from bpca.labs.evolution.cells import quoted
from bpca.labs.evolution.dataset import Dataset

MOST_ROWS, MOST_COLUMNS, MOST_INPUTS = 5000, 100, 200
FEWEST_OF_A_CLASS, MOST_CLASSES = 5, 12

_YES = ("1", "true", "yes", "positive", "+")
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|code number)$|^(row[\W_]?)?index$)|[a-z]I[Dd]$")


@dataclass(frozen=True, eq=False)
class Column:
    """How one column was read."""

    name: str
    kind: str
    """For people: numbers, words, or why it is left out."""
    values: pd.Series | None = None
    """Numbers or words by line, without the empty cells. None for a column that is no input."""
    problem: str = ""

    @property
    def is_numbers(self) -> bool:
        return self.values is not None and self.values.dtype == float

    @property
    def words(self) -> list[str]:
        return [] if self.values is None or self.is_numbers else sorted(self.values.unique())

    @property
    def width(self) -> int:
        """Numbers give one input, and words one for each word."""
        return 1 if self.is_numbers else len(self.words)

    def inputs(self) -> list[pd.Series]:
        if self.is_numbers:
            return [self.values]
        return [pd.Series(self.values == word, name=f"{self.name}: {word}") for word in self.words]


@dataclass(frozen=True, eq=False)
class Parsed:
    """A table as the lab reads it. It can be shown even if it cannot be learned from."""

    name: str
    labels: pd.Series
    """The class of each row that has one, by line. Its name is the column's."""
    positive: str
    columns: list[Column]
    """All but the one to predict."""
    unlabelled: list[str]
    """What each of the other rows has in place of a class."""

    @cached_property
    def dataset(self) -> Dataset:
        """One class is positive, and all others are negative."""
        for column in self.columns:
            if column.problem:
                raise BpcaError(column.problem)
        if not 1 <= (width := sum(column.width for column in self.columns)) <= MOST_INPUTS:
            raise BpcaError(
                f"The other columns give {width:,} inputs, and the lab takes from 1 to "
                f"{MOST_INPUTS}. A column of numbers gives one, and one of words gives one a word."
            )
        inputs = [values for column in self.columns for values in column.inputs()]
        features = pd.concat(inputs, axis=1).reindex(self.labels.index).astype(float)
        positives = (self.labels == self.positive).to_numpy(bool)
        return Dataset(self.name, features.to_numpy(), positives, tuple(features), self._about())

    def _about(self) -> str:
        notes = [f"Positive means that {quoted(str(self.labels.name))} is {quoted(self.positive)}."]
        if unused := [quoted(column.name) for column in self.columns if column.values is None]:
            notes.append(f"Columns left out: {', '.join(unused)}.")
        if empty := sum(map(self.empty_cells, self.columns)):
            notes.append(f"Empty values ({empty:,} in all) take the training rows' mean.")
        if self.unlabelled:
            marks = ", ".join(
                quoted(mark) if mark else "empty" for mark in sorted(set(self.unlabelled))
            )
            notes.append(f"Rows left out for having no class ({marks}): {len(self.unlabelled):,}.")
        return " ".join(notes)

    def empty_cells(self, column: Column) -> int:
        return 0 if column.values is None else len(self.labels) - len(column.values)


def check_size(table: pd.DataFrame) -> None:
    """Refuse a table that would take too long to learn from."""
    for count, most, what in zip(
        table.shape, (MOST_ROWS, MOST_COLUMNS), ("rows", "columns"), strict=True
    ):
        if count > most:
            raise BpcaError(f"The table has {count:,} {what}, and this lab takes {most:,} at most.")


def classes(table: pd.DataFrame, column: str) -> list[str]:
    """A column's classes, the likeliest to be the positive one first. None if it has too many."""
    counts = cells.words(table[column]).value_counts().sort_index()
    usual = counts[counts >= FEWEST_OF_A_CLASS]
    if not 2 <= len(usual) <= MOST_CLASSES or usual.sum() < 0.9 * counts.sum():
        return []
    return sorted(usual.index, key=lambda name: (name not in _YES, usual[name]))


def targets(table: pd.DataFrame) -> list[str]:
    """The columns that could be predicted, the likeliest first.

    That is the last column if it holds words, or else the last that holds two classes.
    """
    found = {name: kinds for name in table.columns[::-1] if (kinds := classes(table, name))}
    if not found:
        raise BpcaError(
            f"No column can be predicted. One must hold from 2 to {MOST_CLASSES} classes, with at "
            f"least {FEWEST_OF_A_CLASS} rows of each."
        )

    def doubt(name: str) -> tuple[bool, bool]:
        is_words = not cells.is_number(found[name][0])
        return not (is_words and name == table.columns[-1]), len(found[name]) > 2

    return sorted(found, key=doubt)


def _holds_numbers(numerals: pd.Series) -> bool:
    return numerals.nunique() > 1 and numerals.map(cells.is_number).mean() > 0.5


def needless(table: pd.DataFrame, target: str) -> dict[str, str]:
    """The columns that are left out unless the user asks for them, and why."""
    others = table.loc[cells.words(table[target]).index].drop(columns=target)
    return {name: cause for name in others if (cause := _why_needless(others[name]))}


def _why_needless(column: pd.Series) -> str:
    numerals, kinds = cells.numerals(column), cells.words(column).nunique()
    if kinds < 2:
        return "constant"
    if _IDENTIFIER.search(str(column.name)):
        return "identifier"
    if not _holds_numbers(numerals):
        return "free text" if kinds > MOST_CLASSES else ""
    steps = pd.to_numeric(numerals, errors="coerce").diff().iloc[1:]
    return "row numbers" if numerals.is_unique and (steps == 1).mean() > 0.9 else ""


def _columns(table: pd.DataFrame, left_out: dict[str, str], decimal: str | None) -> list[Column]:
    numerals = {name: cells.numerals(table[name]) for name in table if name not in left_out}
    numerals = {name: found for name, found in numerals.items() if _holds_numbers(found)}
    usual = cells.needed_mark(pd.concat(numerals.values())) if numerals else None

    def read(name: str) -> Column:
        if name in left_out:
            return Column(name, f"Left out: {left_out[name]}")
        if (found := numerals.get(name)) is None:
            return Column(name, "Words", cells.words(table[name]))
        try:
            mark = decimal or cells.needed_mark(found) or usual
            mark = mark or cells.unsettled_mark(table[name], found)
            return Column(name, "Numbers", cells.numbers(table[name], found, mark).rename(name))
        except BpcaError as error:
            return Column(name, "Not understood", problem=str(error))

    return [read(name) for name in table]


def _labels(table: pd.DataFrame, target: str, positive: str | None) -> tuple[pd.Series, str]:
    labels, kinds = cells.words(table[target]), classes(table, target)
    if not kinds:
        raise BpcaError(
            f"The column {quoted(target)} must hold from 2 to {MOST_CLASSES} classes, with at "
            f"least {FEWEST_OF_A_CLASS} rows of each."
        )
    if len(rare := labels[~labels.isin(kinds)]):
        raise BpcaError(
            f"Line {rare.index[0]} has {quoted(rare.iloc[0])} in the column {quoted(target)}, a "
            f"class of fewer than {FEWEST_OF_A_CLASS} rows. Mend or delete that row."
        )
    if (chosen := kinds[0] if positive is None else cells.tidy(positive)) not in kinds:
        known = ", ".join(map(quoted, kinds))
        raise BpcaError(f"{quoted(target)} has no class {quoted(chosen)}. It has {known}.")
    return labels, chosen


def parse(
    table: pd.DataFrame,
    name: str,
    target: str | None = None,
    positive: str | None = None,
    ignore: Collection[str] = (),
    use: Collection[str] = (),
    decimal: str | None = None,
) -> Parsed:
    """Read `read_table`'s strings. `use` brings back columns, and `decimal` is "." or ","."""
    check_size(table)
    target = targets(table)[0] if target is None else target
    for column in (target, *ignore, *use):
        if column not in table:
            known = ", ".join(map(quoted, table.columns))
            raise BpcaError(f"{name} has no column {quoted(column)}. It has {known}.")
    if barred := [column for column in use if column in (target, *ignore)]:
        raise BpcaError(f"{quoted(barred[0])} is predicted or left out, so it cannot be an input.")
    if decimal not in (None, ".", ","):
        raise BpcaError(f"The decimal mark is “.” or “,”, not {quoted(str(decimal))}.")
    labels, chosen = _labels(table, target, positive)
    others = table.loc[labels.index].drop(columns=target)
    causes = dict.fromkeys(ignore, "your choice") | needless(table, target)
    columns = _columns(others, {key: causes[key] for key in causes.keys() - use}, decimal)
    return Parsed(name, labels, chosen, columns, list(table[target].drop(labels.index)))
