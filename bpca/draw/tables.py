"""Numbers as files."""

import csv
import io
from collections.abc import Iterable, Mapping

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def csv_bytes(rows: Iterable[Mapping[str, object]]) -> bytes:
    """Rows as CSV that spreadsheets read as UTF-8. Text never becomes a formula."""
    rows = list(rows)
    header = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, header))
    writer.writerows([_cell(row.get(name)) for name in header] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def npz_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Named arrays, for `numpy.load`."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
