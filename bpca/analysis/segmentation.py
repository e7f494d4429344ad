"""Masks that trained networks predict for one picture, and how they compare."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bpca.analysis import networks
from bpca.analysis.networks import Entry, Network
from bpca.analysis.picture import Picture
from bpca.cache import cached
from bpca.checkpoints import find_checkpoint, read_card
from bpca.data.changes import UNCHANGED, Condition
from bpca.data.images import full_size, to_tensor
from bpca.data.marks import UNLABELLED
from bpca.data.mask_key import MaskKey
from bpca.data.masks import TrueMask, fitted, mask_png
from bpca.devices import describe
from bpca.display import Displayed
from bpca.errors import BpcaError
from bpca.memory import room
from bpca.metrics import MaskScores, confusion_matrix
from bpca.models import SEGMENTATION
from bpca.models.masks import most_likely, without
from bpca.progress import Report, silent, tracked

_UPLOAD_SLACK = 0.02
"""Only its shape shows that a mask which comes alone belongs to the picture."""


def segmenter(entry: Entry, device: str = "auto") -> Network:
    """Load a network that labels pixels."""
    if entry.task != SEGMENTATION:
        raise BpcaError(f"{entry.name} classifies whole pictures. Choose one such as unet-bpca.")
    return networks.load(entry, device)


@cached
def trained_key(entry: Entry) -> MaskKey:
    """How the masks that trained a network marked its classes. A user's own count from 0."""
    if entry.module:
        return MaskKey(entry.classes, tuple(range(len(entry.classes))))
    card = read_card(find_checkpoint(entry.path or entry.name))
    return MaskKey.of_card(card.classes, card.data)


@torch.inference_mode()
def probabilities(network: Network, image: Image.Image) -> Tensor:
    """(K, S, S) class probabilities at the network's own size, on the CPU."""
    return network.predict(to_tensor(image, network.entry.size)[None].to(network.device))[0].cpu()


@dataclass(frozen=True, eq=False)
class Scoring:
    """One network's answer against a true mask."""

    scores: MaskScores
    """At the mask's own size, as `bpca evaluate` takes them."""
    truth: np.ndarray
    """In the network's classes, at the size of the page's picture."""
    lacking: tuple[int, ...]
    """The classes that the mask's set never marks, and that the network is not scored on."""


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Displayed):
    """One network's answer for one picture."""

    key: str
    entry: Entry
    probabilities: Tensor
    seconds: float
    device: str
    picture: Picture
    scoring: Scoring | None = None
    unscored: str = ""
    """Why the picture's true mask cannot score this network."""

    def __repr__(self) -> str:
        score = f", mIoU {self.scores.miou:.3f}" if self.scores else ""
        return f"<Prediction: {self.entry.name} on {self.picture.name}{score}>"

    @property
    def scores(self) -> MaskScores | None:
        return self.scoring.scores if self.scoring else None

    def mask(self, size: tuple[int, int], lacking: tuple[int, ...] = ()) -> np.ndarray:
        """Class indices at a (width, height), from among the classes that are not `lacking`."""
        return most_likely(without(self.probabilities, lacking), size[1], size[0])

    def values(self, size: tuple[int, int]) -> np.ndarray:
        """The mask in the values of the network's training masks, as `bpca segment` writes it."""
        return np.array(trained_key(self.entry).values, np.uint8)[self.mask(size)]

    def png(self) -> bytes:
        """The file that `bpca segment` writes: those values, at the size of the picture's file."""
        width, height = size = full_size(self.picture.image)
        with room(3 * width * height):
            return mask_png(self.mask(size), trained_key(self.entry))


@cached
@room()
def network_input(picture: Picture, size: int) -> Tensor:
    """(1, 3, size, size), from the file at its own size if there is one, as commands read it."""
    return to_tensor(picture.original() if picture.original else picture.image, size)[None]


@cached
def predict(network: Network, picture: Picture, condition: Condition = UNCHANGED) -> Prediction:
    images = condition.picture(network_input(picture, network.entry.size))
    with network.room(), torch.inference_mode():
        start = time.perf_counter()
        output = network.predict(images.to(network.device))[0].cpu()
        seconds = time.perf_counter() - start
    key = f"{network.key}/{picture.key}/{condition}"
    prediction = Prediction(key, network.entry, output, seconds, describe(network.device), picture)
    if picture.mask is None or network.entry.task != SEGMENTATION:
        return prediction
    try:
        scoring = _score(prediction, picture.mask, picture.image, condition)
        return replace(prediction, scoring=scoring)
    except BpcaError as error:
        return replace(prediction, unscored=str(error))


@room()
def _score(
    prediction: Prediction, mask: TrueMask, image: Image.Image, condition: Condition
) -> Scoring:
    truth, key = mask.for_network(trained_key(prediction.entry))
    truth = condition.mask(fitted(truth, image, mask.file.name), prediction.entry.size)
    if truth.min() == UNLABELLED:
        raise BpcaError(f"{mask.file.name} holds only {UNLABELLED}, which means unlabelled.")
    predicted = prediction.mask((truth.shape[1], truth.shape[0]), key.lacking)
    scores = MaskScores.of(confusion_matrix(truth, predicted, len(key)))
    small = Image.fromarray(truth).resize(image.size, Image.Resampling.NEAREST)
    return Scoring(scores, np.asarray(small), key.lacking)


def compare(
    picture: Picture, entries: Sequence[Entry], report: Report = silent
) -> list[Prediction]:
    """Each network's prediction."""
    return [predict(segmenter(entry), picture) for entry in tracked(entries, report)]


@dataclass(frozen=True, eq=False)
class Luck:
    """A network beside its `twin`, which differs only in its seed, and beside other operators'."""

    base: Prediction
    twin: Prediction
    rivals: list[Prediction]

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(prediction.key for prediction in (self.base, self.twin, *self.rivals))


def luck(picture: Picture, predictions: Sequence[Prediction]) -> Luck | None:
    """For the first of these networks that was also trained from another seed, if any was."""
    for base in predictions:
        if twin := networks.other_seed(base.entry):
            rivals = [
                other
                for other in predictions
                if other.entry.pooling != base.entry.pooling
                and (other.entry.family, other.entry.classes)
                == (base.entry.family, base.entry.classes)
            ]
            return Luck(base, predict(segmenter(twin), picture), rivals)
    return None


def own_mask(picture: Picture, data: bytes, name: str, entries: Sequence[Entry]) -> TrueMask:
    """A user's mask file, which must have the picture's shape and suit one of the networks."""
    mask, refusals = TrueMask.alone(data, name, picture.mask), []
    fitted(mask.file.read().positions, picture.image, name, _UPLOAD_SLACK)
    for entry in entries:
        try:
            mask.for_network(trained_key(entry))
        except BpcaError as error:
            refusals.append(error)
        else:
            return mask
    raise refusals[0]


def with_truth(picture: Picture, mask: TrueMask) -> Picture:
    """The picture with a user's mask, in place of any that it came with."""
    return Picture.of(picture.image, picture.name, mask, picture.credit, picture.original)


def notes(predictions: Sequence[Prediction]) -> list[str]:
    """Why networks have no scores, and which classes their scores leave out."""
    reasons: dict[str, list[str]] = {}
    for prediction in predictions:
        if prediction.unscored:
            reasons.setdefault(prediction.unscored, []).append(prediction.entry.label)
    lacking = {p.entry.classes[k] for p in predictions if p.scoring for k in p.scoring.lacking}
    return [f"Not scored: {', '.join(labels)}. {why}" for why, labels in reasons.items()] + [
        f"The true mask has no {name}, so each pixel is scored as its likeliest other class."
        for name in sorted(lacking)
    ]


def figures(predictions: Sequence[Prediction]) -> list[dict[str, object]]:
    """One row for each network: its time, and its scores if there is a true mask."""
    rows = []
    for prediction in predictions:
        row: dict[str, object] = {"model": prediction.entry.name, "seconds": prediction.seconds}
        if prediction.scores:
            scores = prediction.scores.as_dict(list(prediction.entry.classes))
            per_class = {f"iou_{name}": value for name, value in scores.pop("iou").items()}
            row |= scores | per_class
        rows.append(row)
    return rows
