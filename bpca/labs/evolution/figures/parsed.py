"""A user's table, as the lab read it."""

import pandas as pd

from bpca.labs.evolution.cells import printable, quoted
from bpca.labs.evolution.table import Column, Parsed

_WORDS_SHOWN = 6


def column_rows(parsed: Parsed) -> list[dict[str, str]]:
    """What became of each column."""

    def row(column: Column, values: str, empty: int) -> dict[str, str]:
        return {
            "Column": printable(column.name),
            "Read as": column.kind,
            "Values": values,
            "Empty": f"{empty:,}" if column.width else "",
        }

    rows = [row(column, _values(column), parsed.empty_cells(column)) for column in parsed.columns]
    target = Column(str(parsed.labels.name), "The class to predict", parsed.labels)
    values = f"{_values(target)}; positive: {quoted(parsed.positive)}"
    return [*rows, row(target, values, len(parsed.unlabelled))]


def _values(column: Column) -> str:
    if column.values is None:
        return ""
    if column.is_numbers:
        return f"{_text(column.values.min())} to {_text(column.values.max())}"
    shown = ", ".join(quoted(word) for word in column.words[:_WORDS_SHOWN])
    return f"{shown}, …" if column.width > _WORDS_SHOWN else shown


def value_table(parsed: Parsed) -> pd.DataFrame:
    """The inputs' values and the class, by each row's line in the file."""
    used = [column.values for column in parsed.columns if column.values is not None]
    return pd.concat([*used, parsed.labels], axis=1).reindex(parsed.labels.index)


def value_rows(parsed: Parsed) -> list[dict[str, float | str | None]]:
    """`value_table` with None for an empty cell, and each row's line first."""
    table = value_table(parsed).rename_axis("Line in the file").reset_index(allow_duplicates=True)
    return table.astype(object).where(table.notna(), None).to_dict("records")


def printed_rows(rows: list[dict[str, float | str | None]]) -> list[dict[str, str]]:
    """`value_rows` as text."""
    return [{printable(name): _text(value) for name, value in row.items()} for row in rows]


def _text(value: float | str | None) -> str:
    return "" if value is None else printable(value) if isinstance(value, str) else f"{value:.10g}"
