"""What the Plotly charts share: a frame that reads on a phone and in both themes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from PIL import ImageColor

GREY = "#888888"


@dataclass(frozen=True)
class Charts:
    """Charts under their headings, as one figure."""

    title: str
    charts: Mapping[str, go.Figure]
    note: str = ""


def frame(x: Mapping[str, Any], y: Mapping[str, Any], height: int = 380) -> go.Figure:
    """An empty chart with these axes, its legend above it."""
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0}
    fixed = {"fixedrange": True}  # A drag on a phone then scrolls the page.
    layout = {"xaxis": {**x, **fixed}, "yaxis": {**y, **fixed}, "legend": legend, "height": height}
    return go.Figure(layout=layout | {"margin": {"l": 0, "r": 0, "t": 10, "b": 0}})


def faded(colour: str, opacity: float) -> str:
    """A named or `#RRGGBB` colour, partly transparent."""
    red, green, blue = ImageColor.getrgb(colour)[:3]
    return f"rgba({red},{green},{blue},{opacity:.2f})"


def dot_plot(
    runs: Mapping[str, np.ndarray], colours: Mapping[str, str], title: str, digits: str = ".0%"
) -> go.Figure:
    """A row for each name: one dot a run, and a bar at their mean."""
    rows = {"tickvals": list(range(len(runs))), "ticktext": list(runs), "showgrid": False}
    rows |= {"range": [len(runs) - 0.5, -0.5], "zeroline": False}
    x = {"title": title, "tickformat": digits, "showgrid": True}
    figure = frame(x, rows, 80 + 44 * len(runs))
    for row, (name, values) in enumerate(runs.items()):
        hover = {"hovertemplate": f"%{{x:.1{digits[-1]}}}<extra></extra>"}
        dots = {"color": colours[name], "size": 7, "opacity": 0.5}
        spread = row + np.linspace(-0.22, 0.22, len(values))
        figure.add_scatter(x=values, y=spread, mode="markers", marker=dots, **hover)
        line = {"color": colours[name], "width": 4}
        ends = [row - 0.38, row + 0.38]
        figure.add_scatter(x=[values.mean()] * 2, y=ends, mode="lines", line=line, **hover)
    return figure.update_layout(showlegend=False)
