"""Crown patches, and the features that each operator pools from them."""

from dataclasses import replace

import numpy as np
import plotly.graph_objects as go

from bpca.cache import cached
from bpca.draw.charts import GREY, dot_plot
from bpca.draw.colours import Scale
from bpca.draw.findings import Findings, mosaic
from bpca.labs.few_labels.crowns import BANDS
from bpca.labs.few_labels.figures.comparisons import NAMES, each_forest, leads
from bpca.labs.few_labels.figures.trees import by_species, describe, feature_frame
from bpca.labs.few_labels.forest import SPECIES
from bpca.labs.few_labels.study import BEST, SelectorComparison, crown_patches, grow
from bpca.pooling import POOLINGS

_SHOWN = 4


@cached
def findings(found: SelectorComparison) -> Findings:
    """The first forest's patches and feature spaces, and every forest's accuracy."""
    setup, names = replace(found.setup, pooling=None), [n for n in found.final if n != BEST]
    forests = grow(setup, [setup.seed])
    species, patches = forests.species[0], crown_patches(forests.survey.features[0], setup.seed)
    pictures = {}
    for band, values in zip(BANDS, patches, strict=True):
        rows = {
            name: np.resize(values[species == index], (_SHOWN, *values.shape[1:]))
            for index, name in enumerate(SPECIES)
        }
        pictures[f"Crowns: {band.lower()}"] = mosaic(rows, Scale(0, 10))
    spaces: dict[str, go.Figure] = {}
    for name in names:
        features = grow(replace(setup, pooling=name), [setup.seed]).survey.features[0]
        chart = feature_frame(features).update_layout(showlegend=not spaces, margin_t=30)
        chart.add_traces(by_species(features, species, size=4, opacity=0.7))
        spaces[f"Pooled by {POOLINGS[name].label}"] = chart
    labels = {name: POOLINGS[name].label for name in names} | {BEST: NAMES[BEST]}
    scores = {labels[name]: values for name, values in found.final.items()}
    colours = {labels[name]: POOLINGS[name].colour for name in names} | {labels[BEST]: GREY}
    return Findings(
        f"Operators on the crowns of {len(found.final[BEST])} forests: {describe(setup)}",
        [pictures | {"One dot a forest": dot_plot(scores, colours, "Accuracy")}, spaces],
        leads(scores, labels[names[0]]),
        each_forest(found),
        "Each band's 8×8 patch is pooled three times, to one number. Mean ± standard deviation; "
        "leads are in points. “Best possible” knows the traits without noise, and their Gaussians.",
    )
