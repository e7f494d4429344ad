"""Several operators trained over several seeds with one recipe, each run in its own folder."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from bpca.progress import Report
from bpca.training import run
from bpca.training.recipe import Recipe, make_recipe
from bpca.training.result import RUN_RESULT, UNPOOL, Result, read_result
from bpca.training.task import Task, TrainingData
from bpca.training.train import phase_folders, plan, train
from bpca.training.trainer import Trainer


@dataclass(frozen=True)
class Trial:
    """One run. `label` is an operator's name, with `+unpool` for learned unpooling."""

    label: str
    recipe: Recipe
    folder: Path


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

    def seconds_left(self) -> list[float]:
        """An estimate for each trial, from a few timed steps. Another run's folder is refused."""
        costs: dict[tuple[str, str], float] = {}
        estimates = []
        for trial in self.trials:
            phases, left = self._plan(trial), 0.0
            for task, folder in zip(phases, phase_folders(phases, trial.folder), strict=True):
                done = len(run.progress_so_far(folder, task.card, task.epochs).history)
                if done < task.epochs:
                    key = trial.label, task.phase
                    costs[key] = costs.get(key) or _seconds(task, first=task is phases[0])
                    left += costs[key] * (1 - done / task.epochs)
            estimates.append(left)
        return estimates

    def finish(self, trial: Trial, report: Report) -> Result:
        """Train what is left of a trial, and return its test scores."""
        train(self._plan(trial), trial.folder, report)
        return read_result(trial.folder / RUN_RESULT)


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
