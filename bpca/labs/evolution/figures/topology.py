"""A network's wiring as it evolves."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go

from bpca.cache import cached
from bpca.draw.charts import GREY, faded, frame
from bpca.draw.findings import PERCENT, Findings, add_runs, run_rows, spread
from bpca.labs.evolution.epnet import GENERATIONS, MOST_NODES, Topologies
from bpca.labs.evolution.figures import BANDS, EVOLVED_COLOUR

_SIGNS = {1: "#D6604D", -1: "#4393C3"}
_STRENGTHS = ((0, 0.3, 1), (0.3, 0.8, 2), (0.8, np.inf, 3.5))  # From, to, and the line's width.
_LAYERS = {0: "Inputs", 1: "Hidden", 1.5: "Out"}
_MOST_NAMED, _HEIGHT = 40, 500


def wiring(units: np.ndarray) -> list[dict[str, Any]]:
    """Traces for (nodes, inputs + 2) weights: links by sign and strength, and then the nodes."""
    inputs = units.shape[1] - 2
    heights = (
        np.linspace(0, inputs - 1, MOST_NODES + 2)[1:-1]
        if inputs > 1
        else np.linspace(-1, 1, MOST_NODES)
    )
    middle, alive = (inputs - 1) / 2, np.flatnonzero(units[:, -1])
    links: list[Any] = [
        (units[n, i], (0, 1), (i, heights[n])) for n, i in np.argwhere(units[:, :-2])
    ]
    links += [(units[n, -1], (1, 1.5), (heights[n], middle)) for n in alive]
    traces: list[dict[str, Any]] = []
    for sign, colour in _SIGNS.items():
        for low, high, width in _STRENGTHS:
            own = [link for link in links if low < sign * link[0] <= high]
            x, y = ([end for link in own for end in (*link[axis], None)] for axis in (1, 2))
            line = {"color": faded(colour, 0.75), "width": width}
            traces.append({"x": x, "y": y, "mode": "lines", "line": line})
    used = np.flatnonzero(units[:, :-2].any(0))
    for layer, nodes in zip(_LAYERS, (used, heights[alive], np.array([middle])), strict=True):
        marker = {"color": EVOLVED_COLOUR if layer == 1 else GREY, "size": 20 if layer else 7}
        places = {"x": [layer] * len(nodes), "y": nodes.tolist()}
        traces.append({"mode": "markers", "marker": marker, **places})
    return [trace | {"type": "scatter", "hoverinfo": "skip"} for trace in traces]


def _caption(found: Topologies, number: int) -> str:
    scores, _, change = found.generations[number]
    nodes = f"{scores.nodes[0]} node{'s' * int(scores.nodes[0] != 1)}"
    size = f"{nodes}, {scores.links[0]} links, {scores.accuracy[0]:.1%} right"
    return f"Generation {number}<br>{size}<br>Last change: {change}"


def _network(found: Topologies, number: int) -> go.Figure:
    names = [html.escape(name[:24], quote=False) for name in found.data.columns]
    y = {"tickvals": list(range(len(names))), "ticktext": names, "tickfont": {"size": 11}}
    y |= {
        "range": [max(len(names), 1.5), -1.5],
        "showgrid": False,
        "zeroline": False,
        "visible": len(names) <= _MOST_NAMED,
    }
    x = {
        "range": [-0.04, 1.6],
        "tickvals": list(_LAYERS),
        "ticktext": list(_LAYERS.values()),
        "side": "top",
        "zeroline": False,
        "title": _caption(found, number),
    }
    chart = frame(x, y, _HEIGHT).add_traces(wiring(found.generations[number].units))
    return chart.update_layout(showlegend=False)


@cached
def _frames(found: Topologies) -> list[go.Frame]:
    return [
        go.Frame(data=wiring(step.units), layout={"xaxis": {"title": {"text": _caption(found, n)}}})
        for n, step in enumerate(found.generations)
        if n in (0, GENERATIONS) or step.scores.links[0] != found.generations[n - 1].scores.links[0]
    ]


def _playable(chart: go.Figure, found: Topologies) -> go.Figure:
    """With a button that shows every change of the wiring in turn, in the browser."""
    pace = {"frame": {"duration": 700}, "transition": {"duration": 0}, "mode": "immediate"}
    button = {"label": "▶ Replay", "method": "animate", "args": [None, pace]}
    look = {"bgcolor": "#EEEDFF", "font": {"color": "#222222"}, "showactive": False}
    chart.frames = _frames(found)
    return chart.update_layout(
        updatemenus=[
            {"type": "buttons", "buttons": [button], "x": 1, "y": 0, "yanchor": "bottom"} | look
        ]
    )


def _progress(found: Topologies, measure: str, y: dict[str, str], number: int) -> go.Figure:
    chart = frame({"title": "Generation", "range": [0, GENERATIONS]}, y, 260)
    values, steps = (
        [getattr(g.scores, measure) for g in found.generations],
        np.arange(len(found.generations)),
    )
    add_runs(chart, "Evolved", EVOLVED_COLOUR, steps, values)
    full = [getattr(found.full, measure)] * 2
    add_runs(chart, "Fully connected", GREY, [0, GENERATIONS], full, dash="dash")
    return chart.add_vline(number, line={"color": GREY, "width": 1, "dash": "dot"})


@cached
def findings(found: Topologies, generation: int = GENERATIONS) -> Findings:
    """The first split's fittest network at a generation, or at the latest, and every split's."""
    number = min(generation, len(found.generations) - 1)
    network = _network(found, number)
    if len(found.generations) > GENERATIONS:
        network = _playable(network, found)
    curves = {
        "Links, on all splits": _progress(
            found, "links", {"title": "Links", "rangemode": "tozero"}, number
        ),
        "Accuracy on test rows": _progress(found, "accuracy", PERCENT, number),
    }
    kinds = {"Evolved": found.generations[number].scores, "Fully connected": found.full}
    return Findings(
        f"Topology evolution at generation {number}, over {len(found.full.links)} splits",
        [{"The first split's fittest network": network}, curves],
        [
            {
                "Network": name,
                "Accuracy %": spread(own.accuracy),
                "Nodes": spread(own.nodes, 1),
                "Links": spread(own.links, 1, 0),
            }
            for name, own in kinds.items()
        ],
        [row for n, own in kinds.items() for row in run_rows("split", network=n, **own._asdict())],
        f"{found.data.summary} Red links are positive, blue ones negative, and thick ones strong. "
        + BANDS,
    )
