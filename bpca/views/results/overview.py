"""Which pooling, when: the outcomes as a chart and as a table."""

from collections.abc import Sequence
from itertools import groupby

import plotly.graph_objects as go

from bpca.analysis.overview import RIVALS, Outcome
from bpca.analysis.paired import UNCLEAR
from bpca.analysis.robustness import widest
from bpca.analysis.robustness_study import with_interval
from bpca.draw.charts import GREY, frame
from bpca.pooling import POOLINGS

_NAMES = {"avg": "the average", "bpca": "BPCA"}


def verdict(outcome: Outcome) -> str:
    """Who clearly beats max, and whom max clearly beats."""
    ahead, behind = ([_NAMES[name] for name in outcome.those(v)] for v in ("higher", "lower"))
    parts = []
    if ahead:
        parts.append(f"{ahead[0]} beats max" if len(ahead) == 1 else "both beat max")
    if behind:
        parts.append(f"max beats {behind[0] if len(behind) == 1 else 'both'}")
    words = "; ".join(parts) or UNCLEAR
    return words[0].upper() + words[1:]


def _seeds(outcome: Outcome) -> str:
    return {0: "", 1: " (1 seed)"}.get(outcome.seeds, f" ({outcome.seeds} seeds)")


def rows(outcomes: Sequence[Outcome]) -> list[dict[str, str]]:
    """Each experiment's verdict, the differences from max with their intervals, and max's score."""
    return [
        {
            "When": f"{outcome.when}: {outcome.experiment}{_seeds(outcome)}",
            "Verdict": verdict(outcome),
        }
        | {f"{POOLINGS[name].label} less max": with_interval(outcome.gaps[name]) for name in RIVALS}
        | {"Max": f"{outcome.measure} {outcome.baseline:.3f}"}
        for outcome in outcomes
    ]


def numbers(outcomes: Sequence[Outcome]) -> list[dict[str, object]]:
    """The same unrounded, one row for each difference."""
    return [
        {"when": o.when, "experiment": o.experiment, "seeds": o.seeds, "measure": o.measure}
        | {"max": o.baseline, "pooling": name, "difference": gap.difference}
        | dict(zip(("low", "high"), widest(gap), strict=True))
        | {"verdict": gap.verdict}
        for o in outcomes
        for name, gap in o.gaps.items()
    ]


def chart(outcomes: Sequence[Outcome]) -> go.Figure:
    """A row for each experiment under its heading. A dot is filled if its difference is clear."""
    labels, places = [], []
    for when, group in groupby(outcomes, lambda outcome: outcome.when):
        labels.append(f"<b>{when}</b>")
        for outcome in group:
            places.append(len(labels))
            labels.append(outcome.experiment)
    y = {"tickvals": list(range(len(labels))), "ticktext": labels, "showgrid": False}
    y |= {"range": [len(labels) - 0.4, -0.6], "zeroline": False, "automargin": True}
    x = {"title": "Score less max’s", "showgrid": True, "tickformat": ".2f"}
    figure = frame(x, y, 100 + 24 * len(labels))
    for name, offset in zip(RIVALS, (-0.19, 0.19), strict=True):
        colour, gaps = POOLINGS[name].colour, [outcome.gaps[name] for outcome in outcomes]
        at = [place + offset for place in places]
        figure.add_scatter(
            x=[end for gap in gaps for end in (*widest(gap), None)],
            y=[end for place in at for end in (place, place, None)],
            mode="lines",
            name=POOLINGS[name].label,
            line={"color": colour, "width": 3},
            hoverinfo="skip",
        )
        fills = ["white" if gap.verdict == UNCLEAR else colour for gap in gaps]
        figure.add_scatter(
            x=[gap.difference for gap in gaps],
            y=at,
            mode="markers",
            marker={"size": 9, "color": fills, "line": {"color": colour, "width": 2}},
            hovertext=[f"{gap.measure} {with_interval(gap)}" for gap in gaps],
            hoverinfo="text",
            showlegend=False,
        )
    return figure.add_vline(0, line_color=GREY).update_layout(legend_itemclick=False)
