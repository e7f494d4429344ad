"""Scores picture by picture, and the JSON file that keeps them. Reading one needs no torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bpca.errors import BpcaError
from bpca.files import write_atomically
from bpca.metrics import MaskScores

RUN_RESULT = "result.json"
COMPARISON, PICTURE_COMPARISON = "comparison", "pictures"
"""The stems of the reports that `bpca compare` writes, with training and without."""
UNPOOL = "+unpool"
FORMAT_VERSION = 1
PHASES = ("warm-up", "block-5", "block-4", "block-3")


@dataclass(frozen=True)
class Evaluation:
    """An (N, 3, K) `tally` of each picture. A classifier's has K = 1: it is right or wrong."""

    names: list[str]
    tallies: np.ndarray
    loss: float
    """Mean cross-entropy."""

    @property
    def scores(self) -> MaskScores:
        """Scores of the summed tallies, so that every pixel counts alike."""
        return MaskScores.of_tally(self.tallies.sum(axis=0))

    def summary(self, classes: list[str]) -> dict[str, Any]:
        """The scores as a card keeps them."""
        scores = self.scores
        whole = {"accuracy": scores.accuracy} if len(scores.iou) == 1 else scores.as_dict(classes)
        return whole | {"loss": self.loss}


@dataclass(frozen=True)
class Result:
    """A checkpoint's card, as a dict, and its scores on one split of the data named."""

    card: dict[str, Any]
    data: str
    split: str
    evaluation: Evaluation


def result_json(result: Result) -> bytes:
    """A result as its file holds it."""
    evaluation = result.evaluation
    fields = {
        "format_version": FORMAT_VERSION,
        "card": result.card,
        "data": result.data,
        "split": result.split,
        "loss": evaluation.loss,
        "pictures": evaluation.names,
        "tallies": evaluation.tallies.tolist(),
    }
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def write_result(path: Path, result: Result) -> None:
    write_atomically(path, result_json(result))


def read_result(path: Path) -> Result:
    """What `write_result` stored."""
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] != FORMAT_VERSION:
            raise ValueError(f"format {fields['format_version']}")
        names = fields["pictures"]
        tallies = np.array(fields["tallies"], np.int64).reshape(len(names), 3, -1)
        evaluation = Evaluation(names, tallies, float(fields["loss"]))
        return Result(dict(fields["card"]), fields["data"], fields["split"], evaluation)
    except (KeyError, TypeError, ValueError) as error:
        raise BpcaError(
            f"{path} is damaged, or is no result file: write it again with `bpca evaluate --save`."
        ) from error
