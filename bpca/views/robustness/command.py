"""`bpca robustness`."""

from pathlib import Path
from typing import Annotated

import typer

from bpca.cli import curves, options, recipes
from bpca.cli.console import err, reporting
from bpca.cli.networks import Described, describes_networks
from bpca.cli.outputs import OutputFolder
from bpca.memory import reuse_freed_memory

_DEFAULT = ["unet-max", "unet-avg", "unet-bpca"]


@describes_networks
def robustness(
    described: Described,
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    checkpoint: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME...",
            help="Names, runs, files, timm:NAME or FILE.py:NAME. The first is the baseline.",
            show_default=" ".join(_DEFAULT),
        ),
    ] = None,
    data: recipes.Folder = None,
    change: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME...", help="Of <bpca.data.changes:CHANGES>.", show_default="all of them"
        ),
    ] = None,
    split: options.Split = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--out", help="The folder to write to.", show_default="one that the dashboard reads"
        ),
    ] = None,
    format: options.FigureFormat = "png",
    pooling: options.OwnLayers = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Score networks as the pictures get darker, foggier, noisier, blurrier and more."""
    from bpca.analysis import networks, robustness_scoring
    from bpca.analysis.robustness import users_folder
    from bpca.data.changes import CHANGES, conditions

    options.pooling_names(pooling)
    # An option takes one word. Those after it arrive in `more`, whichever option they followed.
    more_changes = [word for word in more or () if change and word in CHANGES]
    names = [*(checkpoint or ()), *(word for word in more or () if word not in more_changes)]
    changes = [
        part.strip() for word in [*(change or ()), *more_changes] for part in word.split(",")
    ]
    wanted, data = conditions(changes or CHANGES), options.pet_folder(data)
    entries = described.entries(names or _DEFAULT)
    about = [entry.name for entry in entries], split, changes
    outputs = OutputFolder(folder or users_folder(data, *about), overwrite)
    outputs.check(curves.file_names(format))
    loaded = [networks.load(entry, device) for entry in entries]
    splits = [robustness_scoring.open_split(network, data, split) for network in loaded]
    reuse_freed_memory(1024)
    groups = {}
    for network, pictures in zip(loaded, splits, strict=True):
        name, count = network.entry.name, len(pictures.examples)
        err.print(f"Scoring {name} on {count:,} pictures, in {len(wanted)} conditions each")
        with reporting("Scoring") as report:
            groups[name] = [robustness_scoring.score(network, pictures, wanted, report)]
    curves.deliver(groups, outputs, format)
