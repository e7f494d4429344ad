"""Scoring a network on a data set's pictures under every change."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bpca.analysis import networks
from bpca.analysis.networks import Entry, Network
from bpca.analysis.robustness import CURVES, Curves, read_curves, to_bytes
from bpca.analysis.segmentation import trained_key
from bpca.cache import cached
from bpca.checkpoints import read_card
from bpca.data.changes import Condition, conditions
from bpca.data.examples import Example
from bpca.data.images import to_tensor
from bpca.data.mask_key import MaskKey
from bpca.data.segmentation import read_pair
from bpca.errors import BpcaError
from bpca.files import write_atomically
from bpca.models import SEGMENTATION
from bpca.models.inference import finite
from bpca.models.masks import without
from bpca.progress import Report, silent
from bpca.training import evaluate
from bpca.training.evaluate import BATCH, Split


@cached
def weights_of(entry: Entry) -> str:
    """The same for the same checkpoint, wherever it lies and whatever it is called."""
    if entry.path is None:
        return entry.key
    with entry.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_split(network: Network, data: Path, name: str | None = None) -> Split:
    """The pictures that `bpca evaluate` would score this network on."""
    key = trained_key(network.entry) if network.entry.task == SEGMENTATION else None
    return evaluate.open_split(data, list(network.classes), key, name)


def _read(example: Example, key: MaskKey, size: int) -> tuple[Tensor, np.ndarray | int]:
    if isinstance(example.label, int):
        return to_tensor(example.picture(), size), example.label
    picture, mask = read_pair(example, key)
    return to_tensor(picture, size), mask


@torch.inference_mode()
def score(
    network: Network, split: Split, wanted: Sequence[Condition], report: Report = silent
) -> Curves:
    """Each picture is read once. The batches are those of `bpca evaluate`, and so is the score."""
    entry, examples, key = network.entry, split.examples, split.listing.mask_values
    classes = len(network.classes) if entry.task == SEGMENTATION else 1
    tallies = np.ones((len(wanted), len(examples), 3, classes), np.int64)
    for start in range(0, len(examples), BATCH):
        batch = [_read(example, key, entry.size) for example in examples[start : start + BATCH]]
        pictures = torch.stack([picture for picture, _ in batch])
        for row, condition in enumerate(wanted):
            outputs = network.predict(condition.picture(pictures).to(network.device)).cpu()
            for at, (output, (_, truth)) in enumerate(zip(outputs, batch, strict=True), start):
                if isinstance(truth, int):
                    tallies[row, at, 0] = int(finite(output).argmax()) == truth
                else:
                    moved = condition.mask(truth, entry.size)
                    tallies[row, at] = evaluate.tally_mask(without(output, key.lacking), moved)
            report((start + len(batch) * (row + 1) / len(wanted)) / len(examples))
    evaluate.check_labelled(tallies.sum())
    recipe = read_card(entry.path).recipe if entry.path else {}
    return Curves(
        network=entry.name,
        pooling=network.pooling,
        weights=weights_of(entry),
        seed=recipe.get("seed"),
        augment=recipe.get("augment", ""),
        data=split.listing.about["name"],
        split=split.name,
        pictures=tuple(example.name for example in examples),
        conditions=tuple(wanted),
        tallies=tallies,
    )


def of_run(folder: Path, label: str, split: Split, device: str, report: Report = silent) -> Curves:
    """A finished run's curves, under its operator's `label`. They are kept in its folder."""
    entry, wanted = networks.find(str(folder.absolute())), conditions()
    names = tuple(example.name for example in split.examples)
    with suppress(BpcaError, FileNotFoundError):
        kept = read_curves(folder / CURVES)[0]
        if (kept.weights, kept.pictures, kept.conditions) == (weights_of(entry), names, wanted):
            return replace(kept, network=folder.name, pooling=label)
    curves = score(networks.load(entry, device), split, wanted, report)
    curves = replace(curves, network=folder.name, pooling=label)
    write_atomically(folder / CURVES, to_bytes([curves]))
    return curves
