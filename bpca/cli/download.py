"""`bpca download`."""

from typing import Annotated

import typer

from bpca.cli.console import err, out, print_table, reporting


def download(
    name: Annotated[
        str | None,
        typer.Argument(help="One of <bpca.data.download:DOWNLOADS>.", show_default="list them"),
    ] = None,
) -> None:
    """Fetch a data set, VGG-16 or ResNet-18. Repeat the command to resume a data set."""
    from bpca.data import download as downloads

    if name is None:
        rows = [
            (
                key,
                entry.label,
                f"{entry.megabytes:,}",
                "yes" if downloads.is_downloaded(key) else "no",
            )
            for key, entry in downloads.DOWNLOADS.items()
        ]
        print_table(["Name", "Contents", "MB", "Downloaded"], rows)
        return
    missing, entry = not downloads.is_downloaded(name), downloads.DOWNLOADS[name]
    if missing:
        err.print(f"Downloading {entry.label}, {entry.megabytes:,} MB ({entry.credit})")
    with reporting(entry.label) as report:
        folder = downloads.download(name, report)
    out.print(f"{entry.label} is in {folder}")
