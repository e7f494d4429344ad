"""`bpca compare`."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bpca import paths
from bpca.cli import curves, options, recipes
from bpca.cli.console import err, out, print_records, reporting
from bpca.cli.outputs import LEDGER, OutputFolder
from bpca.errors import BpcaError
from bpca.files import check_writable, readable
from bpca.memory import reuse_freed_memory

if TYPE_CHECKING:
    from bpca.analysis.comparison import PoolingComparison


def compare(
    context: typer.Context,
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="A name or FILE.py:CLASS; NAME+unpool adds learned unpooling. Repeat it, or use "
            "commas. The first is the baseline.",
            show_default="max,avg,bpca",
        ),
    ] = None,
    data: recipes.Folder = None,
    images: Annotated[
        Path | None, typer.Option(help="Score this folder of pictures, with no training.")
    ] = None,
    model: recipes.Model = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs for each operator.")] = 3,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--out",
            help="For the runs and the report.",
            show_default="one that the dashboard lists",
        ),
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Say how long it would take, and stop.")
    ] = False,
    robustness: Annotated[
        bool,
        typer.Option(
            "--robustness", help="Also score every run in poor light, noise, blur and more."
        ),
    ] = False,
    format: options.FigureFormat = "png",
    preset: recipes.Preset = "standard",
    epochs: recipes.Epochs = None,
    width: recipes.Width = None,
    size: recipes.Size = None,
    batch_size: recipes.BatchSize = None,
    learning_rate: recipes.LearningRate = None,
    best_by: recipes.BestBy = None,
    augment: recipes.Augment = None,
    phase_pictures: recipes.PhasePictures = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Train with each operator over several seeds, and say which differences are clear.

    Repeat the command to resume it, with more operators, more seeds or --robustness if you like.
    Under torchrun, the processes share the runs.
    """
    from bpca.analysis.untrained import SIZE
    from bpca.training.compare import TrialSet, list_trials
    from bpca.training.processes import own_device
    from bpca.training.recipe import make_recipe
    from bpca.training.result import COMPARISON
    from bpca.training.team import assembled
    from bpca.training.train import load_data
    from bpca.views.results.running import Study

    typed = options.split_poolings(pooling or ["max,avg,bpca"])
    if images:
        if data or estimate or robustness:
            raise BpcaError(
                "--images trains nothing: leave out --data, --estimate and --robustness."
            )
        with assembled() as team:
            side = SIZE if size is None else size
            left_out = team.leads and _compare_pictures(images, typed, side, folder, overwrite)
        raise typer.Exit(1 if left_out else 0)

    with assembled() as team:
        labels, given = _labels(typed), recipes.recipe_options(context)
        recipe, data, chosen = make_recipe(**given), options.pet_folder(data), own_device(device)
        folder = folder or paths.comparisons() / f"{recipe.model}-{preset}-{data.resolve().name}"
        check_writable(folder)
        outputs = _report_folder(folder, COMPARISON, overwrite or estimate) if team.leads else None
        if outputs and robustness:
            outputs.check(curves.file_names(format))
        trials = list_trials(labels, seeds, given, folder)
        command = recipes.command_line(
            "compare", data, typed, {"model": recipe.model} | given | {"seeds": seeds}
        )
        reuse_freed_memory(1024)
        if team.leads:
            err.print(f"Checking {data}")
        loaded = load_data(data, recipe, needs_test=True)
        if team.leads:
            err.print(recipes.describe_data(loaded))
        flags = {"--estimate": estimate, "--robustness": robustness}
        study = Study(TrialSet(loaded, trials, chosen, command), team, flags)
        if team.leads:
            (out if estimate else err).print(study.estimate())
        if estimate:
            return
        study.train()
        if outputs:
            _report(study.comparison(), outputs, COMPARISON)
        if robustness:
            study.score_robustness()
            if outputs:
                curves.deliver(study.curves(), outputs, format)


def _labels(typed: list[str]) -> list[str]:
    from bpca.training.result import UNPOOL

    labels: dict[str, None] = {}
    for value in typed:
        [name] = options.pooling_names([value.removesuffix(UNPOOL)])
        labels[name + UNPOOL if value.endswith(UNPOOL) else name] = None
    if len(labels) < 2:
        raise BpcaError("Give at least two operators, as in --pooling max,my_layer.py:MyPool.")
    return list(labels)


def _pictures_folder(images: Path, labels: list[str], size: int) -> Path:
    """The same for the same pictures, operators and size, and for nothing else."""
    digest = hashlib.sha256(os.fsencode(f"{images.resolve()} {labels} {size}")).hexdigest()
    return paths.comparisons() / f"{images.resolve().name}-{digest[:6]}"


def _report_folder(folder: Path, stem: str, overwrite: bool) -> OutputFolder:
    from bpca.analysis.comparison import read_comparison
    from bpca.views.results.report import report_names

    if not (folder / LEDGER).exists():  # A stored report, copied without its ledger, is still ours.
        with suppress(BpcaError, OSError):
            overwrite = bool(read_comparison(folder / f"{stem}.json"))
    outputs = OutputFolder(folder, overwrite)
    outputs.check(report_names(stem))
    return outputs


def _compare_pictures(
    images: Path, typed: list[str], size: int, folder: Path | None, overwrite: bool
) -> list[str]:
    """Write the report, and return the problems of the pictures that it leaves out."""
    from bpca.analysis.untrained import score_folder
    from bpca.training.result import PICTURE_COMPARISON

    labels = _labels(typed)
    folder = folder or _pictures_folder(images, labels, size)
    outputs = _report_folder(folder, PICTURE_COMPARISON, overwrite)
    command = recipes.command_line("compare", images, typed, {"size": size}, "--images")
    with reporting("Scoring") as report:
        found = score_folder(images, labels, size, command=command, report=report)
    _report(found, outputs, PICTURE_COMPARISON)
    for problem in found.data["left_out"]:
        err.print(f"Left out: {problem}", style="red")
    return found.data["left_out"]


def _report(comparison: "PoolingComparison", outputs: OutputFolder, stem: str) -> None:
    from bpca.views.results.report import report_files, tables

    files = report_files(comparison, stem)
    outputs.write_all(files)
    for table in tables(comparison):
        out.print(f"\n{table.title}")
        print_records(table.rows)
    out.print(f"\nWrote {', '.join(files)} in {readable(outputs.path)}")
