"""The methods' ranking as charts."""

import numpy as np
import plotly.graph_objects as go

from bpca.analysis.entries import operator
from bpca.analysis.trust import METRICS, RANDOM, STEPS, Ranking
from bpca.cache import cached
from bpca.draw.charts import GREY, frame
from bpca.views.explanations.captions import winner

_OTHERS = "#9DB2C4"


def _span(values: list[float]) -> tuple[float, float]:
    """From zero, with room for the numbers beside the bars."""
    low, high = min(0, *values), max(0, *values)
    room = 0.35 * (high - low) or 1
    return low - room * (low < 0), high + room


def _bar_chart(ranking: Ranking, metric: str) -> go.Figure:
    """From the best. The leaders have the operator's colour, and the control is hatched."""
    values = ranking.ordered(metric)
    colour = operator(ranking.explanation.pooling).colour
    special = dict.fromkeys(ranking.leaders(metric), colour) | {RANDOM: GREY}
    marker = {
        "color": [special.get(name, _OTHERS) for name in values],
        "pattern": {"shape": ["/" if name == RANDOM else "" for name in values]},
    }
    across = {"range": _span(list(values.values()))}
    return frame(across, {"autorange": "reversed", "dtick": 1}, 21 * len(values) + 40).add_bar(
        x=list(values.values()),
        y=[ranking.label(name) for name in values],
        orientation="h",
        marker=marker,
        texttemplate="%{x:#.3g}",
        textposition="outside",
        hoverinfo="skip",
    )


@cached
def bar_charts(ranking: Ranking) -> dict[str, go.Figure]:
    """Each metric's chart, under a heading that names its winner, if it has one."""
    charts = {}
    for metric, about in METRICS.items():
        heading = f"{about.label} ({about.better} is better)  \n{winner(ranking, metric)}"
        charts[heading] = _bar_chart(ranking, metric)
    return charts


def curves(ranking: Ranking, method: str, step: int) -> go.Figure:
    """A map's deletion and insertion curves over the random map's, marked at one step."""
    shares, lines = np.linspace(0, 100, STEPS + 1), []
    sizes = [13 if index == step else 0 for index in range(STEPS + 1)]
    for metric, colour in (("deletion", "#AA4499"), ("insertion", "#44AA99")):
        label = METRICS[metric].label
        own, control = (getattr(ranking.scores[n], f"{metric}_curve") for n in (method, RANDOM))
        dotted = {"color": colour, "dash": "dot", "width": 1.5}
        lines += [
            go.Scatter(x=shares, y=own, name=label, line_color=colour, marker_size=sizes),
            go.Scatter(x=shares, y=control, name="random map", line=dotted, mode="lines"),
        ]
    across = {"title": "Pixels, most important first", "ticksuffix": "%"}
    return frame(across, {"title": "Score"}, 320).add_traces(lines)
