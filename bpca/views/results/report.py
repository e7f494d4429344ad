"""A comparison as tables: for the terminal and the page, and as CSV, Markdown and LaTeX files."""

import re
from dataclasses import dataclass
from statistics import mean, stdev

from bpca.analysis.comparison import PoolingComparison, Run
from bpca.analysis.paired import Interval
from bpca.draw.tables import csv_bytes

_MOST_MEASURES = 9  # With more classes, each one's IoU is in the CSV and JSON files only.
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
    "−": "$-$",
} | {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass(frozen=True)
class ReportTable:
    """Rows of plain text. Every row has the same keys, which are the columns' titles."""

    title: str
    rows: list[dict[str, str]]


def heading(measure: str) -> str:
    """A measure's name at the head of a column."""
    return {"accuracy": "Accuracy %", "mIoU": "mIoU"}.get(measure, measure[0].upper() + measure[1:])


def number(measure: str, value: float, sign: str = "") -> str:
    """Accuracy in per cent, and other measures to three places."""
    text = f"{100 * value:{sign}.2f}" if measure == "accuracy" else f"{value:{sign}.3f}"
    return text.replace("-", "−")


def interval(measure: str, ends: Interval | None) -> str:
    """An interval of differences."""
    return " to ".join(number(measure, end, "+") for end in ends) if ends else "n/a"


def _spread(measure: str, values: list[float]) -> str:
    if not values:
        return "absent"
    deviation = f" ± {number(measure, stdev(values))}" if len(values) > 1 else ""
    return number(measure, mean(values)) + deviation


def _measures(comparison: PoolingComparison) -> list[str]:
    names = list(dict.fromkeys(name for run in comparison.runs for name in run.scores))
    return [n for n in names if len(names) <= _MOST_MEASURES or not n.startswith("IoU ")]


def _seconds(run: Run, clock: str) -> float:
    return sum(row[clock] for row in run.history)


def _parameters(run: Run) -> str:
    if not run.untrained:
        return f"{run.parameters:,}"
    some = "" if run.untrained == run.parameters else f"{run.untrained:,} "
    return f"{run.parameters:,} ({some}untrained)"


def scores_table(comparison: PoolingComparison) -> ReportTable:
    """Each operator's mean scores, with their standard deviation over the seeds."""
    rows, minutes = [], "CPU minutes" if comparison.clock == "cpu_seconds" else "Minutes"
    for pooling, runs in comparison.by_pooling.items():
        row = {"Pooling": pooling}
        for name in _measures(comparison):
            row[heading(name)] = _spread(name, [r.scores[name] for r in runs if name in r.scores])
        if comparison.recipe:
            row[minutes] = f"{mean(_seconds(run, comparison.clock) for run in runs) / 60:.1f}"
        if runs[0].parameters is not None:
            row["Parameters"] = _parameters(runs[0])
        rows.append(row)
    spread = f", mean ± standard deviation of {len(runs)} seeds" if len(runs) > 1 else ""
    return ReportTable(f"Scores on {comparison.pictures:,} pictures{spread}", rows)


def phases_table(comparison: PoolingComparison) -> ReportTable:
    """A classifier's test accuracy and loss after each phase. It has no rows for a segmenter."""
    rows = [
        {"Pooling": pooling}
        | {
            phase: _spread("accuracy", [run.phases[phase]["accuracy"] for run in runs])
            + f" ({mean(run.phases[phase]['loss'] for run in runs):.3f})"
            for phase in runs[0].phases
        }
        for pooling, runs in comparison.by_pooling.items()
        if runs[0].phases
    ]
    return ReportTable("Test accuracy in % (loss) after each phase", rows)


def differences_table(comparison: PoolingComparison) -> ReportTable:
    """Each operator against the baseline."""
    shown, one_seed = _measures(comparison), len(comparison.runs) == len(comparison.by_pooling)
    caveat = " (one seed)" if one_seed and comparison.recipe else ""
    rows = [
        {
            "Pooling": found.pooling,
            "Measure": heading(found.measure),
            "Difference": number(found.measure, found.difference, "+"),
            "Over pictures": interval(found.measure, found.over_pictures),
        }
        | ({} if one_seed else {"Over seeds": interval(found.measure, found.over_seeds)})
        | {"Verdict": found.verdict + caveat}
        for found in comparison.differences
        if found.measure in shown
    ]
    return ReportTable(f"Differences from {comparison.runs[0].pooling}, with 95% intervals", rows)


def tables(comparison: PoolingComparison) -> list[ReportTable]:
    """Every table that has rows."""
    made = (table(comparison) for table in (scores_table, phases_table, differences_table))
    return [table for table in made if table.rows]


def markdown(table: ReportTable) -> str:
    """A table in which a user's names stay text."""

    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)

    header, *body = (
        f"| {' | '.join(map(escape, cells))} |"
        for cells in (table.rows[0], *(row.values() for row in table.rows))
    )
    rule = "|---" * len(table.rows[0]) + "|"
    return "\n".join([f"{escape(table.title)}:", "", header, rule, *body, ""])


def latex(table: ReportTable) -> str:
    """A table in the style of the booktabs package."""
    escapes = str.maketrans(_LATEX)
    header, *body = (
        " & ".join(cell.translate(escapes) for cell in cells) + r" \\"
        for cells in (table.rows[0], *(row.values() for row in table.rows))
    )
    caption = rf"\caption{{{table.title.translate(escapes)}}}"
    opening = rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}"
    lines = [opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([r"\begin{table}", r"\centering", caption, *lines, r"\end{table}", ""])


def report_names(stem: str) -> list[str]:
    return [stem + end for end in (".json", ".csv", "-differences.csv", ".md", ".tex")]


def report_files(comparison: PoolingComparison, stem: str) -> dict[str, bytes]:
    """Every file of a report, by name. The CSV and JSON files hold the unrounded numbers."""
    scores = [
        {"pooling": run.pooling, "seed": run.seed}
        | run.scores
        | {f"{p} {key}": value for p, each in run.phases.items() for key, value in each.items()}
        | {clock: _seconds(run, clock) for clock in ("seconds", "cpu_seconds") if run.history}
        | ({} if run.parameters is None else {"parameters": run.parameters})
        for run in comparison.runs
    ]
    differences = [
        {"pooling": found.pooling, "baseline": comparison.runs[0].pooling}
        | {"measure": found.measure, "difference": found.difference}
        | dict(zip(("pictures_low", "pictures_high"), found.over_pictures or (), strict=False))
        | dict(zip(("seeds_low", "seeds_high"), found.over_seeds or (), strict=False))
        | {"verdict": found.verdict}
        for found in comparison.differences
    ]
    made = tables(comparison)
    contents = [
        comparison.to_json(),
        csv_bytes(scores),
        csv_bytes(differences),
        "\n".join([f"    {comparison.command}\n", *map(markdown, made)]).encode(),
        "\n".join([r"% Needs \usepackage{booktabs}", *map(latex, made)]).encode(),
    ]
    return dict(zip(report_names(stem), contents, strict=True))
