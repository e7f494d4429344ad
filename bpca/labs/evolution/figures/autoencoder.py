"""Autoencoders' errors, and the digits that they rebuild."""

import numpy as np

from bpca.cache import cached
from bpca.draw.charts import GREY, frame
from bpca.draw.colours import Scale
from bpca.draw.findings import Findings, add_runs, mosaic, run_rows, spread
from bpca.labs.evolution.autoencoder import METHODS, WIDTHS, Autoencoders
from bpca.labs.evolution.figures import BANDS, EVOLVED_COLOUR, RIVAL_COLOUR

_SHOWN = 6


@cached
def findings(found: Autoencoders) -> Findings:
    """Every method on the splits done so far."""
    curves = frame({"title": "Gradient steps"}, {"title": "Root mean square error"}, 300)
    pictures, table, numbers = {"Original": found.originals[:_SHOWN]}, [], []
    for (name, label), colour in zip(
        METHODS.items(), (EVOLVED_COLOUR, RIVAL_COLOUR, GREY), strict=True
    ):
        curve, error, accuracy, rebuilt = map(np.array, zip(*found.outcomes[name], strict=True))
        steps = np.linspace(0, found.updates, curve.shape[1] + 1)[1:]
        add_runs(curves, label, colour, steps, curve.T)
        pictures[label] = rebuilt[0, :_SHOWN]
        table.append(
            {"Method": label, "Test error": spread(error, 1, 3), "Digits read %": spread(accuracy)}
        )
        numbers += run_rows("split", method=name, error=error, accuracy=accuracy)
    charts = {
        "Test digits, rebuilt": mosaic(pictures, Scale(0, 1)).update_layout(height=300),
        "The first layer's error on training digits": curves,
    }
    return Findings(
        f"A 64-{'-'.join(map(str, WIDTHS))} autoencoder on digits, over {len(error)} splits",
        [charts],
        table,
        numbers,
        f"Each method spends {found.updates:,} gradient steps on a layer, shared among its "
        f"networks. A support vector machine reads the digits from their {WIDTHS[-1]} codes. "
        + BANDS,
    )
