"""Evolved recurrent networks: their progress, the fittest one's links, and its answers."""

import numpy as np
import plotly.graph_objects as go

from bpca.cache import cached
from bpca.draw.charts import GREY, frame
from bpca.draw.findings import PERCENT, Findings, add_runs, run_rows, spread
from bpca.labs.evolution import gnarl
from bpca.labs.evolution.figures import BANDS, EVOLVED_COLOUR
from bpca.labs.evolution.gnarl import LANGUAGES, SCHEDULES, UNITS, Recurrent

BITS = "1011010011000101"

_NAMES = np.array(["Out", *(f"H{n}" for n in range(1, UNITS)), "Bit", "Bias"])
_SIGNED = [(0, "#67A9CF"), (0.5, "#F2F2F2"), (1, "#EF8A62")]
_HEIGHT = 300


def _links(weights: np.ndarray) -> go.Figure:
    into, out_of = weights.any(1), weights.any(0)
    used = weights[into][:, out_of]
    chart = frame(
        {"title": "From"}, {"title": "To", "autorange": "reversed", "showgrid": False}, _HEIGHT
    )
    texts = [[f"{value:.1f}".replace("-", "−") if value else "" for value in row] for row in used]
    names = {"x": _NAMES[out_of].tolist(), "y": _NAMES[:UNITS][into].tolist()}
    shade = {"colorscale": _SIGNED, "zmin": -4, "zmax": 4, "showscale": False, "xgap": 2, "ygap": 2}
    return chart.add_heatmap(
        z=used,
        text=texts,
        texttemplate="%{text}",
        textfont_color="#222222",
        hoverinfo="skip",
        **names,
        **shade,
    )


def _answers(weights: np.ndarray, language: str, bits: str) -> go.Figure:
    strings, steps = gnarl.mark_strings(language, [bits]), list(range(len(bits)))
    x = {"title": "The bit just read", "tickvals": steps, "ticktext": list(bits), "tickangle": 0}
    y = {"tickvals": [0, 1], "ticktext": ["No", "Yes"], "range": [-0.1, 1.1], "zeroline": False}
    chart = frame(x | {"zeroline": False}, y, _HEIGHT)
    ring = {"color": GREY, "size": 13, "symbol": "circle-open"}
    chart.add_scatter(
        x=steps, y=1 * strings.answers[:, 0], name="Right", mode="markers", marker=ring
    )
    said = gnarl.read(weights, strings.bits)[:, 0]
    return chart.add_scatter(
        x=steps, y=said, name="Network", mode="lines+markers", line_color=EVOLVED_COLOUR
    )


@cached
def findings(found: Recurrent, bits: str = BITS) -> Findings:
    """Both schedules' runs. The network shown is GNARL's best on the training strings."""
    last, steps = found.snapshots[-1], [snapshot.generation for snapshot in found.snapshots]
    curves = frame({"title": "Generation", "range": [0, gnarl.GENERATIONS]}, PERCENT, _HEIGHT)
    table, numbers = [], []
    for index, (name, label) in enumerate(SCHEDULES.items()):
        values = [snapshot.test[index] for snapshot in found.snapshots]
        add_runs(curves, label, GREY if index else EVOLVED_COLOUR, steps, values)
        train, test = last.train[index], last.test[index]
        flawless = f"{(test == 1).sum()} of {len(test)}"
        table.append(
            {
                "Mutation": label,
                "Training %": spread(train),
                "Test %": spread(test),
                "Flawless": flawless,
            }
        )
        numbers += run_rows("run", schedule=name, train=train, test=test)
    best = last.weights[0, last.train[0].argmax()]
    charts = {
        "Accuracy on new, longer strings": curves,
        "The fittest network's links": _links(best),
        "Its answers to one string": _answers(best, found.language, bits),
    }
    return Findings(
        f"Recurrent networks for “{LANGUAGES[found.language].label}”, generation {last.generation}",
        [charts],
        table,
        numbers,
        f"Training strings have {gnarl.TRAIN_LENGTH} bits and test strings {gnarl.TEST_LENGTH}. "
        f"Yes and no count half each, so a constant answer scores 50%. {BANDS}",
    )
