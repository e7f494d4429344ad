"""Ways to ask which pixels a prediction rests on, and to score the answers."""

from bpca.explain.methods import METHODS, PRESETS, preset
from bpca.explain.metrics import Fidelity, fidelity
from bpca.explain.results import Attribution, Progress, RoughMapWarning
from bpca.explain.run import MAX_PASSES, attribute, stream
from bpca.explain.sanity import randomised, similarity
from bpca.explain.zones import border_zone, class_zone, common_border, connected_zone

__all__ = [
    "MAX_PASSES",
    "METHODS",
    "PRESETS",
    "Attribution",
    "Fidelity",
    "Progress",
    "RoughMapWarning",
    "attribute",
    "border_zone",
    "class_zone",
    "common_border",
    "connected_zone",
    "fidelity",
    "preset",
    "randomised",
    "similarity",
    "stream",
]
