"""`bpca lab code-search`."""

import json
from enum import StrEnum
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from bpca.cli import options
from bpca.cli.console import out, reporting
from bpca.cli.findings import Folder, Seed, deliver, files, reserve
from bpca.cli.outputs import OutputFolder
from bpca.errors import BpcaError
from bpca.labs.code_search.settings import Settings, parse_kernels
from bpca.memory import reuse_freed_memory

if TYPE_CHECKING:
    from bpca.labs.code_search.search import Index

_ANSWERS = "code-search-answers.csv"


class Experiment(StrEnum):
    train = "train"
    poolings = "poolings"
    sweeps = "sweeps"
    staqc = "staqc"


def code_search(
    experiment: Annotated[
        Experiment,
        typer.Argument(
            help="Train one model, or one for each pooling; run the published sweeps, or print "
            "our results of them on StaQC."
        ),
    ] = Experiment.train,
    data: Annotated[
        Path | None,
        typer.Option(
            help="CSV or JSON Lines with the columns question and code, or a folder with a train, "
            "a dev and a test file.",
            show_default="Python's standard library",
        ),
    ] = None,
    ask: Annotated[
        list[str] | None,
        typer.Option(
            help="Print the best snippets for a question, not scores. It may be repeated."
        ),
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=100, help="Snippets for each question.")] = 3,
    encoder: Annotated[str, typer.Option(help="embedding, unif or cnn.")] = Settings.encoder,
    pooling: Annotated[
        str,
        typer.Option(
            help="max, mean, attention or bpca, or several with commas.",
            show_default="to suit the encoder",
        ),
    ] = Settings.pooling,
    dimensions: Annotated[int, typer.Option(help="Of an embedding.")] = Settings.dimensions,
    filters: Annotated[int, typer.Option(help="Of the CNN, in all.")] = Settings.filters,
    kernels: Annotated[str, typer.Option(help="The CNN's kernel sizes, as 2 or 2,3,5,7.")] = "2",
    batch_norm: Annotated[bool, typer.Option(help="In the CNN.")] = Settings.batch_norm,
    shared: Annotated[
        bool, typer.Option(help="Use the same filters for questions and code.")
    ] = Settings.shared,
    margin: Annotated[
        float | None, typer.Option(help="Of the hinge loss.", show_default="to suit the model")
    ] = Settings.margin,
    epochs: Annotated[int, typer.Option(help="Passes over the questions.")] = Settings.epochs,
    keep: Annotated[
        str, typer.Option(help="The epoch to keep: mrr or loss (the best on dev), or last.")
    ] = Settings.keep,
    most_filters: Annotated[int, typer.Option(help="For sweeps: skip larger CNNs.")] = 4000,
    record: Annotated[
        Path | None,
        typer.Option(help="For sweeps: a JSON file that keeps each result, to go on from later."),
    ] = None,
    seed: Seed = 0,
    folder: Folder = None,
    format: options.FigureFormat = "png",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train a code search that pools over tokens, and score it beside BM25."""
    cnn = filters, parse_kernels(kernels), batch_norm, shared
    chosen = [
        Settings(encoder, name, dimensions, *cnn, margin, epochs, keep, seed)
        for name in dict.fromkeys(options.split_poolings([pooling]))
    ]
    settings = chosen[0]
    models = settings.with_each_pooling() if experiment == "poolings" else chosen
    if len(chosen) > 1 and (ask or experiment != "train"):
        raise BpcaError("Only train, without --ask, takes several poolings.")
    if encoder != "cnn" and Settings("cnn", "", Settings.dimensions, *cnn) != Settings("cnn"):
        raise BpcaError("Filters, kernels, batch norm and sharing need --encoder cnn.")
    if data and experiment == "staqc":
        raise BpcaError("staqc prints results that are bundled. To run them on --data, use sweeps.")
    if ask and experiment != "train":
        raise BpcaError(f"--ask searches with one model, so it does not go with {experiment}.")
    if record and experiment != "sweeps":
        raise BpcaError("--record keeps the results of sweeps: bpca lab code-search sweeps.")
    if experiment in ("sweeps", "staqc") and settings != Settings(epochs=epochs, seed=seed):
        raise BpcaError("The sweeps set each model themselves. Leave out the model's options.")
    stem = f"code-search-{experiment}"
    outputs = reserve(folder, overwrite, *([_ANSWERS] if ask else files(stem, format)))

    from bpca.labs.code_search.corpus import read_corpus
    from bpca.labs.code_search.stdlib import standard_library

    corpus = read_corpus(data) if data else standard_library()

    from bpca.labs.code_search import study, sweeps
    from bpca.labs.code_search.figures import scores
    from bpca.labs.code_search.figures.sweeps import findings as sweep_findings

    reuse_freed_memory(500)
    with reporting("Training") as report:
        if ask:
            index = study.searchable(corpus, settings, report).index
        elif experiment == "staqc":
            found = sweep_findings(sweeps.read_record())
        elif experiment == "sweeps":
            swept = sweeps.run_sweeps(corpus, epochs, seed, most_filters, record, report)
            found = sweep_findings(swept)
        else:
            found = scores.findings(study.compare(corpus, models, report))
    if ask and index:
        _answer(index, ask, top, as_json, outputs)
    else:
        deliver(found, stem, format, as_json, outputs)


def _answer(
    index: "Index", questions: list[str], top: int, as_json: bool, folder: OutputFolder | None
) -> None:
    from bpca.draw.tables import csv_bytes
    from bpca.labs.code_search.figures.marks import answer_rows, match

    rows = [row for asked in questions for row in answer_rows(asked, index.search(asked, top))]
    if folder:
        folder.write(_ANSWERS, csv_bytes(rows))
    if as_json:
        out.print(json.dumps({"answers": rows}, indent=2))
        return
    for row in rows:
        if row["rank"] == 1:
            out.print(row["asked"], style="bold")
        why = match(row["cosine"], row["keywords"].split())
        out.print(f"{row['rank']}. {row['origin']}, {why}: {row['largest_shares']}")
        out.print(indent(row["code"], "    "), end="\n\n")
