"""Trees as points, in their species' colours."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from bpca.draw.charts import frame
from bpca.labs.few_labels.forest import SPECIES, TRAITS, Mixture
from bpca.labs.few_labels.study import Setup, grow

COLOURS = ("#E69F00", "#2E9E8F", "#5B8FF9", "#D6609A")
HEIGHT = 300


def dots(points: np.ndarray, name: str, **marker: Any) -> go.Scatter:
    """(2, N) points."""
    x, y = points.astype(np.float32)
    return go.Scatter(x=x, y=y, name=name, mode="markers", marker=marker, hoverinfo="name")


def by_species(points: np.ndarray, species: np.ndarray, **marker: Any) -> list[go.Scatter]:
    """A trace for each species, which is a fraction of the size of a colour for each tree."""
    return [
        dots(points[:, species == index], name, color=colour, **marker)
        for index, (name, colour) in enumerate(zip(SPECIES, COLOURS, strict=True))
    ]


def feature_frame(features: np.ndarray) -> go.Figure:
    """An empty feature space, just larger than (2, N) features."""
    x, y = (
        {"title": name, "range": [row.min() - 0.3, row.max() + 0.3], "zeroline": False}
        for name, row in zip(TRAITS, features, strict=True)
    )
    return frame(x, y | {"showgrid": False}, HEIGHT).update_layout(showlegend=False)


def mixture_chart(mixture: Mixture, seed: int) -> go.Figure:
    """A sample of the mixture, and each Gaussian at two standard deviations."""
    forests = grow(Setup(mixture, seed=seed), [seed])
    features, turn = forests.survey.features[0], np.linspace(0, 2 * np.pi, 49)
    chart = feature_frame(features).update_layout(showlegend=True, height=HEIGHT + 50)
    chart.add_traces(by_species(features, forests.species[0], size=4, opacity=0.7))
    for mean, deviation, colour in zip(mixture.means, mixture.deviations, COLOURS, strict=True):
        x, y = mean[:, None] + 2 * deviation[:, None] * np.array([np.cos(turn), np.sin(turn)])
        chart.add_scatter(
            x=x, y=y, mode="lines", line_color=colour, showlegend=False, hoverinfo="skip"
        )
    return chart


def describe(setup: Setup) -> str:
    """The settings, for a title."""
    parts = [
        f"{setup.labels} labels",
        "random mixtures" if setup.mixture is None else "",
        f"features pooled by {setup.pooling}" if setup.pooling else "",
        "pseudo-labels kept" if setup.accumulate else "",
    ]
    return ", ".join(filter(None, parts))
