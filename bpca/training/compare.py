"""Several operators trained over several seeds with one recipe, each run in its own folder."""

import hashlib
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from bpca.checkpoints import RUN_CHECKPOINT
from bpca.data.segmentation import decode_pairs
from bpca.pooling.custom import layer_digest
from bpca.progress import Report
from bpca.training import run
from bpca.training.recipe import Recipe, make_recipe
from bpca.training.result import PHASES, RUN_RESULT, UNPOOL
from bpca.training.task import Task, TrainingData
from bpca.training.train import phase_folders, plan, train
from bpca.training.trainer import Trainer

RUN_FILES = [
    f"{folder}{name}"
    for folder in (*(f"{phase}/" for phase in PHASES), "")
    for name in (RUN_CHECKPOINT, RUN_RESULT)
]
"""What a finished run may hold. The last one marks its end."""


@dataclass(frozen=True)
class Trial:
    """One run. `label` is an operator's name, with `+unpool` for learned unpooling."""

    label: str
    recipe: Recipe
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.label}, seed {self.recipe.seed}"


class Standing(NamedTuple):
    """How far a trial has come on one process's disk."""

    epochs: int
    result: str
    """The digest of its scores, once it has ended."""
    seconds_left: float


def holders(standings: Sequence[Standing]) -> list[int]:
    """The processes that hold most of a trial. Of two trainings that ended, the first's counts."""
    best = max(standings, key=lambda each: (bool(each.result), each.epochs))
    same = (best.epochs, best.result)
    return [rank for rank, each in enumerate(standings) if (each.epochs, each.result) == same]


def result_digest(folder: Path) -> str:
    """Tells one finished training from any other, since a result holds its epochs' times."""
    path = folder / RUN_RESULT
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""


def list_trials(labels: list[str], seeds: int, recipe: dict[str, Any], out: Path) -> list[Trial]:
    """Every operator with seed 0, then with seed 1, so that an early stop leaves them level.

    `recipe` holds the arguments of `make_recipe`.
    """
    return [
        Trial(
            label,
            make_recipe(**recipe, seed=seed, unpooling=label.endswith(UNPOOL)),
            out / re.sub(r"[^\w+-]+", "-", f"{label}-seed{seed}"),
        )
        for seed in range(seeds)
        for label in labels
    ]


@dataclass(frozen=True)
class TrialSet:
    """Trials on one data set."""

    data: TrainingData
    trials: list[Trial]
    device: torch.device
    command: str = ""

    def _plan(self, trial: Trial) -> list[Task]:
        pooling = trial.label.removesuffix(UNPOOL)
        return plan(self.data, pooling, trial.recipe, self.device, self.command)

    def facts(self) -> dict[str, object]:
        """What must be the same wherever the trials run."""
        listing, decoded = self.data.listing, self.data.decoded
        test = listing.splits["test"]
        if "test" not in decoded:
            decoded = decoded | {"test": decode_pairs(test, listing.mask_values, 32, 256)}
        digests = {split: pictures.digest() for split, pictures in decoded.items()}
        return {
            "the runs": [(trial.label, asdict(trial.recipe)) for trial in self.trials],
            "the layers' code": [layer_digest(t.label.removesuffix(UNPOOL)) for t in self.trials],
            "the data": [listing.classes, digests, [example.name for example in test]],
        }

    def standings(self) -> list[Standing]:
        """Each trial's, with a time from a few steps. Another run's folder is refused."""
        costs: dict[tuple[str, str], float] = {}
        found = []
        for trial in self.trials:
            phases, epochs, left = self._plan(trial), 0, 0.0
            for task, folder in zip(phases, phase_folders(phases, trial.folder), strict=True):
                done = len(run.progress_so_far(folder, task.card, task.epochs).history)
                epochs += done
                if done < task.epochs:
                    key = trial.label, task.phase
                    costs[key] = costs.get(key) or _seconds(task, first=task is phases[0])
                    left += costs[key] * (1 - done / task.epochs)
            found.append(Standing(epochs, result_digest(trial.folder), left))
        return found

    def finish(self, trial: Trial, report: Report) -> None:
        """Train what is left of a trial. Its folder then holds some of `RUN_FILES`."""
        train(self._plan(trial), trial.folder, report)


def _seconds(task: Task, *, first: bool) -> float:
    trainer = Trainer.fresh(task)
    batches = torch.arange(len(task.data.decoded["train"])).split(task.recipe.batch_size)

    def step(epoch: int, batch: torch.Tensor) -> float:
        start = time.perf_counter()
        trainer.step(batch, epoch, torch.Generator(), 0.5).item()
        return time.perf_counter() - start

    sizes = [task.recipe.size_at(epoch) for epoch in range(task.epochs)]
    by_size = {
        size: min(step(sizes.index(size), batches[0]) for _ in range(2)) for size in set(sizes)
    }
    seconds = task.steps * sum(by_size[size] for size in sizes)
    if first and task.card.needs_vgg16:  # A picture costs more the first time: see `Features`.
        fresh = step(0, batches[1 if len(batches) > 2 else 0])
        pictures = len(task.data.listing.split("all"))
        seconds += max(0, fresh - by_size[sizes[0]]) * pictures / len(batches[0])
    return seconds
