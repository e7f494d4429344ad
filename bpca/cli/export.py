"""`bpca export`."""

from pathlib import Path
from typing import Annotated

import typer

from bpca.cli import options
from bpca.cli.console import complain, err, out, reporting
from bpca.cli.networks import Described, describes_networks
from bpca.cli.outputs import OutputFolder
from bpca.errors import BpcaError


@describes_networks
def export(
    described: Described,
    path: options.Out,
    lesson: Annotated[
        list[str] | None,
        typer.Option(help="A lesson's file name. It may be repeated.", show_default="all"),
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(help="A folder of pictures that a lesson uses, as for the dashboard."),
    ] = None,
    checkpoint: Annotated[
        list[str] | None, typer.Option(help="A network that a lesson uses, as for the dashboard.")
    ] = None,
    pooling: options.OwnLayers = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Write the lessons, your own too, as a site that opens with no server and no network."""
    folder = OutputFolder(path, overwrite)
    from bpca.analysis import networks
    from bpca.devices import prefer_device
    from bpca.ui import guide, launch, settings, site

    folder.check([site.INDEX])
    lessons, problems = guide.catalogue()
    if lesson:
        names = [name if name in lessons else Path(name).stem for name in lesson]
        if unknown := [name for name in names if name not in lessons]:
            why = [problem for problem in problems if problem.startswith(f"{unknown[0]}.")]
            known = f"There is no lesson “{unknown[0]}”. Choose from {', '.join(lessons)}."
            raise BpcaError(why[0] if why else known)
        lessons, problems = {name: lessons[name] for name in names}, []
    for problem in problems:
        complain(BpcaError(f"A lesson is left out. {problem}"))
    if device != "auto":
        prefer_device(device)
    if pooling:
        options.pooling_names(pooling)
    if checkpoint or described.values:
        networks.offer(described.entries(checkpoint or ()))
    settings.current.folders = launch.named_folders(data or [])

    with reporting("Computing the lessons") as report:
        built = site.build(lessons, report)
    folder.write_all(built.files)
    for file in (path / site.files.FOLDER).iterdir():  # What an earlier export left.
        name = file.relative_to(path).as_posix()
        if name not in built.files and folder.wrote(name):
            file.unlink()
    for note in built.notes:
        err.print(note, style="yellow")
    count = f"{len(lessons)} lesson{'s' * (len(lessons) > 1)}"
    out.print(f"Wrote {count} ({built.files.size / 1e6:.1f} MB). Open {path / site.INDEX}")
    if problems:
        raise typer.Exit(1)
