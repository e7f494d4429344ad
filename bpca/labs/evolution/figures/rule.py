"""An evolved pooling rule beside the usual operators."""

import numpy as np

from bpca.cache import cached
from bpca.draw.charts import dot_plot
from bpca.draw.colours import Scale
from bpca.draw.findings import Findings, mosaic, points, run_rows, spread
from bpca.labs.evolution.figures import EVOLVED_COLOUR
from bpca.labs.evolution.rule import EVOLVED, POSITIONS, RANKS, Rules

_SHOWN = 6


def _stretched(pictures: np.ndarray) -> np.ndarray:
    shown = pictures[:_SHOWN]
    return (shown - shown.min()) / (np.ptp(shown) or 1)


@cached
def findings(found: Rules) -> Findings:
    """Accuracy on test digits, the rules' weights, and what pooling leaves of some digits."""
    from bpca.pooling import POOLINGS  # It imports torch, which no other experiment needs.

    rivals = {name: POOLINGS[name] for name in found.accuracies if name != EVOLVED}
    labels = {name: pooling.label for name, pooling in rivals.items()} | {EVOLVED: "Evolved"}
    colours = {p.label: p.colour for p in rivals.values()} | {labels[EVOLVED]: EVOLVED_COLOUR}
    scores = {labels[name]: values for name, values in found.accuracies.items()}
    genes = dict(zip((*POSITIONS, *RANKS), found.genes.T, strict=True))
    weights = dot_plot(genes, dict.fromkeys(genes, EVOLVED_COLOUR), "Weight", ".1f")
    pictures = {"Original": found.originals} | {labels[n]: p for n, p in found.pooled.items()}
    charts = {
        "Accuracy on test digits": dot_plot(scores, colours, "Accuracy"),
        "The evolved weights, one dot a split": weights,
        "Digits, pooled": mosaic({n: _stretched(p) for n, p in pictures.items()}, Scale(0, 1)),
    }
    table = []
    for label, own in scores.items():
        gaps = found.accuracies[EVOLVED] - own
        lead = {
            "Evolved leads by": points(gaps.mean()),
            "Splits won": f"{(gaps > 0).sum()} of {len(gaps)}",
        }
        shown = dict.fromkeys(lead, "") if label == labels[EVOLVED] else lead
        table.append({"Pooling": label, "Accuracy %": spread(own)} | shown)
    return Findings(
        f"An evolved 2×2 pooling rule on digits, over {len(found.genes)} splits",
        [{heading: chart.update_layout(height=320) for heading, chart in charts.items()}],
        table,
        run_rows("split", **found.accuracies, **genes),
        "Each split evolves its own rule on its training digits. A linear discriminant then reads "
        "the 16 pooled values. Leads are in points; each row of digits has its own scale.",
    )
