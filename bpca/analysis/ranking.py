"""A data set's test pictures, ordered by how differently two networks treat them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bpca.analysis import networks, results
from bpca.analysis.networks import Entry
from bpca.analysis.segmentation import trained_key
from bpca.data.datasets import NO_CLASS, Dataset
from bpca.data.images import to_tensor, within
from bpca.data.marks import UNLABELLED
from bpca.data.masks import fitted
from bpca.errors import BpcaError
from bpca.memory import room
from bpca.metrics import confusion_matrix, main_score, tally
from bpca.models import SEGMENTATION
from bpca.models.inference import finite
from bpca.models.masks import most_likely, without
from bpca.progress import Report, silent, tracked

_BATCH = 8
_SHOWN_SIDE = 384
_SPOT_CHECKS = 8
_ROUNDING = 0.002  # Of a picture's mIoU, between one device and another.


class Ranking(NamedTuple):
    """A figure for each picture, the largest first, and why any picture has none."""

    figures: list[tuple[str, float]]
    problems: list[str]
    stored: bool = False
    """Whether the figures are those that the networks' trainings recorded."""


def held_out(dataset: Dataset) -> list[str]:
    """The pictures that `bpca evaluate` scores: the test split or, if there is none, all."""
    if dataset.layout is None and len(set(dataset.classes) - {NO_CLASS}) > 1:
        return [item for item, _ in dataset.labelled("test")]
    items = [item for name in dataset.classes for item in dataset.items(name)]
    return [item for item in items if dataset.entries[item].split == "test"] or items


def can_score(entry: Entry, dataset: Dataset) -> bool:
    """Whether the set holds the kind of answer that the network gives."""
    if entry.task == SEGMENTATION:
        return bool(dataset.masks)
    return set(dataset.classes) - {NO_CLASS} <= set(entry.classes) and dataset.classes != [NO_CLASS]


def rivals(entry: Entry) -> dict[str, Entry]:
    """The other networks that choose among the same classes."""
    alike = networks.catalogue(entry.task).items()
    return {name: e for name, e in alike if e.classes == entry.classes and name != entry.name}


def _outputs(
    dataset: Dataset,
    items: Sequence[str],
    pair: Sequence[Entry],
    problems: list[str],
    report: Report,
) -> Iterator[tuple[str, Image.Image, list[Tensor]]]:
    """Each readable picture at the size that pages show, with each network's probabilities."""

    @room()
    def read(item: str) -> tuple[str, Image.Image, list[Tensor]]:
        whole = dataset.picture(item)
        return item, within(whole, _SHOWN_SIDE), [to_tensor(whole, entry.size) for entry in pair]

    def pictures() -> Iterator[tuple[str, Image.Image, list[Tensor]]]:
        for item in tracked(items, report):
            try:
                yield read(item)
            except BpcaError as error:
                problems.append(str(error))

    loaded, readable = [networks.load(entry) for entry in pair], pictures()
    while batch := list(islice(readable, _BATCH)):
        answers = []
        for index, network in enumerate(loaded):
            images = torch.stack([inputs[index] for _, _, inputs in batch])
            with torch.inference_mode():
                answers.append(finite(network.predict(images.to(network.device)).cpu()))
        for (item, image, _), *outputs in zip(batch, *answers, strict=True):
            yield item, image, outputs


def _ranked(figures: dict[str, float], problems: list[str], stored: bool = False) -> Ranking:
    if not figures:
        raise BpcaError(f"No picture could be compared. {' '.join(problems[:1])}".strip())
    return Ranking(sorted(figures.items(), key=lambda each: -each[1]), problems, stored)


def by_disagreement(
    dataset: Dataset, items: Sequence[str], pair: Sequence[Entry], report: Report = silent
) -> Ranking:
    """The share of pixels labelled differently or, for classifiers, of probability placed so."""
    figures: dict[str, float] = {}
    problems: list[str] = []
    for item, image, (first, second) in _outputs(dataset, items, pair, problems, report):
        if pair[0].task == SEGMENTATION:
            width, height = image.size
            split = most_likely(first, height, width) != most_likely(second, height, width)
            figures[item] = float(split.mean())
        else:
            figures[item] = (first - second).abs().sum().item() / 2
    return _ranked(figures, problems)


def _truth(dataset: Dataset, item: str, entry: Entry) -> tuple[np.ndarray, tuple[int, ...]]:
    """A true mask in a network's classes, and the classes that its set never marks."""
    if (mask := dataset.true_mask(item)) is None:
        raise BpcaError(f"{item} has no mask.")
    truth, key = mask.for_network(trained_key(entry))
    if truth.min() == UNLABELLED:
        raise BpcaError(f"{mask.file.name} holds only {UNLABELLED}, which means unlabelled.")
    return truth, key.lacking


def _score(dataset: Dataset, item: str, image: Image.Image, entry: Entry, output: Tensor) -> float:
    if entry.task != SEGMENTATION:
        if (label := dataset.entries[item].label) not in entry.classes:
            raise BpcaError(f"{item} is of no class that {entry.name} knows.")
        return output[entry.classes.index(label)].item()
    truth, lacking = _truth(dataset, item, entry)
    truth = fitted(truth, image, item)
    predicted = most_likely(without(output, lacking), *truth.shape)
    return float(main_score(tally(confusion_matrix(truth, predicted, len(output)))))


def _scores(
    dataset: Dataset,
    items: Sequence[str],
    pair: Sequence[Entry],
    problems: list[str],
    report: Report = silent,
) -> dict[str, list[float]]:
    scores = {}
    for item, image, outputs in _outputs(dataset, items, pair, problems, report):
        try:
            each = zip(pair, outputs, strict=True)
            scores[item] = [_score(dataset, item, image, entry, output) for entry, output in each]
        except BpcaError as error:
            problems.append(str(error))
    return scores


def _stored_scores(
    dataset: Dataset, items: Sequence[str], pair: Sequence[Entry], report: Report
) -> dict[str, list[float]] | None:
    """The segmenters' own test scores, if they were taken on these very pictures and masks.

    Names prove little, since a copy may be resized, relabelled or darkened. So every mask must
    have the class counts on record, and a few pictures must score again as they did.
    """
    if pair[0].task != SEGMENTATION or dataset.layout is None:
        return None
    names = {each.item: each.name for each in dataset.layout.pairs}
    try:
        tests = [entry.path and results.stored_scores(entry.path) for entry in pair]
        records = [dict(zip(t.names, t.tallies, strict=True)) if t else {} for t in tests]
        if any(names[item] not in record for item in items for record in records):
            return None
        for item in tracked(items, report):
            truth, classes = _truth(dataset, item, pair[0])[0], len(pair[0].classes)
            counts = np.bincount(truth.ravel(), minlength=classes)[:classes]
            if not all(np.array_equal(counts, record[names[item]][1]) for record in records):
                return None
    except BpcaError:
        return None
    stored = {item: [float(main_score(r[names[item]])) for r in records] for item in items}
    some = items[:: max(1, len(items) // _SPOT_CHECKS)]
    again = _scores(dataset, some, pair, [])
    agree = all(i in again and np.allclose(again[i], stored[i], 0, _ROUNDING) for i in some)
    return stored if agree else None


def by_score(
    dataset: Dataset, items: Sequence[str], pair: Sequence[Entry], report: Report = silent
) -> Ranking:
    """The second network's score less the first's: mIoU, or the true class's probability."""
    problems: list[str] = []
    stored = _stored_scores(dataset, items, pair, report)
    scores = stored or _scores(dataset, items, pair, problems, report)
    gaps = {item: second - first for item, (first, second) in scores.items()}
    return _ranked(gaps, problems, stored=bool(stored))
