"""Printing an experiment's findings, and writing them to a folder."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bpca.cli.console import err, out, print_records
from bpca.cli.outputs import OutputFolder
from bpca.draw import Format
from bpca.files import readable

if TYPE_CHECKING:
    from bpca.draw.findings import Findings

Folder = Annotated[
    Path | None, typer.Option("--out", help="Also write the figure and every run's numbers here.")
]
Seed = Annotated[int, typer.Option(min=0, max=999_999, help="The same seed repeats a result.")]


def reserve(folder: Path | None, overwrite: bool, *names: str) -> OutputFolder | None:
    """The folder of `--out`, checked before the work for the files that will be written in it."""
    if folder is None:
        return None
    outputs = OutputFolder(folder, overwrite)
    outputs.check(names)
    return outputs


def files(stem: str, format: Format) -> tuple[str, str]:
    """What `deliver` writes."""
    return f"{stem}.csv", f"{stem}.{format}"


def deliver(
    found: "Findings", stem: str, format: Format, as_json: bool, folder: OutputFolder | None
) -> None:
    """Print the table, or every run as JSON. With a folder, write the runs and the figure."""
    if as_json:
        out.print(json.dumps({"title": found.title, "runs": found.numbers}, indent=2))
    else:
        out.print(found.title, style="bold")
        print_records(found.table)
        out.print(found.note)
    if folder:
        from bpca.draw.export import export
        from bpca.draw.tables import csv_bytes

        figure = export(found.figure, format)
        numbers_name, figure_name = files(stem, format)
        folder.write_all({numbers_name: csv_bytes(found.numbers), figure_name: figure})
        err.print(f"Wrote {numbers_name} and {figure_name} in {readable(folder.path)}")
