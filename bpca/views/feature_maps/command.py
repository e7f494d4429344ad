"""`bpca maps`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from bpca.cli import options
from bpca.cli.console import out, print_records
from bpca.cli.networks import Described, describes_networks
from bpca.cli.outputs import OutputFolder
from bpca.errors import BpcaError
from bpca.files import readable


@describes_networks
def maps(
    image: Path,
    folder: options.Out,
    described: Described,
    checkpoint: options.Checkpoint = "unet-max",
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="An operator's name, or FILE.py:CLASS. Repeat it for each column.",
            show_default="max, avg, bpca",
        ),
    ] = None,
    mode: Annotated[
        Literal["same", "swap", "trained"],
        typer.Option(
            help="same: one input for all operators. swap: each replaces max pooling throughout. "
            "trained: networks of the checkpoint's kind, each trained with its operator."
        ),
    ] = "same",
    calibrate: Annotated[bool, typer.Option(help="Calibrate swapped layers.")] = True,
    channel: Annotated[
        int | None, typer.Option(min=0, help="Show one channel.", show_default="their mean")
    ] = None,
    grid: Annotated[bool, typer.Option("--grid", help="Show 16 channels at once.")] = False,
    order: Annotated[
        Literal["number", "difference"],
        typer.Option(
            help="difference: count channels from the one whose standardised maps differ most "
            "between the operators, and show that one unless told otherwise."
        ),
    ] = "number",
    raw: Annotated[
        bool, typer.Option("--raw", help="Colour raw, not standardised, values.")
    ] = False,
    differences: Annotated[
        bool, typer.Option("--differences", help="Add differences from the first operator.")
    ] = False,
    device: options.Device = "auto",
    format: options.FigureFormat = "png",
    overwrite: options.Overwrite = False,
) -> None:
    """Compare operators block by block: a figure, the maps as arrays, and what survives."""
    from bpca.analysis import maps as analysis
    from bpca.analysis import networks
    from bpca.analysis.picture import LARGEST_SIDE, Picture
    from bpca.data.images import load_image
    from bpca.draw.export import export
    from bpca.draw.tables import csv_bytes, npz_bytes
    from bpca.views.feature_maps.figures import View, maps_figure, top_five

    names = options.pooling_names(pooling or ["max", "avg", "bpca"])
    picture = Picture.of(load_image(image, max_side=LARGEST_SIDE), readable(image.name))
    entry = described.entry(checkpoint)
    outputs, stem = OutputFolder(folder, overwrite), f"{image.stem}_maps"
    outputs.check(f"{stem}.{suffix}" for suffix in (format, "csv", "npz"))
    choices = analysis.choices(mode, entry, names, calibrate)
    if mode == "trained":
        trained = networks.members(entry.family, like=entry)
        if missing := [name for name in names if name not in trained]:
            raise BpcaError(
                f"No {entry.family_label} was trained with {missing[0]}. Try --mode swap."
            )
        choices = [analysis.Choice(mode, trained[name], name) for name in names]
    comparison = analysis.compare(picture, choices, device=device)
    most = max(len(block.after) for block in comparison.columns[0].blocks)
    if channel is not None and channel >= most:
        raise BpcaError(f"The widest block has channels 0 to {most - 1}: lower --channel.")
    show = "grid" if grid else "mean" if channel is None and order == "number" else "one"
    view = View(show, channel or 0, 0, "raw" if raw else "standard", differences, order)
    outputs.write_all(
        {
            f"{stem}.{format}": export(maps_figure(comparison, view), format),
            f"{stem}.csv": csv_bytes(comparison.figures()),
            f"{stem}.npz": npz_bytes(comparison.arrays()),
        }
    )

    def shown(value: object) -> str:
        return (
            f"{value:.3f}" if isinstance(value, float) else "none" if value is None else str(value)
        )

    for table in (comparison.figures(), top_five(comparison)):
        if table:
            print_records(table, shown)
    for note in comparison.notes:
        out.print(note)
    out.print(f"Wrote {readable(folder / stem)}.{format}, .csv and .npz")
