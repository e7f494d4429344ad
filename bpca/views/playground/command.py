"""`bpca playground`."""

from typing import Annotated

import typer

from bpca.cli import options
from bpca.cli.console import reporting
from bpca.cli.findings import Folder, Seed, deliver, files, reserve
from bpca.errors import BpcaError
from bpca.progress import within


def playground(
    task: Annotated[
        list[str] | None,
        typer.Option(
            help="One of <bpca.views.playground.tasks:TASKS>. It may be given several times.",
            show_default="all",
        ),
    ] = None,
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="An operator's name, FILE.py:CLASS, or none. Repeat it, or use commas.",
            show_default="max, avg and bpca",
        ),
    ] = None,
    noise: Annotated[
        float, typer.Option(help="The deviation of the noise on every pixel, 0 to 0.5.")
    ] = 0.04,
    shift: Annotated[
        int, typer.Option(help="Move each test picture by up to this many pixels, 0 to 6.")
    ] = 0,
    window: Annotated[int, typer.Option(help="The pooling window's side: 2, 3 or 4.")] = 2,
    convolutions: Annotated[
        bool, typer.Option("--convolutions", help="Learn four filters before the pooling.")
    ] = False,
    global_pooling: Annotated[
        bool, typer.Option("--global-pooling", help="Then keep only each pooled map's mean.")
    ] = False,
    seed: Seed = 0,
    seeds: Annotated[
        int, typer.Option(min=1, max=100, help="How many seeds to run, from --seed on.")
    ] = 3,
    folder: Folder = None,
    format: options.FigureFormat = "png",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train tiny networks on tasks where the choice of pooling decides the result."""
    from bpca.views.playground import figures
    from bpca.views.playground.network import NONE, Design
    from bpca.views.playground.race import Setup, run
    from bpca.views.playground.tasks import TASKS

    asked = options.split_poolings(pooling or ["max", "avg", "bpca"])
    names = [NONE if value == NONE else options.pooling_names([value])[0] for value in asked]
    design = Design(window, convolutions, global_pooling)
    setups = [
        Setup(name, noise, shift, design, range(seed, seed + seeds))
        for name in dict.fromkeys(task or TASKS)
    ]
    outputs = reserve(folder, overwrite, *files("playground", format))
    with reporting("Training") as report:
        races = [
            run(setup, names, within(report, n / len(setups), (n + 1) / len(setups), setup.task))
            for n, setup in enumerate(setups)
        ]
    if any(race.scores for race in races):
        deliver(figures.findings(races), "playground", format, as_json, outputs)
    if failures := dict.fromkeys(cause for race in races for cause in race.failures.values()):
        raise BpcaError("\n".join(failures))
