"""An experiment over repeated runs, as a page shows it and a command prints it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from bpca.draw.charts import Charts, faded, frame
from bpca.draw.colours import Scale

PERCENT = {"title": "Accuracy", "tickformat": ".0%"}


@dataclass(frozen=True)
class Findings:
    """All text is plain, and may be a user's, but for the charts' headings."""

    title: str
    charts: list[dict[str, go.Figure]]
    """Rows of charts, each under its heading."""
    table: list[dict[str, str]]
    numbers: list[dict[str, Any]]
    """One row a run, unrounded."""
    note: str

    @property
    def figure(self) -> Charts:
        every = {heading: chart for row in self.charts for heading, chart in row.items()}
        return Charts(self.title, every, self.note)


def spread(values: np.ndarray, scale: float = 100, digits: int = 1) -> str:
    """Mean ± standard deviation, in per cent unless `scale` is 1."""
    deviation = values.std(ddof=1) if len(values) > 1 else 0
    return f"{scale * values.mean():.{digits}f}\xa0±\xa0{scale * deviation:.{digits}f}"


def points(difference: float) -> str:
    """A difference of two shares, signed, in percentage points."""
    return f"{100 * difference:+.1f}".replace("-", "−")


def run_rows(counter: str, first: int = 1, /, **columns: Any) -> list[dict[str, Any]]:
    """A numbered row for each run. An array gives each run its own value, and all else repeats."""
    lists = [array.tolist() for array in np.broadcast_arrays(*columns.values())]
    runs = zip(*lists, strict=True)
    return [
        {counter: n, **dict(zip(columns, run, strict=True))} for n, run in enumerate(runs, first)
    ]


def add_runs(chart: go.Figure, name: str, colour: str, x: Any, runs: Any, **line: Any) -> None:
    """The mean of (steps, runs) values, in a band that holds the middle half of the runs."""
    low, high = np.percentile(runs, [25, 75], axis=1)
    outline = {"x": np.r_[x, x[::-1]], "y": np.r_[high, low[::-1]], "fill": "toself"}
    quiet = {"mode": "none", "showlegend": False, "hoverinfo": "skip", "legendgroup": name}
    chart.add_scatter(fillcolor=faded(colour, 0.13), **outline, **quiet)
    style = {"mode": "lines", "line": {"color": colour, **line}, "legendgroup": name}
    chart.add_scatter(x=x, y=np.mean(runs, axis=1), name=name, **style)


def mosaic(rows: Mapping[str, np.ndarray], scale: Scale) -> go.Figure:
    """A named row of small square pictures for each (N, side, side) array, all at one size."""
    side = max(pictures.shape[-1] for pictures in rows.values())
    strips = []
    for pictures in rows.values():
        zoom = side // pictures.shape[-1]
        large = pictures.repeat(zoom, 1).repeat(zoom, 2)
        spaced = np.pad(large, [(0, 0), (0, 1), (0, 1)], constant_values=np.nan)
        strips.append(np.hstack(list(spaced)))
    values = np.vstack(strips)[:-1, :-1]
    names = {"tickvals": (side + 1) * np.arange(len(rows)) + side / 2, "ticktext": list(rows)}
    y = {"autorange": "reversed", "showgrid": False, "zeroline": False, "scaleanchor": "x"}
    x = {"visible": False, "constrain": "domain", "constraintoward": "left"}
    chart = frame(x, y | names | {"constrain": "domain"}, 20 + 56 * len(rows))
    places = {"x": np.arange(values.shape[1]), "y": np.arange(len(values)), "z": values}
    colours = {"colorscale": scale.stops(), "zmin": scale.low, "zmax": scale.high}
    return chart.add_heatmap(showscale=False, hoverinfo="skip", **places, **colours)
