"""`bpca bench`."""

import json
from dataclasses import asdict
from enum import StrEnum, auto
from functools import partial
from itertools import groupby, product
from typing import Annotated, Any

import typer

from bpca.cli import options
from bpca.cli.console import out, print_table, reporting
from bpca.progress import tracked


class Suite(StrEnum):
    layers = auto()
    unet = auto()
    scaling = auto()


_COLUMNS = {
    "pooling": ("Pooling", "{}"),
    "milliseconds": ("ms", "{:.2f}"),
    "time_ratio": ("Time", "{:.2f}×"),
    "peak_megabytes": ("Peak MB", "{:.1f}"),
    "memory_ratio": ("Memory", "{:.2f}×"),
    "kept_share": ("Kept / input", "{:.2f}"),
    "time_growth": ("Time at 10×", "{:.1f}×"),
    "memory_growth": ("Memory at 10×", "{:.1f}×"),
    "step_milliseconds": ("Step ms", "{:.1f}"),
    "step_ratio": ("Step", "{:.2f}×"),
    "inference_milliseconds": ("Inference ms", "{:.1f}"),
    "inference_ratio": ("Inference", "{:.2f}×"),
    "parameters": ("Parameters", "{:,}"),
}


def bench(
    suite: Annotated[
        Suite,
        typer.Argument(help="Layers alone, a U-Net's step and inference, or ten times the size."),
    ] = Suite.layers,
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="An operator or my_layer.py:MyPool. Repeat it, or use commas.",
            show_default="all for layers, else bpca",
        ),
    ] = None,
    shape: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N,C,H,W",
            help="The input. It may be given several times.",
            show_default="1,64,224,224; for unet 16,3,128,128",
        ),
    ] = None,
    dtype: Annotated[str, typer.Option(help="float64, float32, float16 or bfloat16.")] = "float32",
    repeats: Annotated[int, typer.Option(help="Timings to take the median of.")] = 9,
    cpu_time: Annotated[
        bool, typer.Option("--cpu-time", help="Count one thread's CPU time, on a busy machine.")
    ] = False,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Measure operators' time and memory, forward plus backward, as ratios to max pooling."""
    import torch

    from bpca.bench import costs
    from bpca.devices import describe
    from bpca.pooling import POOLINGS

    names = options.pooling_names(pooling) or (list(POOLINGS) if suite == "layers" else ["bpca"])
    default = "16,3,128,128" if suite is Suite.unet else "1,64,224,224"
    shapes = [costs.parse_shape(text) for text in shape or [default]]
    setting = costs.choose_setting(device, dtype, repeats, cpu_time)
    runs: list[Any] = [partial(costs.network_costs, names, size) for size in shapes]
    if suite is not Suite.unet:
        measure = costs.layer_costs if suite == "layers" else costs.growths
        runs = [
            partial(measure, names, *case)
            for case in product(shapes, costs.layouts(setting.device))
        ]
    with reporting("Measuring") as report:
        rows = [asdict(row) for run in tracked(runs, report) for row in run(setting)]
    about = {
        "device": describe(setting.device),
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
        "dtype": dtype,
        "repeats": repeats,
    }
    if as_json:
        out.print(json.dumps({"suite": suite, **about, "results": rows}, indent=2))
        return
    out.print(", ".join(f"{key} {value}" for key, value in about.items()))
    _print_tables(rows)


def _print_tables(rows: list[dict[str, Any]]) -> None:
    keys = [key for key in _COLUMNS if key in rows[0]]
    for title, group in groupby(rows, lambda row: f"{row['shape']} {row.get('layout', '')}"):
        out.print(f"\n{title.strip()}", style="bold")
        cells = ([_COLUMNS[key][1].format(row[key]) for key in keys] for row in group)
        print_table([_COLUMNS[key][0] for key in keys], cells)
