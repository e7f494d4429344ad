"""How long work tells its caller how far it is."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Report(Protocol):
    """Called between batches, with a new partial result if there is one. Raise to cancel."""

    def __call__(self, fraction: float, partial: Any = None, text: str = "") -> None: ...


def silent(fraction: float, partial: Any = None, text: str = "") -> None:
    """A report that goes nowhere."""


def tracked(items: Sequence[T], report: Report) -> Iterator[T]:
    """The items, with a report after each."""
    for done, item in enumerate(items, start=1):
        yield item
        report(done / len(items))


def within(report: Report, start: float, end: float, label: str = "") -> Report:
    """A report for the stretch of `report` from `start` to `end`, without partial results."""

    def stretch(fraction: float, partial: object = None, text: str = "") -> None:
        report(start + (end - start) * fraction, text=", ".join(filter(None, [label, text])))

    return stretch
