"""The Results page's tables, as rows of plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

from bpca.analysis import thesis
from bpca.analysis.claims import Finding
from bpca.analysis.paired import Difference
from bpca.analysis.results import Training
from bpca.analysis.robustness import widest
from bpca.training.result import PHASES
from bpca.views.results.report import interval, number
from bpca.views.results.result_charts import label

Rows = list[dict[str, str]]

_COLUMNS = {"accuracy": "Accuracy %", "loss": "Loss", "miou": "mIoU", "dice": "Dice"}


def held_out_scores(run: Training) -> tuple[str, dict[str, Any]]:
    """A run's test scores, or its validation scores while it has no others."""
    split = "test" if "test" in run.card.scores else "validation"
    return split, run.card.scores.get(split, {})


def run_rows(runs: Sequence[Training]) -> Rows:
    """Each run's scores, beside the thesis's where a bundled run repeats one of its own."""
    rows = []
    for run in runs:
        card, (split, scores) = run.card, held_out_scores(run)
        scores = scores | ({"loss": run.test.loss} if run.test else {})
        row = {"Run": run.name, "Split": split}
        row |= {title: number(k, scores[k]) for k, title in _COLUMNS.items() if k in scores}
        row["CPU minutes"] = f"{sum(r['cpu_seconds'] for r in card.history) / 60:.1f}"
        layer = thesis.LAYER if card.pooling == "bpca" else card.pooling
        if run.bundled and (quoted := thesis.SEGMENTATION.get((card.architecture, layer))):
            which = "" if layer == card.pooling else f", with {layer}"
            row["Thesis, quoted: accuracy % (loss)"] = _quoted(quoted) + which
        rows.append(row)
    return rows


def _quoted(figures: thesis.Quoted) -> str:
    return f"{number('accuracy', figures.accuracy)} ({figures.loss:.3f})"


def quoted_phase_rows(quoted: Mapping[str, list[thesis.Quoted]]) -> Rows:
    """The thesis's table of phases, in the form of ours."""
    return [
        {"Pooling": f"{pooling}, thesis (quoted)"}
        | dict(zip(PHASES, map(_quoted, figures), strict=True))
        for pooling, figures in quoted.items()
    ]


def _evidence(found: Difference | float) -> str:
    if isinstance(found, float):
        return f"{found:.2f} times"
    unit = " points" if found.measure == "accuracy" else ""
    ends = interval(found.measure, widest(found))
    seeds = "" if found.over_seeds else "; one seed"
    return f"{number(found.measure, found.difference, '+')}{unit} ({ends}{seeds})"


def claim_rows(findings: Sequence[Finding]) -> Rows:
    """Each test of a claim, with its experiment, its verdict and the wider 95% interval."""
    return [
        {
            "The thesis found": finding.claim,
            "Verdict": finding.verdict,
            "Our experiment": f"{finding.experiment} with {label(finding.layer)}",
            "Against max": _evidence(finding.evidence),
        }
        for finding in findings
    ]


def data_facts(data: Mapping[str, Any]) -> str:
    """A card's account of its data, in sentences."""
    counts = ", ".join(
        f"{data[split]['pictures']:,} {split}"
        for split in ("train", "validation", "test")
        if split in data
    )
    parts = [
        f"{data.get('credit') or data.get('name')}.",
        counts and f"Pictures: {counts}.",
        data.get("notes"),
    ]
    return " ".join(filter(None, parts))
