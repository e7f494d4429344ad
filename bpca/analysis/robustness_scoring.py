"""Scoring a network on a data set's pictures under every change."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from bpca.analysis import networks
from bpca.analysis.networks import Entry, Network
from bpca.analysis.robustness import CURVES, Curves, read_curves, stored, to_bytes, users_folder
from bpca.analysis.segmentation import trained_key
from bpca.cache import cached
from bpca.checkpoints import Card, preprocessing, read_card
from bpca.data.batches import batches
from bpca.data.changes import Condition, conditions
from bpca.errors import BpcaError
from bpca.files import write_atomically
from bpca.models import SEGMENTATION
from bpca.models.inference import finite
from bpca.models.masks import without
from bpca.progress import Report, silent, within
from bpca.training import evaluate
from bpca.training.evaluate import Split
from bpca.training.result import Result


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


def evaluate_network(
    network: Network, data: Path, split: str | None = None, report: Report = silent
) -> Result:
    """Any network's scores on the pictures as they are. With no checkpoint, its card is short."""
    entry, chosen = network.entry, open_split(network, data, split)
    key = chosen.listing.mask_values if entry.task == SEGMENTATION else None
    scores = evaluate.score(
        network.predict, entry.size, chosen.examples, key, network.device, report
    )
    card = Card(entry.name, network.pooling, {}, list(network.classes), preprocessing(entry.size))
    card = read_card(entry.path) if entry.path else card
    return Result(asdict(card), chosen.listing.about["name"], chosen.name, scores)


def _names(split: Split) -> tuple[str, ...]:
    return tuple(example.name for example in split.examples)


@torch.inference_mode()
def score(
    network: Network, split: Split, wanted: Sequence[Condition], report: Report = silent
) -> Curves:
    """Each picture is read once. The batches are those of `bpca evaluate`, and so is the score."""
    entry, examples, key = network.entry, split.examples, split.listing.mask_values
    classes = len(network.classes) if entry.task == SEGMENTATION else 1
    tallies = np.ones((len(wanted), len(examples), 3, classes), np.int64)
    start = 0
    for pictures, truths in batches(examples, key, entry.size):
        for row, condition in enumerate(wanted):
            outputs = network.predict(condition.picture(pictures).to(network.device)).cpu()
            for at, (output, truth) in enumerate(zip(outputs, truths, strict=True), start):
                if isinstance(truth, int):
                    tallies[row, at, 0] = int(finite(output).argmax()) == truth
                else:
                    moved = condition.mask(truth, entry.size)
                    tallies[row, at] = evaluate.tally_mask(without(output, key.lacking), moved)
            report((start + len(truths) * (row + 1) / len(wanted)) / len(examples))
        start += len(truths)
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
        pictures=_names(split),
        conditions=tuple(wanted),
        tallies=tallies,
    )


def of_run(folder: Path, label: str, split: Split, device: str, report: Report = silent) -> Curves:
    """A finished run's curves, under its operator's `label`. They are kept in its folder."""
    entry, wanted = networks.find(str(folder.absolute())), conditions()
    names = _names(split)
    with suppress(BpcaError, FileNotFoundError):
        kept = read_curves(folder / CURVES)[0]
        if (kept.weights, kept.pictures, kept.conditions) == (weights_of(entry), names, wanted):
            return replace(kept, network=folder.name, pooling=label)
    curves = score(networks.load(entry, device), split, wanted, report)
    curves = replace(curves, network=folder.name, pooling=label)
    write_atomically(folder / CURVES, to_bytes([curves]))
    return curves


def known(entries: Sequence[Entry], change: str) -> list[dict[str, Curves]]:
    """These networks' stored curves for a change, by the networks' names.

    There is one dict for each set of pictures, and the one with most networks comes first.
    """
    sets: dict[object, dict[str, Curves]] = {}
    everything = [curves for file in stored()[0].values() for curves in file]
    for entry in entries:
        for curves in everything:
            if curves.weights == weights_of(entry) and change in curves.changes:
                pictures = curves.data, curves.split, curves.pictures
                sets.setdefault(pictures, {}).setdefault(entry.name, curves)
    return sorted(sets.values(), key=len, reverse=True)


def keep(entries: Sequence[Entry], data: Path, change: str, report: Report = silent) -> None:
    """Score the networks that lack this change's curves on `data`, and store them for `known`."""
    loaded = [networks.load(entry) for entry in entries]
    splits = [open_split(network, data) for network in loaded]
    for number, (network, split) in enumerate(zip(loaded, splits, strict=True)):
        pictures = split.listing.about["name"], _names(split)
        found = (each[network.entry.name] for each in known([network.entry], change))
        if not any((curves.data, curves.pictures) == pictures for curves in found):
            part = within(report, number / len(loaded), (number + 1) / len(loaded))
            curves = score(network, split, conditions([change]), part)
            folder = users_folder(data, curves.weights, change)
            write_atomically(folder / CURVES, to_bytes([curves]))
