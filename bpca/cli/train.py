"""`bpca train`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bpca import paths
from bpca.cli import options, recipes
from bpca.cli.console import err, out
from bpca.files import check_writable
from bpca.memory import reuse_freed_memory


def train(
    context: typer.Context,
    data: recipes.Folder = None,
    model: recipes.Model = None,
    pooling: Annotated[str, typer.Option(help="An operator's name, or FILE.py:CLASS.")] = "bpca",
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
    from bpca.checkpoints import RUN_CHECKPOINT
    from bpca.devices import describe
    from bpca.training import processes
    from bpca.training import train as training
    from bpca.training.recipe import make_recipe

    given = recipes.recipe_options(context)
    given |= {"unpooling": True} if unpooling else {}
    recipe = make_recipe(**given, seed=seed)
    [name] = options.pooling_names([pooling])
    data = options.pet_folder(data)
    command = recipes.command_line(
        "train", data, [pooling], {"model": recipe.model} | given | {"seed": seed}
    )
    title = (
        f"{recipe.model}-{name}{'-unpool' if unpooling else ''}-{data.resolve().name}-seed{seed}"
    )
    folder = folder or paths.runs() / re.sub(r"[^\w-]+", "-", title)

    reuse_freed_memory(1024)
    with processes.joined(device) as chosen:
        out.quiet = err.quiet = processes.rank() > 0
        try:
            if processes.rank() == 0:
                check_writable(folder)
            err.print(f"Checking {data}")
            loaded = training.load_data(data, recipe)
            err.print(recipes.describe_data(loaded))
            team = f" in {processes.count()} processes" if processes.count() > 1 else ""
            err.print(
                f"Training {recipe.model} with {name} on the {describe(chosen)}{team}, in {folder}"
            )
            with recipes.epochs_reported() as report:
                phases = training.plan(loaded, name, recipe, chosen, command)
                card = training.train(phases, folder, report)
        finally:
            err.quiet = False
    out.print(f"Finished. The best epoch, {card.scores['epoch']}, is in {folder / RUN_CHECKPOINT}")
    for phase, splits in card.scores.get("phases", {"": card.scores}).items():
        for split in ("validation", "test"):
            if scores := splits.get(split):
                miou = f", mIoU {scores['miou']:.3f}" if "miou" in scores else ""
                out.print(f"{phase} {split}: accuracy {scores['accuracy']:.2%}{miou}".strip())
