"""`bpca lab evolution`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bpca.cli import options
from bpca.cli.console import err, out, print_records, reporting
from bpca.cli.findings import Folder, Seed, deliver, files, reserve
from bpca.cli.outputs import OutputFolder
from bpca.errors import BpcaError
from bpca.files import readable

if TYPE_CHECKING:
    from bpca.labs.evolution.table import Parsed


class Experiment(StrEnum):
    trainers = "trainers"
    elm = "elm"
    topology = "topology"
    recurrent = "recurrent"
    autoencoder = "autoencoder"
    rule = "rule"


_ON_TABLES = ("trainers", "elm", "topology")
_TABLE_OPTIONS = ("target", "positive", "ignore", "use", "decimal", "show_table")
_TABLE_FILE, _ROWS_SHOWN = "evolution-table.csv", 10
_USED_BY = dict.fromkeys(("data", *_TABLE_OPTIONS), _ON_TABLES) | {
    "budget": ("trainers",),
    "hidden": ("trainers",),
    "language": ("recurrent",),
    "pooling": ("rule",),
}


def evolution(
    context: typer.Context,
    experiment: Annotated[
        Experiment,
        typer.Argument(
            help="GA, annealing and backpropagation; E-ELM; EPNet; GNARL; the GA-assisted "
            "autoencoder; or an evolved pooling rule."
        ),
    ] = Experiment.trainers,
    data: Annotated[
        Path | None,
        typer.Option(help="A CSV, for trainers, elm and topology.", show_default="breast cancer"),
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="Its column to predict.", show_default="the last of classes")
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(help="The class to tell from the rest.", show_default="1, yes or the rarest"),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out. It may be given several times.")
    ] = None,
    use: Annotated[
        list[str] | None,
        typer.Option(help="A left-out column to bring back. It may be given several times."),
    ] = None,
    decimal: Annotated[
        str | None,
        typer.Option(help="The decimal mark, “.” or “,”.", show_default="as the cells show"),
    ] = None,
    show_table: Annotated[
        bool, typer.Option("--show-table", help="Print the table as it was read, and stop.")
    ] = False,
    budget: Annotated[
        int | None, typer.Option(help="Each trainer's evaluations.", show_default="5000")
    ] = None,
    hidden: Annotated[
        int | None, typer.Option(help="The trainers' hidden units.", show_default="6")
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(help="For recurrent: no-000, parity or ends-101.", show_default="no-000"),
    ] = None,
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="A rival for the rule: a name or FILE.py:CLASS. It may be given several times.",
            show_default="max, avg and bpca",
        ),
    ] = None,
    splits: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=100,
            help="Runs to average.",
            show_default="20; 10 for recurrent and autoencoder",
        ),
    ] = None,
    seed: Seed = 0,
    folder: Folder = None,
    format: options.FigureFormat = "png",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train networks, their wiring or a pooling rule by evolution, beside the usual ways."""
    from bpca.data.tables import read_table
    from bpca.labs.evolution.dataset import breast_cancer
    from bpca.labs.evolution.experiments import EXPERIMENTS
    from bpca.labs.evolution.table import parse

    _check_options(context.params, experiment)
    parsed = None
    if data:
        cells = read_table(data)
        parsed = parse(
            cells, readable(data.name), target, positive, ignore or [], use or [], decimal
        )
    if parsed and show_table:
        _show(parsed, as_json, reserve(folder, overwrite, _TABLE_FILE))
        return
    given: dict[str, Any] = {"budget": budget, "hidden": hidden, "language": language, "seed": seed}
    given["runs" if experiment == "recurrent" else "splits"] = splits
    if experiment in _ON_TABLES:
        given["data"] = parsed.dataset if parsed else breast_cancer()
    stem = f"evolution-{experiment}"
    outputs = reserve(folder, overwrite, *files(stem, format))
    if pooling:
        given["poolings"] = options.pooling_names(pooling)
    work, draw = EXPERIMENTS[experiment]
    with reporting("Evolving") as report:
        found = work(report=report, **{n: value for n, value in given.items() if value is not None})
    deliver(draw(found), stem, format, as_json, outputs)
    if parsed:
        err.print("--show-table shows how the table was read, and --use brings a column back.")


def _check_options(given: dict[str, Any], experiment: Experiment) -> None:
    for name, users in _USED_BY.items():
        if given[name] in (None, (), []) or given[name] is False:
            continue
        flag = f"--{name.replace('_', '-')}"
        if experiment not in users:
            raise BpcaError(f"{flag} is for {', '.join(users)}, and not for {experiment}.")
        if name in _TABLE_OPTIONS and not given["data"]:
            raise BpcaError(f"{flag} is about a table: give it with --data.")


def _show(parsed: "Parsed", as_json: bool, folder: OutputFolder | None) -> None:
    """Print what each column became and the first rows, and then whatever would stop a run."""
    from bpca.draw.tables import csv_bytes
    from bpca.labs.evolution.figures.parsed import column_rows, printed_rows, value_rows

    columns, rows = column_rows(parsed), value_rows(parsed)
    if as_json:
        out.print(json.dumps({"columns": columns, "rows": rows}, indent=2))
    else:
        for table in (columns, printed_rows(rows[:_ROWS_SHOWN])):
            print_records(table)
            out.print()
        if len(rows) > _ROWS_SHOWN:
            out.print(f"--json or --out gives all {len(rows):,} rows.")
    if folder:
        folder.write(_TABLE_FILE, csv_bytes(rows))
        err.print(f"Wrote {_TABLE_FILE} in {readable(folder.path)}")
    err.print(parsed.dataset.summary)
