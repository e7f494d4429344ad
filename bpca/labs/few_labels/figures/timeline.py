"""One forest at one round: the flow, the map, the feature space and the confusion matrix."""

import numpy as np
import plotly.graph_objects as go

from bpca.cache import cached
from bpca.draw.charts import GREY, faded, frame
from bpca.draw.findings import Findings, points
from bpca.labs.few_labels.classifier import UNLABELLED
from bpca.labs.few_labels.figures.trees import (
    COLOURS,
    HEIGHT,
    by_species,
    describe,
    dots,
    feature_frame,
)
from bpca.labs.few_labels.forest import SPECIES, TREES
from bpca.labs.few_labels.rounds import ROUNDS
from bpca.labs.few_labels.study import SELECTORS, Run

_SHADES = [(0, "#F1F0FF"), (1, "#9D97FF")]


def flow(run: Run, number: int) -> str:
    """The loop as HTML, with one round's numbers, and the key to the charts."""
    (admitted, wrong), known = run.admitted(number), run.setup.labels
    accuracy, gain = run.accuracies[number], run.accuracies[number] - run.accuracies[0]
    steps = [
        ("Guess", f"{TREES - known} other trees" if number else "from round 1"),
        ("Select", f"{admitted} guesses, {wrong} wrong" if number else "from round 1"),
        ("Train", f"on {known} labels + {admitted}"),
        ("Score", f"{accuracy:.1%} ({points(gain)})"),
    ]
    boxes = "".join(f"<li><b>{name}</b>{detail}</li>" for name, detail in steps)
    species = "".join(
        f'<span><i style="color:{colour}">●</i> {name}</span>'
        for name, colour in zip(SPECIES, COLOURS, strict=True)
    )
    marks = "<span>◆ given label</span><span>● pseudo-label</span><span>✖ wrong one</span>"
    return (
        f'<div class="bp-flow"><ol>{boxes}</ol><p>the new classifier guesses again</p></div>'
        f'<div class="bp-legend">{species}{marks}<span><i style="color:{GREY}">•</i> no label'
        "</span></div>"
    )


def _trees(run: Run, number: int, places: np.ndarray) -> list[go.Scatter]:
    labels, known = run.timeline.labels[number, 0], run.setup.labels
    given, right = np.arange(len(labels)) < known, labels == run.forests.species[0]
    edge = {"color": "#222222", "width": 1.5}
    return [
        dots(places[:, labels == UNLABELLED], "No label", color=GREY, size=3, opacity=0.6),
        *by_species(places[:, right & ~given], labels[right & ~given], size=5, opacity=0.75),
        *by_species(places[:, ~right], labels[~right], size=8, symbol="x"),
        *by_species(places[:, given], labels[given], size=11, symbol="diamond", line=edge),
    ]


def region(weights: np.ndarray, species: int, corners: np.ndarray) -> np.ndarray:
    """The part of a convex polygon, (N, 2), in which (4, 3) weights answer `species`."""
    for lead in weights[species] - weights:
        ahead, kept = corners @ lead[:2] + lead[2], []
        for here in range(len(corners)):
            if (ahead[here - 1] < 0) != (ahead[here] < 0):
                share = ahead[here] / (ahead[here] - ahead[here - 1])
                kept.append(corners[here] + share * (corners[here - 1] - corners[here]))
            if ahead[here] >= 0:
                kept.append(corners[here])
        corners = np.reshape(kept, (-1, 2))
    return corners


def _feature_space(run: Run, number: int) -> go.Figure:
    features = run.forests.survey.features[0]
    chart = feature_frame(features)
    (left, right), (bottom, top) = chart.layout.xaxis.range, chart.layout.yaxis.range
    box = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
    for species, colour in enumerate(COLOURS):
        x, y = region(run.timeline.weights[number, 0], species, box).T
        shade = {"fill": "toself", "fillcolor": faded(colour, 0.16), "hoverinfo": "skip"}
        chart.add_scatter(x=x, y=y, mode="none", **shade)
    return chart.add_traces(_trees(run, number, features))


def _forest_map(run: Run, number: int) -> go.Figure:
    side = {"range": [-2, 102], "dtick": 20, "showgrid": False, "zeroline": False}
    chart = frame(side | {"title": "East"}, side | {"title": "North"}, HEIGHT)
    chart.add_traces(_trees(run, number, run.forests.places[0]))
    return chart.update_layout(showlegend=False)


def _confusion(run: Run, number: int) -> go.Figure:
    counts = run.confusion(number)
    truth = {"title": "True species", "autorange": "reversed", "showgrid": False}
    chart = frame({"title": "The classifier's answer"}, truth, HEIGHT)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    shade = {"colorscale": _SHADES, "zmin": 0, "zmax": 1, "showscale": False, "xgap": 2, "ygap": 2}
    cells = {"text": counts.astype(str), "texttemplate": "%{text}", "hoverinfo": "skip"}
    cells["textfont"] = {"size": 15, "color": "#222222"}
    return chart.add_heatmap(x=SPECIES, y=SPECIES, z=shares, **shade, **cells)


@cached
def findings(run: Run, number: int = ROUNDS) -> Findings:
    """The charts of one round, and the numbers of all."""
    charts = {
        "Forest map": _forest_map(run, number),
        "Feature space": _feature_space(run, number),
        "Confusion matrix": _confusion(run, number),
    }
    rounds = [(n, *run.admitted(n), accuracy) for n, accuracy in enumerate(run.accuracies.tolist())]
    titles = ("Round", "Pseudo-labels", "Wrong", "Accuracy %")
    return Findings(
        f"Round {number}, selector “{SELECTORS[run.selector]}”: {describe(run.setup)}, "
        f"seed {run.setup.seed}",
        [charts],
        [dict(zip(titles, (*map(str, r[:3]), f"{100 * r[3]:.1f}"), strict=True)) for r in rounds],
        [dict(zip(("round", "admitted", "wrong", "accuracy"), r, strict=True)) for r in rounds],
        f"Accuracy is over the {TREES - run.setup.labels} trees that began with no label. Knowing "
        f"the true Gaussians scores {run.best:.1%} on this forest. Diamonds are given labels, dots "
        "pseudo-labels and crosses wrong ones: oak orange, pine green, birch blue, cherry pink.",
    )
