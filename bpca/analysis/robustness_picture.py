"""What networks make of one picture as it changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from bpca.analysis import networks, segmentation
from bpca.analysis.networks import Entry
from bpca.analysis.picture import Picture
from bpca.analysis.segmentation import Prediction
from bpca.data.changes import Condition, to_pixels
from bpca.models.inference import finite
from bpca.progress import Report, silent, tracked


@dataclass(frozen=True, eq=False)
class Response:
    """One network's prediction for the picture as it is, and under a condition."""

    key: str
    condition: Condition
    classes: tuple[str, ...]
    before: Prediction
    after: Prediction

    @property
    def entry(self) -> Entry:
        return self.after.entry

    @property
    def kept(self) -> float:
        """The share of a segmenter's pixels whose class is as it was, once moved as they were."""
        size = self.entry.size
        before, after = (p.mask((size, size)) for p in (self.before, self.after))
        return float(np.mean(self.condition.mask(before, size) == after))

    def top(self, count: int = 3) -> list[tuple[str, float]]:
        """A classifier's likeliest classes, with their probabilities."""
        values, indices = finite(self.after.probabilities).topk(min(count, len(self.classes)))
        return [(self.classes[i], p) for i, p in zip(indices, values.tolist(), strict=True)]


def respond(
    picture: Picture, entries: Sequence[Entry], condition: Condition, report: Report = silent
) -> list[Response]:
    """Each network's response."""
    responses = []
    for network in map(networks.load, tracked(entries, report)):
        before = segmentation.predict(network, picture)
        after = segmentation.predict(network, picture, condition)
        responses.append(Response(after.key, condition, network.classes, before, after))
    return responses


def as_seen(picture: Picture, size: int, condition: Condition) -> Image.Image:
    """The very pixels that a network of this size is given."""
    return Image.fromarray(
        to_pixels(condition.picture(segmentation.network_input(picture, size))[0])
    )
