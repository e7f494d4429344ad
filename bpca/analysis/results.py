"""The runs and comparisons that there are to show: the bundled ones, then the user's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from bpca import paths
from bpca.analysis.comparison import PoolingComparison, read_comparison
from bpca.analysis.paired import Difference, differences, tally_measure
from bpca.cache import cached
from bpca.checkpoints import Card, available_checkpoints, read_card
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.metrics import MaskScores
from bpca.training.result import COMPARISON, PICTURE_COMPARISON, RUN_RESULT, Evaluation, read_result

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Training:
    """A checkpoint's card, and its test pictures' scores once there are any."""

    name: str
    card: Card
    bundled: bool
    test: Evaluation | None


class AccuracyGap(NamedTuple):
    """One test picture's accuracy under two models."""

    picture: str
    first: float
    second: float


def _version(path: Path) -> int:
    return path.stat().st_mtime_ns if path.is_file() else 0


def _readable(
    files: Mapping[str, Path], read: Callable[[str, Path], Value]
) -> tuple[dict[str, Value], list[str]]:
    found, problems = {}, []
    for name, path in files.items():
        try:
            found[name] = read(name, path)
        except (BpcaError, OSError) as error:  # One damaged run must not hide the others.
            problems.append(f"{name} is left out. {error}")
    return found, problems


def _result_file(checkpoint: Path) -> Path:
    if checkpoint.is_relative_to(paths.ASSETS):
        return paths.ASSETS / "results" / "checkpoints" / f"{checkpoint.stem}.json"
    return checkpoint.with_name(RUN_RESULT)


def stored_scores(checkpoint: Path) -> Evaluation | None:
    """What a checkpoint scored on each test picture, if its training has come that far."""
    result = _result_file(checkpoint)
    return read_result(result).evaluation if result.is_file() else None


@cached
def _training(name: str, checkpoint: Path, _versions: tuple[int, int]) -> Training:
    bundled = checkpoint.is_relative_to(paths.ASSETS)
    return Training(name, read_card(checkpoint), bundled, stored_scores(checkpoint))


def trainings() -> tuple[dict[str, Training], list[str]]:
    """Every checkpoint's training by name, unfinished ones too, and what could not be read.

    A comparison's networks are left to `comparisons`.
    """

    def read(name: str, checkpoint: Path) -> Training:
        versions = _version(checkpoint), _version(_result_file(checkpoint))
        return _training(name, checkpoint, versions)

    return _readable(available_checkpoints(compared=False), read)


@cached
def _comparison(path: Path, _modified: int) -> PoolingComparison:
    return read_comparison(path)


def comparisons() -> tuple[dict[str, PoolingComparison], list[str]]:
    """Every comparison by name, and what could not be read. A user's are named `folder/report`."""
    files = {path.stem: path for path in sorted((paths.ASSETS / "results").glob("*.json"))}
    for stem in (COMPARISON, PICTURE_COMPARISON):
        own = sorted(paths.comparisons().glob(f"*/{stem}.json"))
        files |= {f"{readable(path.parent.name)}/{stem}": path for path in own}
    return _readable(files, lambda _name, path: _comparison(path, _version(path)))


def _paired(first: Training, second: Training) -> tuple[Evaluation, Evaluation]:
    if not (first.test and second.test):
        raise BpcaError("Both runs need test scores: a test split, and their training finished.")
    one, other = first.test, second.test
    if one.names != other.names or not np.array_equal(one.tallies[:, 1], other.tallies[:, 1]):
        raise BpcaError(f"{first.name} and {second.name} were scored on different test pictures.")
    return one, other


@cached
def between(first: Training, second: Training) -> list[Difference]:
    """The second's test scores minus the first's."""
    one, other = _paired(first, second)
    counts = {"first": one.tallies[None], "second": other.tallies[None]}
    found = differences(counts, tally_measure(first.card.classes))
    return [replace(difference, pooling=second.name) for difference in found]


def widest_gaps(first: Training, second: Training, count: int = 6) -> list[AccuracyGap]:
    """The test pictures on which two models' accuracies differ most."""
    one, other = _paired(first, second)
    gaps = [
        AccuracyGap(name, MaskScores.of_tally(a).accuracy, MaskScores.of_tally(b).accuracy)
        for name, a, b in zip(one.names, one.tallies, other.tallies, strict=True)
        if a.any()
    ]
    return sorted(gaps, key=lambda gap: -abs(gap.second - gap.first))[:count]
