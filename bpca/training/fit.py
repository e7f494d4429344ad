"""The training loop, epoch by epoch, so that a killed run resumes to the same result."""

import math
import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import Tensor

from bpca import checkpoints
from bpca.checkpoints import RUN_CHECKPOINT, Card
from bpca.errors import BpcaError
from bpca.progress import Report
from bpca.training import processes, run
from bpca.training.result import RUN_RESULT, Result, write_result
from bpca.training.task import Task
from bpca.training.trainer import Trainer, under


def _epoch(trainer: Trainer, epoch: int, report: Report) -> float:
    """One pass in an order, and with views, that follow from the seed and the epoch alone."""
    task, rank = trainer.task, processes.rank()
    seed = task.recipe.seed + 1_000_003 * (epoch + 1) + 1009 * task.card.options.get("unfrozen", 0)
    draws = torch.Generator().manual_seed(seed)
    order = torch.randperm(len(task.data.decoded["train"]), generator=draws)
    if rank:
        draws.manual_seed(seed + (rank << 40))
    torch.manual_seed(draws.initial_seed())  # For layers that draw at random.
    total = torch.zeros((), device=task.device)
    for number, batch in enumerate(order.split(task.recipe.batch_size)[: task.steps]):
        done = epoch + (number + 0.5) / task.steps
        total += trainer.step(batch[rank :: processes.count()], epoch, draws, done / task.epochs)
        report(done / task.epochs)
    loss = processes.mean(total) / task.steps
    if not math.isfinite(loss):
        raise BpcaError(
            f"The loss stopped being finite in epoch {epoch + 1}. "
            "Lower the learning rate, or run `bpca check` on the layer."
        )
    return loss


def _starting_point(task: Task, out: Path, earlier: Path | None) -> tuple[Card, dict[str, Tensor]]:
    """The run's card so far, and the state to go on from. A finished run has no state."""
    card = run.progress_so_far(out, task.card, task.epochs)
    if card.history:
        state = out / run.STATE
        return card, checkpoints.read_tensors(state) if state.exists() else {}
    torch.manual_seed(task.recipe.seed)
    weights = task.start().state_dict() | (checkpoints.read_tensors(earlier) if earlier else {})
    return card, {f"model/{key}": value.cpu() for key, value in weights.items()}


def _finish(task: Task, card: Card, best: dict[str, Tensor], out: Path) -> Card:
    checkpoint = out / RUN_CHECKPOINT
    checkpoints.save_checkpoint(checkpoint, card, best)  # A kill may have come before it was saved.
    if "test" in task.data.listing.splits:
        evaluation = task.test(checkpoint)
        card = replace(card, scores=card.scores | {"test": evaluation.summary(card.classes)})
        checkpoints.save_checkpoint(checkpoint, card, best)
        write_result(out / RUN_RESULT, Result(asdict(card), card.data["name"], "test", evaluation))
    (out / run.STATE).unlink()
    return card


def fit(task: Task, out: Path, report: Report, earlier: Path | None = None) -> Card:
    """Train, or resume the same run in `out`, from the weights of an `earlier` phase if given.

    The best epoch so far, judged on the validation pictures, is always in
    `out/model.safetensors`. The test split, if there is one, is scored once, at the end. Each
    epoch's row of the history is reported as a partial result.
    """
    leads, best_by = processes.rank() == 0, task.recipe.best_by
    with run.claim(out) if leads else nullcontext():
        start = _starting_point(task, out, earlier) if leads else (task.card, {})
        card, stored = processes.from_leader(start)
        if not stored:
            return card
        trainer, best = Trainer(task, stored), under("best", stored)
        for epoch in range(len(card.history), task.epochs):
            began, cpu_began = time.perf_counter(), time.process_time()
            loss = _epoch(trainer, epoch, report)
            if not leads:
                continue
            scores = task.validate(trainer.model)
            row = {"epoch": epoch + 1, "loss": loss, "validation_loss": scores["loss"]}
            row |= {key: scores[key] for key in ("accuracy", "miou", "dice") if key in scores}
            row["seconds"] = time.perf_counter() - began
            row["cpu_seconds"] = time.process_time() - cpu_began
            if all(row[best_by] > old[best_by] for old in card.history):
                best = {key: value.clone() for key, value in trainer.model.state_dict().items()}
                card = replace(card, scores={"epoch": epoch + 1, "validation": scores})
            card = replace(card, history=[*card.history, row])
            kept = {f"best/{key}": value for key, value in best.items()}
            checkpoints.write_tensors(out / run.STATE, card, trainer.state() | kept)
            checkpoints.save_checkpoint(out / RUN_CHECKPOINT, card, best)
            phase = f" of {task.phase}" if task.phase else ""
            report((epoch + 1) / task.epochs, row, f"Epoch {epoch + 1}/{task.epochs}{phase}")
        return processes.from_leader(_finish(task, card, best, out) if leads else card)
