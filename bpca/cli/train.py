"""`bpca train`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bpca import paths
from bpca.cli import options, recipes
from bpca.cli.console import err, out
from bpca.errors import BpcaError
from bpca.files import check_writable
from bpca.memory import reuse_freed_memory

if TYPE_CHECKING:
    from bpca.checkpoints import Card


def train(
    context: typer.Context,
    data: recipes.Folder = None,
    model: recipes.Model = None,
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="An operator's name, or FILE.py:CLASS. Several, with commas, are trained in turn.",
            show_default="bpca",
        ),
    ] = None,
    unpooling: Annotated[
        bool, typer.Option("--unpooling", help="Give the U-Net learned BPCA unpooling.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--out", help="The run's folder.", show_default="one that the dashboard lists"
        ),
    ] = None,
    preset: recipes.Preset = "standard",
    epochs: recipes.Epochs = None,
    width: recipes.Width = None,
    size: recipes.Size = None,
    batch_size: recipes.BatchSize = None,
    learning_rate: recipes.LearningRate = None,
    best_by: recipes.BestBy = None,
    augment: recipes.Augment = None,
    phase_pictures: recipes.PhasePictures = None,
    seed: int = 0,
    device: options.Device = "auto",
) -> None:
    """Train a segmenter or a classifier. Repeat the command to resume a run that was stopped."""
    from bpca.devices import describe
    from bpca.training import processes
    from bpca.training import train as training
    from bpca.training.recipe import make_recipe

    given = recipes.recipe_options(context)
    given |= {"unpooling": True} if unpooling else {}
    recipe = make_recipe(**given, seed=seed)
    typed = options.split_poolings(pooling or ["bpca"])
    layers = {options.pooling_names([value])[0]: value for value in typed}
    if folder and len(layers) > 1:
        raise BpcaError("--out holds one run: leave it out, or use `bpca compare` for several.")
    data = options.pet_folder(data)
    settings = {"model": recipe.model} | given | {"seed": seed}
    ending = f"{'-unpool' if unpooling else ''}-{data.resolve().name}-seed{seed}"
    folders = {
        name: folder or paths.runs() / re.sub(r"[^\w-]+", "-", f"{recipe.model}-{name}{ending}")
        for name in layers
    }

    reuse_freed_memory(1024)
    with processes.joined(device) as chosen:
        out.quiet = err.quiet = processes.rank() > 0
        try:
            for place in folders.values() if processes.rank() == 0 else ():
                check_writable(place)
            err.print(f"Checking {data}")
            loaded = training.load_data(data, recipe)
            err.print(recipes.describe_data(loaded))
            team = f" in {processes.count()} processes" if processes.count() > 1 else ""
            for name, place in folders.items():
                command = recipes.command_line("train", data, [layers[name]], settings)
                phases = training.plan(loaded, name, recipe, chosen, command)
                where = f"on the {describe(chosen)}{team}, in {place}"
                err.print(f"Training {recipe.model} with {name} {where}")
                if training.stays_untrained(name, recipe):
                    err.print(f"VGG-16's pooling is frozen, so {name}'s weights stay untrained.")
                with recipes.epochs_reported() as report:
                    card = training.train(phases, place, report)
                _print_scores(card, place)
        finally:
            err.quiet = False


def _print_scores(card: "Card", folder: Path) -> None:
    from bpca.checkpoints import RUN_CHECKPOINT

    out.print(f"Finished. The best epoch, {card.scores['epoch']}, is in {folder / RUN_CHECKPOINT}")
    for phase, splits in card.scores.get("phases", {"": card.scores}).items():
        for split in ("validation", "test"):
            if scores := splits.get(split):
                miou = f", mIoU {scores['miou']:.3f}" if "miou" in scores else ""
                out.print(f"{phase} {split}: accuracy {scores['accuracy']:.2%}{miou}".strip())
