"""Curves that are shown together: their points with intervals, and their paired differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bpca.analysis.paired import summarise
from bpca.analysis.robustness import Curves, by_seed, can_pair, gap, widest
from bpca.data.changes import CHANGES, UNCHANGED, Condition, condition, conditions
from bpca.display import Displayed

Groups = Mapping[str, Sequence[Curves]]
"""Each curve's name, with one network's scores or with one operator's, a seed each."""

MARKS = "▲ and ▼: clearly above or below {baseline}, by paired 95% intervals."
MARK = {"higher": " ▲", "lower": " ▼"}


class Point(NamedTuple):
    """A row of `robustness.csv`: a score from 0 to 1, with its 95% interval."""

    network: str
    change: str
    amount: float
    score: float
    low: float
    high: float


def _point(name: str, runs: Sequence[Curves], change: str, amount: float) -> Point:
    found = summarise(name, runs[0].measure, by_seed(runs, [condition(change, amount)]))
    low, high = widest(found)
    return Point(name, change, amount, found.difference, max(low, 0), min(high, 1))


def points(groups: Groups, only: str | None = None) -> list[Point]:
    """Every change's points, or one change's."""
    return [
        _point(name, runs, change, amount)
        for name, runs in groups.items()
        for change in runs[0].changes
        if only in (None, change)
        for amount in CHANGES[change].steps
    ]


@dataclass(frozen=True, repr=False)
class CurveSet(Displayed):
    """Curves as one figure."""

    groups: Groups

    def __repr__(self) -> str:
        return f"<CurveSet: {', '.join(self.groups)}. {describe(self.groups)}>"

    def points(self) -> list[Point]:
        return points(self.groups)


def poolings(groups: Groups) -> dict[str, str]:
    return {name: runs[0].pooling for name, runs in groups.items()}


def measure(groups: Groups) -> str:
    return " or ".join(dict.fromkeys(runs[0].measure for runs in groups.values()))


def describe(groups: Groups) -> str:
    """What was scored, and what the intervals cover."""
    firsts = [runs[0] for runs in groups.values()]
    sets = dict.fromkeys(f"{len(r.pictures):,} pictures of {r.data} ({r.split})" for r in firsts)
    text = f"The {measure(groups)} on {' or '.join(sets)}"
    if (seeds := min(map(len, groups.values()))) > 1:
        return f"{text}, as the mean of {seeds} seeds, with 95% intervals over pictures and seeds."
    return f"{text}, with 95% intervals over pictures. One training each: another would differ."


def table(groups: Groups, at: Sequence[Condition] = ()) -> list[dict[str, str]]:
    """Conditions down, by default all; curves across, marked where they differ from the first."""
    baseline = next(iter(groups.values()))

    def cell(runs: Sequence[Curves], at: Condition) -> str:
        verdict = gap(runs, baseline, [at]).verdict if can_pair([*runs, *baseline]) else ""
        return f"{by_seed(runs, [at])[0].mean():.3f}{MARK.get(verdict, '')}"

    return [
        {"Change": "unchanged" if each == UNCHANGED else f"{each.change} {each.amount:g}"}
        | {name: cell(runs, each) for name, runs in groups.items()}
        for each in at or conditions(baseline[0].changes)
    ]
