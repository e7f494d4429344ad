"""Charts of trainings and comparisons. An operator keeps its colour; dashes tell runs apart."""

import html
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from statistics import mean
from typing import Any, NamedTuple

import plotly.graph_objects as go

from bpca.analysis.claims import Headline
from bpca.analysis.comparison import PoolingComparison
from bpca.analysis.paired import Difference
from bpca.analysis.thesis import Quoted
from bpca.draw.charts import GREY, frame
from bpca.pooling import POOLINGS
from bpca.training.result import PHASES, UNPOOL
from bpca.views.results.report import heading

MEASURES = {"accuracy": "Accuracy", "loss": "Loss", "miou": "mIoU", "dice": "Dice"}
CLOCKS = {"epoch": "Epochs", "cpu_seconds": "CPU minutes", "seconds": "Wall minutes"}

_DASHES = ("solid", "dash", "dot", "dashdot")
_PATTERNS = ("", "/", ".", "x")


class Series(NamedTuple):
    """One run in a chart."""

    name: str
    pooling: str
    history: list[dict[str, Any]]
    iou: Mapping[str, float | None]


def label(pooling: str) -> str:
    """An operator's name for people."""
    base = pooling.removesuffix(UNPOOL)
    return (POOLINGS[base].label if base in POOLINGS else base) + " + unpooling" * (base != pooling)


def _colour(pooling: str) -> str:
    known = POOLINGS.get(pooling.removesuffix(UNPOOL))
    return known.colour if known else GREY


def _styled(runs: Sequence[Series]) -> Iterator[tuple[Series, int]]:
    seen: Counter[str] = Counter()
    for run in runs:
        yield run, seen[_colour(run.pooling)] % len(_DASHES)
        seen[_colour(run.pooling)] += 1


def headline_chart(lines: Sequence[Headline]) -> go.Figure:
    """Our accuracies as bars, and the thesis's as marks in the place of the layer that it used."""
    x = {"title": "Accuracy", "tickformat": ".0%", "range": [0, 1]}
    figure = frame(x, {"autorange": "reversed"}, 110 + 22 * len(lines))
    for pooling in dict.fromkeys(line.pooling for line in lines):
        own = [line for line in lines if line.pooling == pooling]
        where = {"y": [line.experiment.replace(", ", "<br>") for line in own], "orientation": "h"}
        figure.add_bar(
            **where,
            x=[line.ours for line in own],
            name=f"{label(pooling)}, ours",
            offsetgroup=pooling,
            marker_color=_colour(pooling),
            texttemplate="%{x:.1%}",
            textposition="inside",
            insidetextanchor="middle",
            textfont_color="white",
            hovertemplate="%{x:.2%}",
        )
        figure.add_scatter(
            **where,
            x=[line.quoted for line in own],
            name="Thesis, quoted",
            mode="markers",
            offsetgroup=pooling,
            showlegend=pooling == lines[0].pooling,
            legendgroup="thesis",
            marker={
                "symbol": "diamond",
                "size": 12,
                "color": "white",
                "line": {"color": "#222", "width": 2},
            },
            hovertemplate="%{x:.2%}",
        )
    return figure.update_layout(barmode="group", scattermode="group", scattergap=0.2, bargap=0.2)


def curves_chart(runs: Sequence[Series], measure: str, clock: str) -> go.Figure:
    """One of `MEASURES` after each epoch, against one of `CLOCKS`."""
    title = f"{MEASURES[measure]}, {'training' if measure == 'loss' else 'validation'}"
    y = {"title": title} | ({"tickformat": ".0%"} if measure == "accuracy" else {})
    figure = frame({"title": CLOCKS[clock], "rangemode": "tozero"}, y)
    for run, style in _styled(runs):
        steps = (1 if clock == "epoch" else row[clock] / 60 for row in run.history)
        figure.add_scatter(
            x=list(accumulate(steps)),
            y=[row.get(measure) for row in run.history],
            name=html.escape(run.name),
            mode="lines+markers",
            marker_size=4,
            line={"color": _colour(run.pooling), "dash": _DASHES[style]},
        )
    return figure.update_layout(showlegend=True)


def class_chart(runs: Sequence[Series]) -> go.Figure:
    """Each class's IoU."""
    figure = frame({"type": "category"}, {"title": "IoU", "range": [0, 1]}, 300)
    for run, style in _styled(runs):
        figure.add_bar(
            x=[html.escape(name) for name in run.iou],
            y=list(run.iou.values()),
            name=html.escape(run.name),
            texttemplate="%{y:.3f}",
            marker={"color": _colour(run.pooling), "pattern_shape": _PATTERNS[style]},
        )
    return figure.update_layout(showlegend=True)


def phases_chart(comparison: PoolingComparison, quoted: Mapping[str, list[Quoted]]) -> go.Figure:
    """Accuracy after each phase: ours as solid lines, the thesis's as dotted ones."""
    figure = frame(
        {"title": "After phase"},
        {"title": "Accuracy", "tickformat": ".0%", "rangemode": "tozero"},
        420,
    )
    for pooling, runs in comparison.by_pooling.items():
        values = [mean(run.phases[phase]["accuracy"] for run in runs) for phase in PHASES]
        name = html.escape(label(pooling))
        figure.add_scatter(x=PHASES, y=values, name=name, line_color=_colour(pooling))
    for pooling, figures in quoted.items():
        figure.add_scatter(
            x=PHASES,
            y=[each.accuracy for each in figures],
            name=f"{label(pooling)}, thesis (quoted)",
            line={"color": _colour(pooling), "dash": "dot"},
            marker={"symbol": "diamond-open", "size": 9},
        )
    return figure


def differences_chart(found: Sequence[Difference], baseline: str) -> go.Figure:
    """One measure's differences, with a thick bar over pictures and a thin one over seeds."""
    measure = found[0].measure
    scale = 100 if measure == "accuracy" else 1
    title = html.escape(f"{heading(measure)}, minus {label(baseline)}’s")
    figure = frame({"title": title}, {"autorange": "reversed"}, 130 + 44 * len(found))
    for difference in found:
        name, colour = html.escape(label(difference.pooling)), _colour(difference.pooling)
        for ends, width in ((difference.over_seeds, 2), (difference.over_pictures, 10)):
            if ends:
                line = {"color": colour, "width": width}
                figure.add_scatter(
                    x=[scale * end for end in ends],
                    y=[name] * 2,
                    mode="lines",
                    line=line,
                    hoverinfo="x",
                )
        figure.add_scatter(
            x=[scale * difference.difference],
            y=[name],
            marker={"size": 12, "color": "white", "line": {"color": colour, "width": 3}},
            hovertemplate=f"%{{x:+.3f}}: {difference.verdict}<extra></extra>",
        )
    return figure.add_vline(0, line_color=GREY).update_layout(showlegend=False)
