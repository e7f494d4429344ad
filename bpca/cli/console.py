"""What the commands print. Results go to stdout; progress and complaints go to stderr."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table

from bpca.progress import Report

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def complain(error: Exception) -> None:
    """Print an error's cause, as plain text."""
    cause = str(error)
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    err.print(f"Error: {cause}", style="red")


@contextmanager
def reporting(label: str) -> Iterator[Report]:
    """Show a bar for as long as the block runs. It leaves nothing behind, and stays out of logs."""
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(label, total=1)

        def report(fraction: float, partial: Any = None, text: str = "") -> None:
            bar.update(task, completed=fraction, description=text or label)

        yield report


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print rows of text, with every column but the first aligned right."""
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    if not out.is_terminal:  # A file or a pipe has no width to wrap at.
        out.width = 1000
    out.print(table)


def print_records(rows: Sequence[Mapping[str, Any]], shown: Callable[[Any], str] = str) -> None:
    """Print rows that share their keys, with those as the header."""
    print_table(list(rows[0]), ([shown(value) for value in row.values()] for row in rows))
