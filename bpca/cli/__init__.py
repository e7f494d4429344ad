"""The `bpca` command. Each command imports torch or Streamlit only when it runs."""

import io
import re
import sys
from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperCommand

from bpca.cli.console import complain
from bpca.cli.listing import registry_names
from bpca.cli.networks import ORDER
from bpca.errors import BpcaError

COMMANDS = [
    "bpca.cli.dashboard:dashboard",
    "bpca.cli.export:export",
    "bpca.views.feature_maps.command:maps",
    "bpca.views.segmentation.command:segment",
    "bpca.views.explanations.command:explain",
    "bpca.views.playground.command:playground",
    "bpca.cli.train:train",
    "bpca.cli.evaluate:evaluate",
    "bpca.views.robustness.command:robustness",
    "bpca.views.results.command:compare",
    "bpca.cli.bench:bench",
    "bpca.cli.check:check",
    "bpca.cli.check_gpu:check_gpu",
    "bpca.cli.download:download",
]
LABS = [
    "bpca.labs.code_search.command:code_search",
    "bpca.labs.few_labels.command:few_labels",
    "bpca.labs.evolution.command:evolution",
]
LISTED = re.compile(r"<([\w.]+):(\w+)>")


class _Command(TyperCommand):
    """Its help lists a registry's names in place of `<module:REGISTRY>`, when it is asked for."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        *_, typed = self.make_parser(context).parse_args(list(args))
        context.meta[ORDER] = [parameter.name for parameter in typed]
        return super().parse_args(context, args)

    def format_help(self, context: Any, formatter: Any) -> None:
        for option in self.params:
            if text := getattr(option, "help", None):
                listed = LISTED.sub(lambda m: ", ".join(registry_names(*m.groups())), text)
                vars(option)["help"] = listed
        super().format_help(context, formatter)


def _group(commands: list[str], about: str) -> typer.Typer:
    group = typer.Typer(
        help=about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for command in commands:
        group.command(cls=_Command)(resolve_name(command))
    return group


def main() -> None:
    """Run a command. Bad input, a failing disk or a full memory gives a message and status 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows pipes lack "−", and names can be odd.
            stream.reconfigure(errors="replace")
    app = _group(COMMANDS, "See, teach and test pooling in neural networks.")
    app.add_typer(_group(LABS, "Run one of the smaller labs."), name="lab")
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
