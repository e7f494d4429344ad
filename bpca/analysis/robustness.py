"""Scores on changed pictures: their stored form, and where they are found.

`robustness_scoring` computes them, `robustness_curves` gives their points and differences, and
`robustness_study.judge` says what the control study shows.
"""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from bpca import paths
from bpca.analysis.paired import Difference, Interval, resamples, summarise
from bpca.cache import cached
from bpca.data.changes import CHANGES, Condition, condition
from bpca.display import Displayed
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.metrics import main_score

CURVES = "robustness.npz"
FORMAT_VERSION = 1
BUNDLED = paths.ASSETS / "results" / "robustness"
_PARTS = 8  # The draws are summed in parts, which bounds the memory for a large test set.


@cached
def _draws(count: int) -> np.ndarray:
    return np.stack([weights.astype(np.uint8) for weights in resamples(count)])


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Displayed):
    """One network's `tally` of every picture under every condition."""

    network: str
    pooling: str
    weights: str
    """Identifies the weights, so that curves never pass for those of another training."""
    seed: int | None
    augment: str
    """The training's augmentation, or empty if it is not known."""
    data: str
    split: str
    pictures: tuple[str, ...]
    conditions: tuple[Condition, ...]
    tallies: np.ndarray
    """(conditions, pictures, 3, K). A classifier's has K = 1."""

    def __repr__(self) -> str:
        scored = f"{len(self.pictures):,} pictures in {len(self.conditions)} conditions"
        return f"<Curves: {self.network} on {scored}>"

    @property
    def measure(self) -> str:
        return "accuracy" if self.tallies.shape[-1] == 1 else "mIoU"

    @property
    def changes(self) -> list[str]:
        """The changes that were scored at every amount."""
        return [
            name
            for name, change in CHANGES.items()
            if all(condition(name, amount) in self.conditions for amount in change.steps)
        ]

    @cached_property
    def _resampled(self) -> np.ndarray:
        by_picture = self.tallies.swapaxes(0, 1)
        flat = by_picture.reshape(len(by_picture), -1).astype(np.float64)
        parts = np.array_split(_draws(len(flat)), _PARTS)
        scores = [main_score((part @ flat).reshape(-1, *by_picture.shape[1:])) for part in parts]
        return np.concatenate(scores)[: None if len(flat) > 1 else 1]

    def scores(self, conditions: Sequence[Condition]) -> np.ndarray:
        """The mean score over `conditions`, on the pictures as they are and in each resample."""
        return self._resampled[:, [self.conditions.index(c) for c in conditions]].mean(axis=1)


def by_seed(runs: Sequence[Curves], conditions: Sequence[Condition]) -> np.ndarray:
    """`Curves.scores` of several seeds, as the (resamples, seeds) that `summarise` takes."""
    return np.stack([run.scores(conditions) for run in runs], axis=1)


def widest(found: Difference) -> Interval:
    """The interval that covers both the one over pictures and the one over seeds."""
    ends = [found.difference, *(found.over_pictures or ()), *(found.over_seeds or ())]
    return min(ends), max(ends)


def gap(
    runs: Sequence[Curves], baseline: Sequence[Curves], conditions: Sequence[Condition]
) -> Difference:
    """The mean score over `conditions` less the baseline's, paired by picture and by seed."""
    if not can_pair([*runs, *baseline]):
        raise BpcaError("These curves were scored on different pictures.")
    difference = by_seed(runs, conditions) - by_seed(baseline, conditions)
    return summarise(runs[0].pooling, runs[0].measure, difference)


def can_pair(runs: Iterable[Curves]) -> bool:
    return len({(run.pictures, run.measure) for run in runs}) <= 1


def to_bytes(curves: Sequence[Curves]) -> bytes:
    """The file that `read_curves` reads: NumPy's zip of arrays, with no pickles."""
    names = [field.name for field in fields(Curves) if field.name != "tallies"]
    about = [{name: getattr(each, name) for name in names} for each in curves]
    header = json.dumps({"format_version": FORMAT_VERSION, "curves": about}).encode()
    arrays = {
        f"tallies{number}": each.tallies.astype(np.min_scalar_type(each.tallies.max()))
        for number, each in enumerate(curves)
    }
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, about=np.frombuffer(header, np.uint8), **arrays)
    return file.getvalue()


def _curves(about: dict, tallies: np.ndarray) -> Curves:
    pictures = tuple(about["pictures"])
    conditions = tuple(Condition(*each) for each in about["conditions"])
    tallies = tallies.astype(np.int64).reshape(len(conditions), len(pictures), 3, -1)
    about = about | {"pictures": pictures, "conditions": conditions}
    return Curves(**about, tallies=tallies)


@cached
def _read(path: Path, _version: tuple[int, int]) -> list[Curves]:
    try:
        with np.load(io.BytesIO(path.read_bytes())) as file:
            header = json.loads(file["about"].tobytes())
            if header["format_version"] != FORMAT_VERSION or not header["curves"]:
                raise ValueError("another format")
            return [_curves(each, file[f"tallies{n}"]) for n, each in enumerate(header["curves"])]
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, ZlibError) as error:
        raise BpcaError(
            f"{readable(path)} is damaged: repeat the command that wrote it."
        ) from error


def read_curves(path: Path) -> list[Curves]:
    """What `to_bytes` stored."""
    status = path.stat()
    return _read(path, (status.st_mtime_ns, status.st_size))


def users_folder(data: Path, *about: object) -> Path:
    """A folder that `stored` reads: the same for the same data and `about`, and for no other."""
    digest = hashlib.sha256(os.fsencode(f"{data.resolve()} {about}")).hexdigest()
    return paths.robustness() / f"{data.resolve().name}-{digest[:8]}"


def stored() -> tuple[dict[str, list[Curves]], list[str]]:
    """Every file of curves by name, the bundled ones first, and what could not be read.

    A user's are named `comparisons/FOLDER` or `robustness/FOLDER`.
    """
    files = {path.stem: path for path in sorted(BUNDLED.glob("*.npz"))}
    for folder in (paths.comparisons(), paths.robustness()):
        own = sorted(folder.glob(f"*/{CURVES}"))
        files |= {f"{folder.name}/{readable(path.parent.name)}": path for path in own}
    found, problems = {}, []
    for name, path in files.items():
        try:
            found[name] = read_curves(path)
        except (BpcaError, OSError) as error:  # One damaged file must not hide the others.
            problems.append(f"{name} is left out. {error}")
    return found, problems
