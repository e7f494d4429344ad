"""Printing and writing robustness curves, for `bpca robustness` and `bpca compare`."""

from typing import TYPE_CHECKING

from bpca.cli.console import out, print_records
from bpca.cli.outputs import OutputFolder
from bpca.draw import Format
from bpca.files import readable

if TYPE_CHECKING:
    from bpca.analysis.robustness_curves import Groups


def file_names(format: Format) -> tuple[str, str, str]:
    """What `deliver` writes: the table, the figure, and every picture's counts."""
    from bpca.analysis.robustness import CURVES

    return "robustness.csv", f"robustness.{format}", CURVES


def deliver(groups: "Groups", outputs: OutputFolder, format: Format) -> None:
    """Write the files, and print the scores with each curve's difference from the first."""
    from bpca.analysis import robustness_curves as curves
    from bpca.analysis.robustness import to_bytes
    from bpca.draw.curves import curve_charts
    from bpca.draw.export import export
    from bpca.draw.tables import csv_bytes

    rows, measure = curves.points(groups), curves.measure(groups)
    note = curves.describe(groups)
    charts = curve_charts(rows, curves.poolings(groups), measure, note)
    contents = (
        csv_bytes(row._asdict() for row in rows),
        export(charts, format),
        to_bytes([run for runs in groups.values() for run in runs]),
    )
    outputs.write_all(dict(zip(file_names(format), contents, strict=True)))
    out.print(f"\n{note}")
    print_records(curves.table(groups))
    if len(groups) > 1:
        out.print(curves.MARKS.format(baseline=next(iter(groups))))
    out.print(f"\nWrote {', '.join(file_names(format))} in {readable(outputs.path)}")
