"""The experiments that the page and the command offer: each one's work, and what draws it."""

from collections.abc import Callable
from typing import Any

from bpca.draw.findings import Findings
from bpca.labs.evolution import autoencoder, elm, epnet, gnarl, rule, trainers
from bpca.labs.evolution.figures import autoencoder as autoencoder_view
from bpca.labs.evolution.figures import recurrent, topology
from bpca.labs.evolution.figures import rule as rule_view
from bpca.labs.evolution.figures.trainers import machine_findings, race_findings

EXPERIMENTS: dict[str, tuple[Callable[..., Any], Callable[..., Findings]]] = {
    "trainers": (trainers.race, race_findings),
    "elm": (elm.compare_machines, machine_findings),
    "topology": (epnet.evolve_topologies, topology.findings),
    "recurrent": (gnarl.evolve_recurrent, recurrent.findings),
    "autoencoder": (autoencoder.compare_autoencoders, autoencoder_view.findings),
    "rule": (rule.compare_rules, rule_view.findings),
}
