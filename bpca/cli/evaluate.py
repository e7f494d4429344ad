"""`bpca evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bpca.cli import options, recipes
from bpca.cli.console import out, print_table, reporting
from bpca.cli.outputs import OutputFolder


def evaluate(
    checkpoint: options.Checkpoint = "unet-bpca",
    data: recipes.Folder = None,
    split: options.Split = None,
    as_json: options.Json = False,
    save: Annotated[
        Path | None, typer.Option(help="Also write every picture's scores to this JSON file.")
    ] = None,
    pooling: options.OwnLayers = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Score a checkpoint against true masks, each at its own size, or against true classes."""
    from bpca.checkpoints import load_checkpoint
    from bpca.devices import pick_device
    from bpca.training import evaluate as scoring
    from bpca.training.result import result_json

    options.pooling_names(pooling)
    loaded = load_checkpoint(checkpoint)
    if save:
        outputs = OutputFolder(save.parent, overwrite)
        outputs.check([save.name])
    with reporting("Scoring") as report:
        result = scoring.evaluate(
            loaded, options.pet_folder(data), pick_device(device), split, report
        )
    if save:
        outputs.write(save.name, result_json(result))
    evaluation, classes = result.evaluation, loaded.card.classes
    if as_json:
        about = {
            "checkpoint": loaded.name,
            "split": result.split,
            "pictures": len(evaluation.names),
        }
        out.print(json.dumps(about | evaluation.summary(classes), indent=2))
        return
    if loaded.card.task == "classification":
        rows = {"Accuracy": f"{evaluation.scores.accuracy:.2%}"}
    else:
        rows = evaluation.scores.as_text(classes)
    out.print(f"{loaded.name} on {len(evaluation.names)} pictures ({result.split})")
    print_table(["Score", "Value"], (rows | {"Loss": f"{evaluation.loss:.3f}"}).items())
