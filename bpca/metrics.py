"""Segmentation scores, all from one confusion matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_CHUNK = 2**20  # A large photo's mask would otherwise take sixteen bytes a pixel.


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Pixel counts with the true class down the rows and the predicted class across.

    Pixels whose truth is past the last class are unlabelled, and are not counted.
    """
    counts = np.zeros(classes**2, np.int64)
    truth, predicted = truth.ravel(), predicted.ravel()
    for start in range(0, truth.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        pairs = truth[part].astype(np.int64) * classes + predicted[part]
        counts += np.bincount(pairs, minlength=classes**2)[: classes**2]
    return counts.reshape(classes, classes)


def tally(confusion: np.ndarray) -> np.ndarray:
    """All that the scores need, as (3, K): each class's hits, true count and predicted count."""
    return np.stack([np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)])


def main_score(counts: np.ndarray) -> np.ndarray:
    """The mIoU of each of many (..., 3, K) tallies or, where K is 1, a classifier's accuracy."""
    hits, true, predicted = np.moveaxis(counts, -2, 0)
    with np.errstate(invalid="ignore"):
        if counts.shape[-1] == 1:
            return (hits / true)[..., 0]
        union = true + predicted - hits
        return (hits / np.maximum(union, 1)).sum(axis=-1) / (union > 0).sum(axis=-1)


@dataclass(frozen=True)
class MaskScores:
    """A class that is in neither the truth nor the prediction has no IoU, and is left out."""

    accuracy: float
    miou: float
    dice: float
    iou: tuple[float | None, ...]

    @classmethod
    def of(cls, confusion: np.ndarray) -> "MaskScores":
        return cls.of_tally(tally(confusion))

    @classmethod
    def of_tally(cls, counts: np.ndarray) -> "MaskScores":
        hits, true, predicted = counts
        sizes = true + predicted
        seen = sizes > 0
        iou = hits / np.maximum(sizes - hits, 1)
        return cls(
            accuracy=float(hits.sum() / true.sum()),
            miou=float(iou[seen].mean()),
            dice=float((2 * hits[seen] / sizes[seen]).mean()),
            iou=tuple(float(v) if present else None for v, present in zip(iou, seen, strict=True)),
        )

    def as_dict(self, classes: list[str]) -> dict[str, Any]:
        iou = dict(zip(classes, self.iou, strict=True))
        return {"accuracy": self.accuracy, "miou": self.miou, "dice": self.dice, "iou": iou}

    def as_text(self, classes: list[str]) -> dict[str, str]:
        """Each score's name and value, as tables show them."""
        return {
            "Pixel accuracy": f"{self.accuracy:.2%}",
            "mIoU": f"{self.miou:.3f}",
            "Dice": f"{self.dice:.3f}",
        } | {
            f"IoU {name}": "absent" if value is None else f"{value:.3f}"
            for name, value in zip(classes, self.iou, strict=True)
        }
