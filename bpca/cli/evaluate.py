"""`bpca evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bpca.cli import options, recipes
from bpca.cli.console import out, print_table, reporting
from bpca.cli.networks import Described, describes_networks
from bpca.cli.outputs import OutputFolder


@describes_networks
def evaluate(
    described: Described,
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
    """Score a network against true masks, each at its own size, or against true classes."""
    from bpca.analysis import networks
    from bpca.analysis.robustness_scoring import evaluate_network
    from bpca.checkpoints import short_name
    from bpca.training.result import result_json

    options.pooling_names(pooling)
    entry = described.entry(checkpoint)
    network = networks.load(entry, device)
    name = short_name(entry.path) if entry.path else entry.name
    if save:
        outputs = OutputFolder(save.parent, overwrite)
        outputs.check([save.name])
    with reporting("Scoring") as report:
        result = evaluate_network(network, options.pet_folder(data), split, report)
    if save:
        outputs.write(save.name, result_json(result))
    evaluation, classes = result.evaluation, list(network.classes)
    if as_json:
        about = {
            "checkpoint": name,
            "split": result.split,
            "pictures": len(evaluation.names),
        }
        out.print(json.dumps(about | evaluation.summary(classes), indent=2))
        return
    if entry.task == "classification":
        rows = {"Accuracy": f"{evaluation.scores.accuracy:.2%}"}
    else:
        rows = evaluation.scores.as_text(classes)
    out.print(f"{name} on {len(evaluation.names)} pictures ({result.split})")
    print_table(["Score", "Value"], (rows | {"Loss": f"{evaluation.loss:.3f}"}).items())
