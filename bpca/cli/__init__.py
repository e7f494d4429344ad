"""The `bpca` command. Each command imports torch or Streamlit only when it runs."""

import io
import re
import sys

import typer

from bpca.cli import (
    bench,
    check,
    compare,
    dashboard,
    download,
    evaluate,
    explain,
    lab,
    maps,
    segment,
    train,
)
from bpca.cli.console import complain
from bpca.errors import BpcaError

app = typer.Typer(
    help="See, teach and test pooling in neural networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(dashboard.dashboard)
app.command()(maps.maps)
app.command()(segment.segment)
app.command()(explain.explain)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(compare.compare)
app.command()(bench.bench)
app.command()(check.check)
app.command()(download.download)
app.add_typer(lab.app, name="lab")


def main() -> None:
    """Run a command. Bad input, a failing disk or a full memory gives a message and status 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows pipes lack "−", and names can be odd.
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="bpca")
    except (BpcaError, OSError) as error:
        complain(error)
        raise SystemExit(1) from None
    except (MemoryError, RuntimeError) as error:
        # Torch has no class of its own for the CPU's memory running out.
        if isinstance(error, RuntimeError) and not re.search("allocate|out of memory", str(error)):
            raise
        complain(BpcaError("The memory ran out. Try a smaller batch, size or width."))
        raise SystemExit(1) from None
