"""`bpca check`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from bpca.cli import options
from bpca.cli.console import out


def check(
    name: Annotated[
        str,
        typer.Argument(help="An operator's name or my_layer.py:MyPool, or several with commas."),
    ],
    as_json: options.Json = False,
    pooling: options.OwnLayers = None,
    device: options.Device = "auto",
) -> None:
    """Test a pooling layer: shapes, constant inputs, gradients, batch independence and speed."""
    from bpca.bench.check import COUNTED_CHANNELS, check_pooling, parameters
    from bpca.devices import pick_device

    options.pooling_names(pooling)
    names, reports = options.pooling_names([name]), []
    for each in names:
        findings, count = check_pooling(each, pick_device(device)), parameters(each)
        reports.append(
            {
                "pooling": each,
                "passed": all(finding.passed for finding in findings),
                "parameters": count,
                "channels": COUNTED_CHANNELS,
                "checks": [asdict(finding) for finding in findings],
            }
        )
        if as_json:
            continue
        for finding in findings:
            line = f"{'ok' if finding.passed else 'FAIL':<5}{finding.check:<20}{finding.detail}"
            out.print(line, style=None if finding.passed else "red")
        if count is not None:
            counted = f"{count:,} parameter{'s' * (count != 1)}"
            out.print(f"{each} has {counted} for {COUNTED_CHANNELS} channels.")
    if as_json:
        out.print(json.dumps(reports if len(names) > 1 else reports[0], indent=2))
    raise typer.Exit(0 if all(report["passed"] for report in reports) else 1)
