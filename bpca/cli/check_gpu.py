"""`bpca check-gpu`."""

import json
from dataclasses import asdict
from enum import StrEnum, auto
from typing import Annotated

import typer

from bpca.cli import options
from bpca.cli.console import out
from bpca.errors import BpcaError


class Part(StrEnum):
    layers = auto()
    training = auto()
    segmentation = auto()
    explanations = auto()


def check_gpu(
    parts: Annotated[
        list[Part] | None, typer.Argument(help="What to check.", show_default="all of them")
    ] = None,
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="An operator or my_layer.py:MyPool, for the layers. Repeat it, or use commas.",
            show_default="the BPCA layers",
        ),
    ] = None,
    size: Annotated[int, typer.Option(help="The side of the pictures and the timed maps.")] = 128,
    repeats: Annotated[int, typer.Option(help="Timings to take the median of.")] = 9,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Check that a GPU gives the CPU's answers, and measure its speed."""
    import torch

    from bpca.bench import agreement, gpu_layers, gpu_networks
    from bpca.bench.costs import Setting
    from bpca.devices import describe

    if size % 16 or not 32 <= size <= 256:
        raise BpcaError(f"The size must be a multiple of 16, 32 to 256, not {size}.")
    names = options.pooling_names(pooling) or gpu_layers.FAMILY
    setting = Setting(agreement.gpu_to_check(device), repeats=repeats)
    checks = {
        Part.layers: gpu_layers.check_layers(names, setting, size),
        Part.training: gpu_layers.check_training(setting, size),
        Part.segmentation: gpu_networks.check_segmentation(setting, size),
        Part.explanations: gpu_networks.check_explanations(setting, size),
    }
    about = {"device": describe(setting.device), "torch": torch.__version__}
    if not as_json:
        out.print(f"The {about['device']} against the CPU, with torch {about['torch']}.")
    lines = []
    for part in dict.fromkeys(parts or Part):
        for line in checks[part]:
            lines.append(line)
            if not as_json:
                fails = isinstance(line, agreement.Agreement) and not line.passed
                out.print(str(line), style="red" if fails else None)
    passed, sentence = agreement.verdict(lines)
    if as_json:
        checked = [line for line in lines if isinstance(line, agreement.Agreement)]
        found = {
            "checks": [asdict(line) | {"passed": line.passed} for line in checked],
            "speeds": [asdict(line) for line in lines if isinstance(line, agreement.Speed)],
            "skipped": [asdict(line) for line in lines if isinstance(line, agreement.Skipped)],
        }
        out.print(json.dumps(about | {"passed": passed} | found, indent=2))
    else:
        out.print(sentence)
    raise typer.Exit(0 if passed else 1)
