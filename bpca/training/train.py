"""One run from start to finish: check the data, plan the phases, and fit each."""

from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import torch

from bpca import checkpoints
from bpca.checkpoints import RUN_CHECKPOINT, Card
from bpca.data import classification, segmentation
from bpca.errors import BpcaError
from bpca.models import CLASSIFICATION, find_architecture
from bpca.models.vgg import downloaded_weights
from bpca.pooling import find_pooling
from bpca.pooling.custom import OwnPooling
from bpca.progress import Report, silent
from bpca.training import classifying, processes, run, segmenting
from bpca.training.fit import fit
from bpca.training.proof import prove_loadable
from bpca.training.recipe import Recipe
from bpca.training.result import RUN_RESULT, read_result, write_result
from bpca.training.task import Task, TrainingData


def load_data(folder: Path, recipe: Recipe, *, needs_test: bool = False) -> TrainingData:
    """Check every file, hold out the splits that the folder lacks, and decode the pictures."""
    architecture = find_architecture(recipe.model)
    if architecture.needs_vgg16:
        downloaded_weights()
    if architecture.task == CLASSIFICATION:
        listing, read = classification.list_classes(folder), classifying.read
    else:
        listing, read = segmentation.checked(segmentation.list_masks(folder)), segmenting.read
    listing = (listing.holding_out("test") if needs_test else listing).holding_out("validation")
    least = 2 * processes.count()  # Batch norm needs two pictures in each process.
    if min(len(listing.splits.get("train", [])), recipe.batch_size) < least:
        raise BpcaError(f"Training needs at least {least} training pictures, and as many a batch.")
    return read(listing, recipe.size)


def plan(
    data: TrainingData, pooling: str, recipe: Recipe, device: torch.device, command: str = ""
) -> list[Task]:
    """A run's phases, in order."""
    kind = classifying if find_architecture(recipe.model).task == CLASSIFICATION else segmenting
    phases = kind.plan(data, pooling, recipe, device, command)
    if isinstance(find_pooling(pooling), OwnPooling):
        prove_loadable(phases[0].card, device)
    return phases


def stays_untrained(pooling: str, recipe: Recipe) -> bool:
    """Whether the layer has weights that this recipe cannot train: VGG-16's pooling is frozen."""
    return find_architecture(recipe.model).needs_vgg16 and find_pooling(pooling).learns


def phase_folders(phases: list[Task], out: Path) -> list[Path]:
    """Where each phase is kept: a run of several has a folder for each."""
    return [out / task.phase for task in phases] if len(phases) > 1 else [out]


def train(phases: list[Task], out: Path, report: Report = silent) -> Card:
    """Fit a plan in `out`, or resume it there."""
    if len(phases) == 1:
        return fit(phases[0], out, report)
    leads = processes.rank() == 0
    with run.claim(out) if leads else nullcontext():
        if leads:
            run.progress_so_far(out, phases[0].card, 0)
        cards, earlier = {}, None
        for task, folder in zip(phases, phase_folders(phases, out), strict=True):
            cards[task.phase] = fit(task, folder, report, earlier)
            earlier = folder / RUN_CHECKPOINT
        card = _joined(cards)
        if leads:
            _publish(card, folder, out)
    return card


def _joined(cards: dict[str, Card]) -> Card:
    """The last phase's card, with every phase's history and scores."""
    *_, last = cards.values()
    history = [row | {"phase": phase} for phase, card in cards.items() for row in card.history]
    phases = {phase: card.scores for phase, card in cards.items()}
    return replace(last, history=history, scores=last.scores | {"phases": phases})


def _publish(card: Card, last: Path, out: Path) -> None:
    weights = checkpoints.read_tensors(last / RUN_CHECKPOINT)
    checkpoints.write_tensors(out / RUN_CHECKPOINT, card, weights)
    if "test" in card.scores:
        write_result(out / RUN_RESULT, replace(read_result(last / RUN_RESULT), card=asdict(card)))
