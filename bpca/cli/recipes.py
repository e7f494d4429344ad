"""The options that `bpca train` and `bpca compare` share, and how they report progress."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bpca.cli.console import err, reporting
from bpca.files import readable
from bpca.progress import Report

if TYPE_CHECKING:
    from bpca.training.task import TrainingData


def _change(text: str) -> Any:
    return typer.Option(help=text, show_default="the preset's", rich_help_panel="Recipe")


Folder = Annotated[
    Path | None,
    typer.Option(
        "--data",
        help="The Pet layout, images/ with masks/, or for a classifier a folder for each class.",
        show_default="the Pet download",
    ),
]
Model = Annotated[
    str | None, typer.Option(help="One of <bpca.models:ARCHITECTURES>.", show_default="the first")
]
Preset = Annotated[
    str, typer.Option(help="standard; or, if the model has it, quick or the thesis's.")
]
Epochs = Annotated[int | None, _change("Passes over the data; for a classifier, in the warm-up.")]
Width = Annotated[int | None, _change("The narrowest block's channels.")]
Size = Annotated[int | None, _change("The side that pictures are squashed to.")]
BatchSize = Annotated[int | None, _change("Pictures a step, over all processes.")]
LearningRate = Annotated[float | None, _change("The highest learning rate.")]
BestBy = Annotated[str | None, _change("Keep the epoch with the best accuracy, or miou.")]
Augment = Annotated[
    str | None,
    _change("shape (flips, turns, zooms); colour adds recolouring; light, poor light and noise."),
]
PhasePictures = Annotated[
    int | None, _change("For a classifier: pictures in each phase after the warm-up; 0 skips them.")
]

_CHANGES = (
    "epochs",
    "width",
    "size",
    "batch_size",
    "learning_rate",
    "best_by",
    "augment",
    "phase_pictures",
)


def recipe_options(context: typer.Context) -> dict[str, Any]:
    """The arguments of `make_recipe` that the command was given."""
    given = {key: context.params[key] for key in ("model", "preset", *_CHANGES)}
    return {key: value for key, value in given.items() if value is not None}


def command_line(
    name: str, data: Path, poolings: list[str], options: dict[str, Any], flag: str = "--data"
) -> str:
    """A command for a card. A card may be shared, so it holds names, not this computer's paths."""
    layers = ",".join(Path(pooling).name for pooling in poolings)
    words = ["bpca", name, flag, data.resolve().name, "--pooling", layers]
    for key, value in options.items():
        words += [f"--{key.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(map(readable, words))


def describe_data(data: "TrainingData") -> str:
    """What the checks found."""
    listing = data.listing
    counts = ", ".join(f"{len(part):,} {split}" for split, part in listing.splits.items())
    text = f"The data has {len(listing.classes)} classes. Pictures: {counts}."
    if left_out := listing.about.get("left_out"):
        text += f" Left out, as their masks show no pet: {', '.join(left_out)}."
    return text


def epoch_line(title: str, row: dict[str, Any]) -> str:
    """One row of a card's history."""
    miou = f", mIoU {row['miou']:.3f}" if "miou" in row else ""
    return (
        f"{title}: loss {row['loss']:.3f}, "
        f"validation accuracy {row['accuracy']:.1%}{miou} ({row['seconds']:.0f} s)"
    )


@contextmanager
def epochs_reported() -> Iterator[Report]:
    """Moves a bar, and prints a line after each epoch."""
    with reporting("Training") as move_bar:

        def report(fraction: float, partial: Any = None, text: str = "") -> None:
            move_bar(fraction)
            if partial:
                err.print(epoch_line(text, partial))

        yield report
