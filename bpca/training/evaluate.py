"""Score a checkpoint against true masks or true classes."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bpca.checkpoints import Checkpoint
from bpca.data import classification, segmentation
from bpca.data.batches import batches
from bpca.data.examples import Example, Listing
from bpca.data.marks import UNLABELLED
from bpca.data.mask_key import MaskKey
from bpca.errors import BpcaError
from bpca.metrics import confusion_matrix, tally
from bpca.models.inference import Probabilities, finite, for_inference
from bpca.models.masks import most_likely, without
from bpca.progress import Report, silent, tracked
from bpca.training.result import Evaluation, Result


@dataclass(frozen=True)
class Split:
    """The part of a data set that is scored."""

    listing: Listing
    name: str

    @property
    def examples(self) -> list[Example]:
        return self.listing.split(self.name)


def open_split(data: Path, classes: list[str], key: MaskKey | None, name: str | None) -> Split:
    """A split in a network's classes: by default `test`, or every picture if there is none.

    `key` says how the masks that trained a segmenter marked its classes. A classifier has none.
    """
    if key is None:
        listing = classification.list_classes(data, classes)
    else:
        listing = segmentation.list_masks(data, key)
    return Split(listing, name or ("test" if "test" in listing.splits else "all"))


def tally_mask(output: Tensor, mask: np.ndarray) -> np.ndarray:
    """The (3, K) `tally` of (K, h, w) probabilities, enlarged to the size of the true mask."""
    return tally(confusion_matrix(mask, most_likely(output, *mask.shape), len(output)))


def check_labelled(pixels: int) -> None:
    if not pixels:
        raise BpcaError(f"The masks to score hold only {UNLABELLED}, which means unlabelled.")


def _log(probabilities: Tensor) -> Tensor:
    return probabilities.cpu().clamp(min=1e-12).log()


def score_masks(names: list[str], pairs: Iterable[tuple[Tensor, np.ndarray]]) -> Evaluation:
    """Score (K, h, w) probabilities, each enlarged to the size of its true mask.

    The loss is taken at the model's own size.
    """
    tallies, entropy, pixels = [], 0.0, 0
    for output, mask in pairs:
        tallies.append(tally_mask(output, mask))
        small = F.interpolate(
            torch.tensor(mask)[None, None], output.shape[1:], mode="nearest-exact"
        )
        truth = small[0].long()
        entropy += F.nll_loss(
            _log(output)[None], truth, ignore_index=UNLABELLED, reduction="sum"
        ).item()
        pixels += int((truth != UNLABELLED).sum())
    check_labelled(pixels)
    return Evaluation(names, np.stack(tallies), entropy / pixels)


def score_classes(examples: list[Example], log_probabilities: Tensor) -> Evaluation:
    """Score (N, K) log-probabilities."""
    labels = torch.tensor([example.label for example in examples])
    tallies = np.ones((len(examples), 3, 1), np.int64)
    tallies[:, 0, 0] = (log_probabilities.argmax(dim=1) == labels).numpy()
    loss = F.nll_loss(finite(log_probabilities), labels).item()
    return Evaluation([example.name for example in examples], tallies, loss)


@torch.no_grad()
def _predict(
    model: Probabilities, inputs: Iterable[tuple[Tensor, list[Any]]], device: torch.device
) -> Iterator[tuple[Tensor, Any]]:
    """Each picture's probabilities, with its mask or class."""
    for pictures, truths in inputs:
        yield from zip(model(pictures.to(device)), truths, strict=True)


def score(
    model: Probabilities,
    size: int,
    examples: list[Example],
    key: MaskKey | None,
    device: torch.device,
    report: Report = silent,
) -> Evaluation:
    """Score a segmenter in the classes that `key` reads from masks; with no key, a classifier."""
    outputs = _predict(model, batches(tracked(examples, report), key, size), device)
    if key is None:
        return score_classes(examples, _log(torch.stack([output for output, _ in outputs])))
    scored = ((without(output, key.lacking), mask) for output, mask in outputs)
    return score_masks([example.name for example in examples], scored)


def evaluate(
    checkpoint: Checkpoint,
    data: Path,
    device: torch.device,
    split: str | None = None,
    report: Report = silent,
) -> Result:
    """Score a checkpoint on a split: by default `test`, or every picture if there is none."""
    card = checkpoint.card
    key = None if card.task == "classification" else MaskKey.of_card(card.classes, card.data)
    chosen = open_split(data, card.classes, key, split)
    model, key = for_inference(checkpoint.model, device), key and chosen.listing.mask_values
    evaluation = score(model, card.size, chosen.examples, key, device, report)
    return Result(asdict(card), chosen.listing.about["name"], chosen.name, evaluation)
