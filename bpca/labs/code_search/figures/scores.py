"""Trained models beside BM25: their MRR, and their curves."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import plotly.graph_objects as go

from bpca.draw.charts import GREY, frame
from bpca.draw.findings import Findings
from bpca.labs.code_search.scoring import RetrievalScores
from bpca.labs.code_search.settings import POOLS
from bpca.labs.code_search.study import Study
from bpca.labs.code_search.training import Result
from bpca.pooling import POOLINGS

COLOURS = {name: POOLINGS[name].colour for name in ("max", "bpca")}
COLOURS |= {"mean": POOLINGS["avg"].colour, "attention": "#AA4499"}


class Line(NamedTuple):
    """A row of a chart or a table. BM25 has no result, and a model that was not run no scores."""

    label: str
    scores: RetrievalScores | None
    result: Result | None = None
    published: float | None = None

    @property
    def colour(self) -> str:
        return COLOURS[self.result.settings.pooling] if self.result else GREY

    def cells(self, study: Study) -> dict[str, str]:
        cells = {"Test MRR": "…" if self.result else "not run", "95% interval": ""}
        if scores := self.scores:
            mean, low, high = (f"{value:.3f}" for value in scores.mrr)
            cells = {"Test MRR": mean, "95% interval": f"{low}–{high}"}
        cells["Single"] = f"{scores.one_answer.mean:.3f}" if scores else ""
        if study.seen:
            cells["Unseen"] = f"{scores.unseen.mean:.3f}" if scores and scores.unseen else ""
        return cells | {
            "Dev": f"{self.result.dev_mrr:.3f}" if self.result else "",
            "Seconds": f"{self.result.seconds:.1f}" if self.result else "",
        }

    def numbers(self) -> dict[str, Any]:
        row: dict[str, Any] = {"model": self.label}
        for name, estimate in asdict(self.scores).items() if self.scores else ():
            names = name, f"{name}_low", f"{name}_high"
            row |= dict(zip(names, estimate or [None] * 3, strict=True))
        if result := self.result:
            row |= {"dev_mrr": result.dev_mrr, "kept_epoch": result.kept, "seconds": result.seconds}
            row |= asdict(result.settings) | {"margin": result.settings.hinge_margin}
            for number, epoch in enumerate(result.history, 1):
                row |= {f"{name}_{number}": value for name, value in epoch._asdict().items()}
        return row


def _span(values: Sequence[float]) -> list[float]:
    """An axis for MRR, wide enough that noise does not look like a difference."""
    return [min(values, default=0) - 0.02, max(values, default=1) + 0.02]


def interval_chart(lines: Sequence[Line], height: int = 0) -> go.Figure:
    """A dot and its interval for each line, and a diamond for a published figure."""
    rows = {"tickvals": list(range(len(lines))), "ticktext": [line.label for line in lines]}
    rows |= {"range": [len(lines) - 0.5, -0.5], "zeroline": False, "showgrid": False}
    values = [value for line in lines for value in (line.scores.mrr if line.scores else ())]
    span = _span(values + [line.published for line in lines if line.published])
    chart = frame(
        {"title": "Test MRR", "showgrid": True, "range": span},
        rows,
        height or 110 + 34 * len(lines),
    )
    own = {"showlegend": False, "hovertemplate": "%{x:.3f}<extra></extra>"}
    for row, line in enumerate(lines):
        if line.scores:
            mean, *ends = line.scores.mrr
            stroke, dot = {"color": line.colour, "width": 3}, {"color": line.colour, "size": 11}
            chart.add_scatter(x=ends, y=[row, row], mode="lines", line=stroke, **own)
            chart.add_scatter(x=[mean], y=[row], mode="markers", marker=dot, **own)
    if quoted := {row: line.published for row, line in enumerate(lines) if line.published}:
        diamond = {"symbol": "diamond-open", "size": 11, "color": GREY, "line": {"width": 2}}
        named = own | {"name": "Published on StaQC (quoted)", "showlegend": True}
        places = {"x": list(quoted.values()), "y": list(quoted)}
        chart.add_scatter(mode="markers", marker=diamond, **places, **named)
    return chart


def _curves(results: Sequence[Result]) -> dict[str, go.Figure]:
    epochs = results[0].settings.epochs
    x = {"title": "Epoch", "range": [0.7, epochs + 0.3]}
    x |= {"tickvals": list(range(1, epochs + 1, 1 + epochs // 11))}
    losses = frame(x, {"rangemode": "tozero"}, 280).update_layout(showlegend=False)
    span = _span([epoch.dev_mrr for result in results for epoch in result.history])
    ranks = frame(x, {"range": span}, 280).update_layout(showlegend=False)
    for result in results:
        training, dev, mrr = zip(*result.history, strict=True)
        colour, name = COLOURS[result.settings.pooling], POOLS[result.settings.pooling]
        numbers, dots = list(range(1, len(mrr) + 1)), {"color": colour, "size": 5}
        shared = {"x": numbers, "mode": "lines+markers", "name": name, "marker": dots}
        losses.add_scatter(y=training, line={"color": colour, "dash": "dot"}, **shared)
        losses.add_scatter(y=dev, line={"color": colour}, **shared)
        ranks.add_scatter(y=mrr, line={"color": colour}, **shared)
        ring = {"color": colour, "size": 14, "symbol": "circle-open", "line": {"width": 2}}
        ranks.add_scatter(x=[result.kept], y=[result.dev_mrr], marker=ring, mode="markers", name="")
    return {"Loss: training dotted, dev solid": losses, "Dev MRR: the ringed epoch is kept": ranks}


def protocol(study: Study) -> str:
    """What the table's figures mean."""
    seen = f" “Unseen” leaves out the {study.seen} that are also in training."
    return (
        f"{study.data} Each of {study.questions:,} test questions meets 49 training snippets, 20 "
        "times. MRR scores a question's best placed answer, as published; “Single” scores "
        f"each alone.{seen if study.seen else ''}"
    )


def findings(study: Study) -> Findings:
    """Models that differ only in their pooling, as far as they are trained."""
    lines = [Line(result.settings.label, result.test, result) for result in study.results]
    lines.append(Line("BM25", study.bm25))
    margins = ", ".join(f"{result.settings.hinge_margin:g}" for result in study.results)
    several = len(set(margins.split(", "))) > 1
    losses = (
        f"Margins {margins}, so the losses do not compare." if several else f"Margin {margins}."
    )
    return Findings(
        "Code search: pooling over tokens",
        [{"Test MRR, with its 95% interval": interval_chart(lines, 280), **_curves(study.results)}],
        [{"Model": line.label, **line.cells(study)} for line in lines],
        [line.numbers() for line in lines],
        f"{protocol(study)} {losses}",
    )
