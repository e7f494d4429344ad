"""What networks make of one picture as it changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from bpca.analysis import networks, segmentation
from bpca.analysis.networks import Entry
from bpca.analysis.picture import Picture
from bpca.analysis.segmentation import Prediction
from bpca.data.changes import Condition, to_pixels
from bpca.metrics import MaskScores, confusion_matrix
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
        """The mIoU of a segmenter's mask with its unchanged one, moved as the picture was."""
        size = self.entry.size
        before, after = (p.mask((size, size)) for p in (self.before, self.after))
        moved = self.condition.mask(before, size)
        return MaskScores.of(confusion_matrix(moved, after, len(self.classes))).miou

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
