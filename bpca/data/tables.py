"""Tables as people save them: CSV with any usual separator, or JSON Lines, gzipped or not."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import pandas as pd

from bpca.errors import BpcaError
from bpca.memory import room

MAX_BYTES = 64 << 20
"""Of text, once unzipped."""
MAX_ROWS = 200_000
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000

_BYTES_A_CELL = 110
_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE)
_JSON = re.compile(r'(?:(?:#|//|```).*\n){0,9}\s*+(?:\[\s*+)?{\s*+"')


def read_table(source: str | Path | bytes, name: str = "") -> pd.DataFrame:
    """A table of strings, with "" for an empty cell. Its index is each row's line in the file.

    Titles above the header, empty rows and columns, and repeats of the header are left out. A list
    or an object in JSON Lines stays JSON text. `name` is what errors call the file.
    """
    name = name or ("The file" if isinstance(source, bytes) else Path(source).name)
    try:
        text = _text(source)
        with room(4 * len(text) + _BYTES_A_CELL * min(len(text) // 2, MAX_CELLS)):
            table = _json_lines(text) if _JSON.match(text) else _csv(text)
        if table.empty:
            raise BpcaError("it has no rows of data. It needs column names, with rows below them.")
    except BpcaError as error:
        raise BpcaError(f"{name} cannot be read as a table: {error}") from None
    return table.fillna("").rename_axis("line")


def _text(source: str | Path | bytes) -> str:
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            data = _bounded(file)
        if data.startswith(b"\x1f\x8b"):
            data = _bounded(gzip.GzipFile(fileobj=io.BytesIO(data)))
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise BpcaError("it is a workbook or a ZIP archive. Save the sheet as “CSV UTF-8”.")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BpcaError("it is not UTF-8 text. Save it as “CSV UTF-8”.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BpcaError("its gzip data is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise BpcaError(f"{error.strerror}.") from None


def _bounded(file: IO[bytes] | gzip.GzipFile) -> bytes:
    if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise BpcaError(f"it holds more than {MAX_BYTES >> 20} MB. Use part of it.")
    return data


def _check_size(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > most:
            raise BpcaError(f"it has more than {most:,} {what}. Use part of it.")


def _json_lines(text: str) -> pd.DataFrame:
    names: set[str] = set()
    rows = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.isspace():
            continue
        try:
            rows[number] = {name: _as_text(value) for name, value in json.loads(line).items()}
        except (ValueError, RecursionError, AttributeError):
            raise BpcaError(f"line {number} is not one whole JSON Lines object.") from None
        names.update(rows[number])
        _check_size(len(rows), len(names))
    return pd.DataFrame(list(rows.values()), list(rows))


def _as_text(value: object) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text.strip().encode(errors="replace").decode()  # JSON can spell half a character.


def _records(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for raw in reader:
            if any(cells := [cell.strip() for cell in raw]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise BpcaError(
                f"the row at line {line} has a quote that is not closed, or a cell of more than "
                f"{csv.field_size_limit():,} characters. Mend that row."
            ) from None


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(place for place, cell in enumerate(cells, 1) if cell)]


def _usual_width(rows: list[list[str]]) -> tuple[float, int]:
    """The commonest number of cells above one, after the share of rows that have it."""
    widths = Counter(map(len, rows))
    return max(((n / len(rows), width) for width, n in widths.items() if width > 1), default=(0, 1))


def _layout(text: str) -> tuple[str, int]:
    """The separator that cuts the most rows into equally many cells, and how many they fill."""
    samples = {
        separator: [cells for _, cells in islice(_records(text, separator, False), _SAMPLE_ROWS)]
        for separator in _SEPARATORS
    }
    best = max(samples, key=lambda separator: _usual_width(samples[separator])[0])
    return best, _usual_width(list(map(_trimmed, samples[best])))[1]


def _csv(text: str) -> pd.DataFrame:
    separator, usual = _layout(text[: 1 << 20])
    header: list[str] = []
    rows = {}
    for line, padded in _records(text, separator, strict=True):
        cells = _trimmed(padded)
        if not header:
            is_title = len(cells) < usual or sum(map(bool, cells)) < min(usual, 2)
            header = [] if is_title else _checked(cells, line)
        elif len(cells) > len(header):
            raise BpcaError(
                f"line {line} has {len(cells)} cells, but the header names {len(header)} columns. "
                f"Name every column, and put quotes round any cell that holds {separator!r}."
            )
        elif cells != header:
            rows[line] = dict(enumerate(cells))
        _check_size(len(rows), len(header))
    table = pd.DataFrame(list(rows.values()), list(rows), range(len(header)), object).fillna("")
    kept = {i: name or f"column {i + 1}" for i, name in enumerate(header) if name or any(table[i])}
    return table[list(kept)].rename(columns=kept)


def _checked(header: list[str], line: int) -> list[str]:
    numbers = [cell for cell in header if _NUMBER.fullmatch(cell)]
    counted = [str(index) for index in range(len(numbers) + 1)]
    if 2 * len(numbers) > len(header) and numbers not in (counted[:-1], counted[1:]):
        raise BpcaError(f"line {line} holds numbers. Put a name for every column above it.")
    name, count = Counter(filter(None, header)).most_common(1)[0]
    if count > 1:
        raise BpcaError(f"line {line} names {count} columns {name[:60]!r}. Give each its own name.")
    return header
