"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from bpca.draw import Format

Checkpoint = Annotated[
    str,
    typer.Option(
        "--checkpoint",
        help="A bundled name (such as unet-max, vgg16 or resnet18), a run's name or folder, a "
        "file, timm:NAME or FILE.py:NAME.",
    ),
]
Device = Annotated[
    str, typer.Option(help="auto (CUDA if it works, or else the CPU), cpu, cuda or mps.")
]
FigureFormat = Annotated[Format, typer.Option("--format", help="The kind of file for figures.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Out = Annotated[Path, typer.Option("--out", help="The folder to write to.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files that bpca did not write, too.")
]
OwnLayers = Annotated[
    list[str] | None,
    typer.Option(
        "--pooling",
        metavar="FILE.py:CLASS",
        help="Load a layer of your own, as my_layer.py:MyPool. Repeat it, or use commas.",
    ),
]
Split = Annotated[
    str | None,
    typer.Option(help="train, validation, test or all.", show_default="test, or else all"),
]


def split_poolings(values: Iterable[str] | None) -> list[str]:
    """`--pooling` values, cut at their commas, unless a comma is part of a file's path."""
    parts = []
    for value in values or ():
        file = value.rpartition(":")[0]
        is_one_file = "," in file and Path(file).expanduser().is_file()
        parts += [value] if is_one_file else [part.strip() for part in value.split(",")]
    return [part for part in parts if part] or parts


def pooling_names(values: Iterable[str] | None) -> list[str]:
    """Registry names for `--pooling` values. A `FILE.py:CLASS` value loads that file."""
    from bpca.pooling import find_pooling, register_pooling

    names = [register_pooling(part) if ":" in part else part for part in split_poolings(values)]
    for name in names:
        find_pooling(name)
    return list(dict.fromkeys(names))


def pet_folder(data: Path | None) -> Path:
    """The `--data` folder, or where `bpca download pets` puts the set."""
    if data:
        return data
    from bpca.data.download import location

    return location("pets")
