"""Putting another operator into a loaded network, and saying what that changed."""

from collections.abc import Mapping
from typing import Any, cast

import torch
from torch import Tensor

from bpca.analysis.entries import Entry
from bpca.data.images import to_tensor
from bpca.data.samples import SAMPLES, load_sample
from bpca.errors import BpcaError, listed
from bpca.models.adapted import Adapted
from bpca.models.inference import Probabilities
from bpca.pooling import find_pooling, swap_pooling
from bpca.pooling.swap import SwapReport

_CALIBRATION_VIEWS = 12
_MOST_NAMES = 3


def fresh_label(pooling: str) -> str:
    """The label of an operator that was just made, whose weights, if it has any, are random."""
    return find_pooling(pooling).untrained_label


def untrained_note(pooling: str) -> tuple[str, ...]:
    """For an operator that was just made: a sentence, if it has weights."""
    found = find_pooling(pooling)
    note = f"{found.label} has weights, and they are untrained: `bpca train` would change them."
    return (note,) if found.learns else ()


def calibration_batch(size: int) -> Tensor:
    photos = [name for name, sample in SAMPLES.items() if sample.group == "Photos"]
    return torch.stack([to_tensor(load_sample(n), size) for n in photos[:_CALIBRATION_VIEWS]])


def _account(report: SwapReport) -> str:
    kinds = "; ".join(dict.fromkeys(report.replaced.values()))
    words = f"Replaced {', '.join(report.replaced)} ({kinds})."
    if report.left:
        words += f" Left {listed(list(report.left), _MOST_NAMES)}."
    if report.refitted:
        words += (
            f" Calibration also refitted {len(report.refitted)} convolutions on the sample photos, "
            "so other pictures fare worse than those."
        )
    return words


def swap(
    entry: Entry,
    predict: Probabilities,
    pooling: str,
    pictures: Tensor | None,
    choice: Mapping[str, Any],
) -> tuple[Probabilities, tuple[str, ...]]:
    """A copy that shares the weights, calibrated on any `pictures`, and sentences about it."""
    inner = predict.network
    if isinstance(inner, Adapted):
        if not (entry.swaps or choice):
            raise BpcaError(
                f"{entry.name} has no pooling layer or strided convolution to replace, and a call "
                "such as F.max_pool2d cannot be. Compare the operators on the same input instead."
            )
        blank = inner.prepared(inner.mean.new_zeros(1, 3, entry.size, entry.size))
        inputs = None if pictures is None else inner.prepared(pictures)
        chosen: dict[str, Any] = dict(choice or {"kinds": entry.swaps}, example=blank)
        model = swap_pooling(inner.model, pooling, inputs, share_weights=True, **chosen)
        swapped = Probabilities(inner.around(model))
    else:
        model = swap_pooling(inner, pooling, pictures, share_weights=True, **choice)
        swapped = Probabilities(model)
    account = _account(cast(SwapReport, model.swap_report))
    return swapped.eval(), (account, *untrained_note(pooling))
