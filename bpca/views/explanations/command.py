"""`bpca explain`."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from bpca.cli import options
from bpca.cli.console import complain, err, out, print_table, reporting
from bpca.cli.networks import Described, describes_networks
from bpca.cli.outputs import OutputFolder
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.memory import reuse_freed_memory

_PRESET = "the preset's"
_LARGEST_SIDE = 1024

Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        help="all, or one of <bpca.explain:METHODS>. It may be repeated. "
        "The default is <bpca.explain.methods:COMMAND_DEFAULT>.",
    ),
]
Zones = Annotated[
    list[str] | None,
    typer.Option(
        "--zone",
        help="CLASS, piece:CLASS, border:CLASS (its outline) or between:CLASS/CLASS. "
        "It may be repeated.",
        show_default="a segmenter's first class; a classifier's answer",
    ),
]


@describes_networks
def explain(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...")],
    folder: options.Out,
    described: Described,
    checkpoint: options.Checkpoint = "unet-bpca",
    method: Methods = None,
    zone: Zones = None,
    at: Annotated[
        str, typer.Option(help="X,Y from 0 to 1: the piece nearest to it, not the largest.")
    ] = "",
    preset: Annotated[str, typer.Option(help="One of <bpca.explain:PRESETS>.")] = "standard",
    samples: Annotated[
        int | None, typer.Option(help="For Sobol, its N.", show_default=_PRESET)
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(help="Even steps for Integrated Gradients.", show_default="until within 5%"),
    ] = None,
    noise: Annotated[float | None, typer.Option(show_default=_PRESET)] = None,
    patch: Annotated[int | None, typer.Option(show_default=_PRESET)] = None,
    stride: Annotated[int | None, typer.Option(show_default=_PRESET)] = None,
    grid: Annotated[int | None, typer.Option(show_default=_PRESET)] = None,
    seed: int = 0,
    fidelity: Annotated[bool, typer.Option(help="Score the maps by the three metrics.")] = True,
    precision: Annotated[str, typer.Option(help="auto, float32 or bfloat16.")] = "auto",
    swap: Annotated[
        str | None, typer.Option(help="An operator to put in for max pooling, calibrated.")
    ] = None,
    pooling: options.OwnLayers = None,
    device: options.Device = "auto",
    format: options.FigureFormat = "png",
    overwrite: options.Overwrite = False,
) -> None:
    """Write overlays, arrays and a table of scores."""
    from bpca.analysis import explanations, networks, trust, zones
    from bpca.analysis.picture import Picture
    from bpca.cli.batch import list_inputs
    from bpca.data.images import load_image
    from bpca.explain.methods import COMMAND_DEFAULT, METHODS
    from bpca.views.explanations.files import explanation_files, network_name, possible_names
    from bpca.views.explanations.score_table import ScoreTable

    inputs, point = list_inputs(images, folder), zones.parse_point(at)
    options.pooling_names(pooling)
    entry = described.entry(checkpoint)
    network = networks.load(entry, device)
    if swap:
        network = networks.swapped(network, options.pooling_names([swap])[0])
    for note in network.notes:
        err.print(note)
    names = [name for text in method or COMMAND_DEFAULT for name in text.split(",")]
    names = [each for name in names for each in (METHODS if name == "all" else [name])]
    changes = {"samples": samples, "steps": steps, "noise": noise, "patch": patch, "stride": stride}
    request = explanations.request(
        names, preset, network.entry.size, grid=grid, precision=precision, **changes
    )
    asked = list(dict.fromkeys(zones.parse_zone(text, network, point) for text in zone or ()))
    scoring = trust.FIDELITY_SAMPLES[preset] if fidelity else 0

    outputs = OutputFolder(folder, overwrite)
    table = ScoreTable(outputs)
    label = network_name(network)
    weights = _digest(entry.path) if entry.path else entry.key if entry.module else ""
    digests = {item: _digest(item.path, weights) for item in inputs}
    prefixes = {item: table.claim(item.stem, digests[item], label) for item in inputs}
    endings = possible_names(
        [z.name(network.classes) for z in asked] or network.classes, names, format
    )
    outputs.check(_present(folder, set(prefixes.values()), endings))

    reuse_freed_memory(512)
    rows: list[dict[str, Any]] = []
    failed = 0
    for number, item in enumerate(inputs, start=1):
        try:
            if item.path.is_dir():
                raise BpcaError(f"{item.path} holds no pictures.")
            picture = Picture.of(
                load_image(item.path, max_side=_LARGEST_SIDE), readable(item.path.name)
            )
        except BpcaError as error:  # Any later error would be the same for every picture.
            complain(error)
            failed += 1
            continue
        subject = zones.predict(network, picture)
        wanted = asked or [zones.Zone(subject.usual_class())]
        err.print(f"Explaining {picture.name} ({number} of {len(inputs)})")
        with reporting("Explaining") as report:
            rankings = trust.rank(subject, wanted, request, seed, scoring, report)
        source = {"network": label, "digest": digests[item], "files": readable(prefixes[item])}
        own = []
        for each, ranking in zip(wanted, rankings, strict=True):
            name = each.name(network.classes)
            files = explanation_files(picture, name, ranking.explanation, format)
            outputs.write_all({f"{prefixes[item]}_{end}": data for end, data in files.items()})
            for row in ranking.rows():
                own.append({"picture": readable(item.stem), "zone": name} | row | source)
                found = ranking.explanation.results.get(str(row["method"]))
                about = f"{name} {row['method']}".rstrip()
                accuracy = found.accuracy if found else ""
                if row["note"]:
                    err.print(f"Note: {row['note']} for {about}. {accuracy}".rstrip())
                elif accuracy:
                    err.print(f"{about}: {accuracy}")
        table.add(own)
        rows += own
    if rows:
        _summarise(rows, list(trust.METRICS) if fidelity else [])
        out.print(
            f"Explained {len(inputs) - failed} of {len(inputs)} pictures into {readable(folder)}"
        )
    if failed:
        raise typer.Exit(1)


def _digest(path: Path, start: str = "") -> str:
    """Tells apart files of one name. One that cannot be read is reported in its turn."""
    digest = hashlib.sha256(start.encode())
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:12]


def _present(folder: Path, prefixes: set[str], endings: set[str]) -> list[str]:
    """The names in a folder that are a prefix, an underscore and an ending."""
    return [
        name
        for name in sorted(path.name for path in folder.glob("*"))
        for cut, letter in enumerate(name)
        if letter == "_" and name[:cut] in prefixes and name[cut + 1 :] in endings
    ]


def _summarise(rows: list[dict[str, Any]], metrics: list[str]) -> None:
    """Each zone's and method's mean scores over the pictures."""
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in rows:
        if metrics and row[metrics[0]] != "":
            groups.setdefault((row["zone"], row["method"]), []).append(row)
    lines = [
        [*key, *(f"{sum(row[metric] for row in group) / len(group):.3f}" for metric in metrics)]
        for key, group in groups.items()
    ]
    if lines:
        print_table(["zone", "method", *metrics], lines)
