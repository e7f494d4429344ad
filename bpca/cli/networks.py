"""`--checkpoint timm:NAME` and `FILE.py:NAME`, with the options that describe such a network."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bpca.cli.console import err
from bpca.errors import BpcaError
from bpca.files import readable

if TYPE_CHECKING:
    from bpca.analysis.entries import Entry

ORDER = "bpca.order"
"""The key in a command's `context.meta` for its parameters' names, in the order they were typed."""

_TIMMS = "timm's"
_OPTIONS = {
    "weights": (Path, "FILE", "A .safetensors file or a state dict.", f"{_TIMMS}, or untrained"),
    "size": (int, "PIXELS", "The side of its pictures.", f"{_TIMMS}, or 224 if it takes that"),
    "mean": (str, "R,G,B", "What to subtract from values in [0, 1].", f"{_TIMMS}, or ImageNet's"),
    "std": (str, "R,G,B", "What to divide by next.", f"{_TIMMS}, or ImageNet's"),
    "classes": (
        str,
        "NAMES",
        "In the order of its outputs: a,b,c, or a file with one a line, or their number.",
        f"{_TIMMS}, ImageNet's for 1,000, or numbers",
    ),
}


@dataclass(frozen=True)
class Described:
    """What a command line says of its networks. A command takes it as `described`."""

    values: Sequence[tuple[int, str, Any]]
    """How many `--checkpoint` came before it, the option, and its value."""

    def entry(self, name: str) -> "Entry":
        return self.entries([name])[0]

    def entries(self, names: Sequence[str]) -> list["Entry"]:
        """Each different network once, under a name of its own."""
        from bpca.analysis import networks, outside

        owners = [index for index, name in enumerate(names) if outside.names_code(name)]
        options = self._by_owner(owners)
        found: dict[str, Entry] = {}
        for index, name in enumerate(names):
            entry = _open(name, options[index]) if index in owners else networks.find(name)
            if any(other.name == entry.name and other != entry for other in found.values()):
                name = f"{entry.name} #{index + 1}"
                entry = replace(entry, name=name, family=f"{entry.family} #{index + 1}")
            found[entry.name] = entry
        return list(found.values())

    def _by_owner(self, owners: list[int]) -> dict[int, dict[str, Any]]:
        """With several such networks, an option belongs to the `--checkpoint` before it."""
        options: dict[int, dict[str, Any]] = {index: {} for index in owners}
        for count, option, value in self.values:
            owner = owners[0] if len(owners) == 1 else count - 1
            if owner not in options or option in options[owner]:
                raise BpcaError(
                    f"--{option} describes one network: give it once, after its own "
                    "--checkpoint timm:NAME or --checkpoint FILE.py:NAME."
                )
            options[owner][option] = value
        return options


def describes_networks(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the five options, which reach it together as its argument `described`."""

    @wraps(command)
    def run(context: typer.Context, **arguments: Any) -> None:
        given = {option: iter(arguments.pop(option) or ()) for option in _OPTIONS}
        order = context.meta[ORDER]
        values = [
            (order[:at].count("checkpoint"), option, next(given[option]))
            for at, option in enumerate(order)
            if option in given
        ]
        command(**arguments, described=Described(values))

    own = inspect.signature(command).parameters
    parameters = [each for name, each in own.items() if name != "described"]
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters.append(inspect.Parameter("context", keyword, annotation=typer.Context))
    for name, (kind, metavar, words, default) in _OPTIONS.items():
        panel = "For --checkpoint timm:NAME or FILE.py:NAME"
        option = typer.Option(
            metavar=metavar, help=words, show_default=default, rich_help_panel=panel
        )
        annotation = Annotated[list[kind] | None, option]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _open(source: str, options: Mapping[str, Any]) -> "Entry":
    """Open a network, and say how it is fed, as that may be a guess."""
    from bpca.analysis import outside

    entry = outside.open_network(
        source,
        options.get("weights"),
        size=options.get("size"),
        mean=_numbers("mean", options.get("mean")),
        std=_numbers("std", options.get("std")),
        classes=_classes(options.get("classes")),
    )
    err.print(outside.describe(entry))
    return entry


def _numbers(option: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [*map(float, text.strip("()[]").replace(",", " ").split())]
    except ValueError:
        raise BpcaError(f"--{option} takes numbers, as in 0.5,0.5,0.5, not {text!r}.") from None


def _classes(text: str | None) -> int | list[str] | None:
    from bpca.data.legends import read_legend

    if text is None:
        return None
    if text.isdecimal():
        return int(text)
    if "," in text or not (Path(text).suffix or Path(text).is_file()):
        return [name.strip() for name in text.split(",") if name.strip()]
    if not (legend := read_legend(Path(text))):
        raise BpcaError(f"There is no file {readable(text)} with a class's name on each line.")
    order = legend.values or range(len(legend.names))
    return [name for _, name in sorted(zip(order, legend.names, strict=True))]
