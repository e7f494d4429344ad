"""`scores.csv`, which grows as `bpca explain` writes more into one folder."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, count
from typing import Any

from bpca.cli.outputs import OutputFolder
from bpca.draw.tables import csv_bytes
from bpca.files import readable

NAME = "scores.csv"

_TEXT = ("picture", "zone", "method", "network", "digest", "files")


def _text(value: object) -> str:
    """A cell without the quote that keeps it from being a formula."""
    return str(value or "").lstrip("'")


def _cell(column: str, text: str) -> str | float:
    with suppress(ValueError):
        if column not in _TEXT:
            return float(text)
    return text


class ScoreTable:
    """A row for each picture, network, zone and method. Repeating one replaces only its row."""

    def __init__(self, folder: OutputFolder) -> None:
        folder.check([NAME])
        self._folder = folder
        self._rows: dict[tuple[str, ...], Mapping[str, Any]] = {}
        self._owners: dict[str, tuple[str, ...]] = {}
        if (path := folder.path / NAME).exists():
            lines = csv.DictReader(io.StringIO(path.read_text("utf-8-sig", "replace")), restval="")
            if {"picture", "zone", "method"} <= set(lines.fieldnames or ()):
                self._keep({k: _cell(k, v) for k, v in row.items() if k} for row in lines)

    def _keep(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            self._rows[tuple(_text(row.get(column)) for column in _TEXT)] = row
            files = _text(row.get("files") or row["picture"]).casefold()
            self._owners[files] = _text(row.get("digest")), _text(row.get("network"))

    def claim(self, stem: str, digest: str, network: str) -> str:
        """What this picture's files start with: its stem, unless another's files have that."""
        longer = stem + "_" + re.sub(r"\W+", "-", network).strip("-")[-40:]
        choices = chain([stem, longer], (f"{longer}-{number}" for number in count(2)))
        owner = digest, _text(network)
        return next(
            choice
            for choice in choices
            if self._owners.setdefault(_text(readable(choice)).casefold(), owner) == owner
        )

    def add(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._keep(rows)
        self._folder.write(NAME, csv_bytes(self._rows.values()))
