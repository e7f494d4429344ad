"""What `bpca compare` found, as it is stored and as the Results page reads it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bpca.analysis.paired import Difference, Measure, differences, tally_measure
from bpca.errors import BpcaError
from bpca.training.result import FORMAT_VERSION, Result


@dataclass(frozen=True)
class Run:
    """One operator's scores with one seed."""

    pooling: str
    seed: int
    scores: dict[str, float]
    history: list[dict[str, Any]] = field(default_factory=list)
    phases: dict[str, dict[str, float]] = field(default_factory=dict)
    """A classifier's test accuracy and loss after each phase."""
    parameters: int | None = None
    """Of the network, or of the layer where pictures were scored. Older reports have none."""
    untrained: int | None = None
    """How many parameters of the pooling kept their starting values."""


@dataclass(frozen=True)
class PoolingComparison:
    """Runs under one recipe, and each operator's differences from the first."""

    command: str
    device: str
    data: dict[str, Any]
    recipe: dict[str, Any]
    """Empty where pictures were scored without training."""
    pictures: int
    runs: list[Run]
    differences: list[Difference]
    classes: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    @property
    def by_pooling(self) -> dict[str, list[Run]]:
        """Each operator's runs, the baseline's first."""
        names = dict.fromkeys(run.pooling for run in self.runs)
        return {name: [run for run in self.runs if run.pooling == name] for name in names}

    @property
    def clock(self) -> str:
        """The history's column that measures work: on a CPU, other programs stretch wall time."""
        return "cpu_seconds" if self.device == "CPU" else "seconds"

    def to_json(self) -> bytes:
        """The file that `read_comparison` reads."""
        return json.dumps(asdict(self), separators=(",", ":")).encode() + b"\n"


def total_scores(counts: np.ndarray, measure: Measure) -> dict[str, float]:
    """One run's scores over all pictures, without those of absent classes."""
    return {name: v for name, v in measure(counts.sum(axis=0)).items() if not np.isnan(v)}


def _parameters(fields: dict[str, Any]) -> tuple[int, int]:
    """A trained network's, and how many of those are in pooling that training leaves frozen."""
    from bpca.checkpoints import Card  # Reading a comparison needs no torch.
    from bpca.pooling import find_pooling
    from bpca.pooling.builder import count_parameters, seeded

    card = Card(**fields)
    with seeded(0):
        model = card.build()
    frozen = card.needs_vgg16 and find_pooling(card.pooling).learns
    return count_parameters(model), count_parameters(model.get_submodule("pools")) if frozen else 0


def compare_results(
    results: Mapping[str, Sequence[Result]], command: str, device: str
) -> PoolingComparison:
    """Compare each operator's results, one a seed, on the same test pictures."""
    first = next(iter(results.values()))[0]
    if any(r.evaluation.names != first.evaluation.names for rs in results.values() for r in rs):
        raise BpcaError("These runs were scored on different test pictures. Use a new --out.")
    measure = tally_measure(first.card["classes"])
    runs = [
        Run(
            pooling,
            result.card["recipe"]["seed"],
            total_scores(result.evaluation.tallies, measure) | {"loss": result.evaluation.loss},
            result.card["history"],
            {name: s["test"] for name, s in result.card["scores"].get("phases", {}).items()},
            *_parameters(result.card),
        )
        for pooling, seeds in results.items()
        for result in seeds
    ]
    counts = {name: np.stack([r.evaluation.tallies for r in rs]) for name, rs in results.items()}
    recipe = {k: v for k, v in first.card["recipe"].items() if k not in ("seed", "unpooling")}
    pictures = len(first.evaluation.names)
    found = differences(counts, measure)
    data, classes = first.card["data"], first.card["classes"]
    return PoolingComparison(command, device, data, recipe, pictures, runs, found, classes)


def read_comparison(path: Path) -> PoolingComparison:
    """Open the JSON file that `bpca compare` wrote."""
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] != FORMAT_VERSION or not fields["runs"]:
            raise ValueError("another format")
        runs = [Run(**run) for run in fields["runs"]]
        found = [Difference(**difference) for difference in fields["differences"]]
        return PoolingComparison(**fields | {"runs": runs, "differences": found})
    except (KeyError, TypeError, ValueError) as error:
        raise BpcaError(f"{path} is damaged: repeat its `bpca compare` command.") from error
