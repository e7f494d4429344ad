"""Scores against the amount of a change, with their intervals."""

from collections import Counter
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from bpca.data.changes import CHANGES
from bpca.draw.charts import GREY, Charts, faded, frame
from bpca.pooling import POOLINGS

Row = tuple[str, str, float, float, float, float]
"""A network, a change, an amount, and the score with its interval's ends."""

_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")


def _lines(poolings: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """An operator keeps its colour, so networks that share one differ in their dashes."""
    used: Counter[str] = Counter()
    lines = {}
    for name, pooling in poolings.items():
        known = POOLINGS.get(pooling.partition("+")[0])
        colour = known.colour if known else GREY
        lines[name] = {"color": colour, "dash": _DASHES[used[colour] % len(_DASHES)]}
        used[colour] += 1
    return lines


def rule(place: int) -> dict[str, object]:
    """An upright line at one of a change's steps."""
    line = {"color": GREY, "dash": "dot", "width": 2}
    return {
        "type": "line",
        "x0": place,
        "x1": place,
        "y0": 0,
        "y1": 1,
        "yref": "y domain",
        "line": line,
    }


def curve_chart(
    rows: Sequence[Row],
    poolings: Mapping[str, str],
    change: str,
    measure: str,
    marked: float | None = None,
) -> go.Figure:
    """One change's curves. `poolings` gives each network's operator; `marked` is an amount."""
    steps = CHANGES[change].steps
    ticks = ["unchanged", *(f"{amount:g}" for amount in steps[1:])]
    x_axis = {"title": CHANGES[change].unit, "tickvals": list(range(len(steps))), "ticktext": ticks}
    figure = frame(x_axis | {"zeroline": False}, {"title": measure})
    for number, (name, line) in enumerate(_lines(poolings).items()):
        own = [row[2:] for row in rows if row[:2] == (name, change)]
        if not own:
            continue
        amounts, scores, lows, highs = zip(*own, strict=True)
        x, label = [steps.index(amount) for amount in amounts], name.replace("<", "&lt;")
        band = {"fill": "toself", "fillcolor": faded(line["color"], 0.13), "line": {"width": 0}}
        quiet = {"mode": "lines", "hoverinfo": "skip", "showlegend": False, "legendgroup": name}
        figure.add_scatter(x=x + x[::-1], y=highs + lows[::-1], **band, **quiet)
        figure.add_scatter(
            x=x,
            y=scores,
            name=label,
            legendgroup=name,
            mode="lines+markers",
            line=line,
            marker={"symbol": _SYMBOLS[number % len(_SYMBOLS)], "size": 8},
            customdata=list(zip(lows, highs, strict=True)),
            hovertemplate="%{y:.3f} (%{customdata[0]:.3f} to %{customdata[1]:.3f})",
            showlegend=True,
        )
    if marked is not None:
        figure.add_shape(rule(steps.index(marked)))
    return figure


def curve_charts(
    rows: Sequence[Row], poolings: Mapping[str, str], measure: str, note: str
) -> Charts:
    """A chart for each change, all on one scale."""
    scale = [min(row[4] for row in rows) - 0.01, max(row[5] for row in rows) + 0.01]
    charts = {
        CHANGES[change].label: curve_chart(rows, poolings, change, measure).update_yaxes(
            range=scale
        )
        for change in dict.fromkeys(row[1] for row in rows)
    }
    return Charts("Scores as the picture changes", charts, note)
