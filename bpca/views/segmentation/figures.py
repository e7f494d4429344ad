"""Masks as pictures: overlays, errors and disagreement."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from PIL import Image

from bpca.analysis.entries import operator
from bpca.analysis.networks import short_labels
from bpca.analysis.picture import Picture
from bpca.analysis.segmentation import Luck, Prediction, Scoring
from bpca.cache import cached
from bpca.data.legends import is_ground
from bpca.data.marks import UNLABELLED
from bpca.draw.colours import Swatches, class_colours
from bpca.draw.sheet import Panel, Sheet, SheetRow, flatten

_UNLABELLED_COLOUR = "#FFFFFF"
_MARK_AND_GREYS = bytes.fromhex("D81B60") + bytes(np.arange(1, 256, dtype="u1").repeat(3))


def overlay(
    image: Image.Image, mask: np.ndarray, classes: Sequence[str], opacity: float
) -> Image.Image:
    """The picture with its mask blended in."""
    panel = Panel(image, "", "", overlay=class_colours(classes).paint(mask))
    return flatten(panel, opacity, image.size)


def titles(predictions: Sequence[Prediction]) -> list[str]:
    return short_labels([prediction.entry for prediction in predictions])


def mask_stem(prediction: Prediction) -> str:
    """A name for its mask's file that any system accepts."""
    name = f"{PurePath(prediction.picture.name).stem}_{prediction.entry.name}_mask"
    return re.sub(r"[^\w-]+", "-", name)


def _marked(photo: Image.Image, where: np.ndarray) -> Image.Image:
    """Some pixels in colour, on a pale copy of the picture."""
    pale = 175 + np.asarray(photo.convert("L")) // 32 * 10
    picture = Image.fromarray(np.where(where, 0, pale).astype(np.uint8))
    picture.putpalette(_MARK_AND_GREYS)
    return picture


def _share(classes: Sequence[str], mask: np.ndarray) -> str:
    """How much the first class covers that is not the ground."""
    index = 1 if is_ground(classes[0]) or classes[0] == "class 0" else 0
    return f"{np.mean(mask == index):.0%} {classes[index]}"


def _photo(picture: Picture) -> Image.Image:
    """The picture as a page shows it. A tiny one is enlarged, so that its masks can be smooth."""
    photo = picture.shown()
    if max(picture.image.size) >= 128:
        return photo
    factor = 256 // max(picture.image.size)
    return photo.resize([side * factor for side in photo.size], Image.Resampling.NEAREST)


class _Panels:
    """The predictions at the size that a page shows."""

    def __init__(self, picture: Picture, predictions: Sequence[Prediction]) -> None:
        self.photo = _photo(picture)
        self.predictions = predictions
        self.masks = [prediction.mask(self.photo.size) for prediction in predictions]
        self.keys = [class_colours(prediction.entry.classes) for prediction in predictions]
        self.painted = [key.paint(mask) for key, mask in zip(self.keys, self.masks, strict=True)]
        self.legends = list({tuple(key.names): key for key in self.keys}.values())

    def each(
        self, what: str, images: Sequence[Image.Image], captions: Sequence[str], over: bool = False
    ) -> list[Panel]:
        return [
            Panel(
                self.photo if over else image,
                title,
                f"{title}: {what}",
                operator(prediction.entry.pooling).colour,
                caption,
                image if over else None,
            )
            for prediction, title, image, caption in zip(
                self.predictions, titles(self.predictions), images, captions, strict=True
            )
        ]

    def overlays(self) -> SheetRow:
        captions = [
            f"{p.scores.accuracy:.1%} right · mIoU\u00a0{p.scores.miou:.3f}" if p.scores else ""
            for p in self.predictions
        ]
        panels = self.each("the predicted mask over the picture", self.painted, captions, over=True)
        lead = Panel(self.photo, "Picture", "The chosen picture", given=True)
        return SheetRow(panels, "Overlay", lead=lead, legends=self.legends)

    def _truth(self, scoring: Scoring) -> np.ndarray:
        shown = Image.fromarray(scoring.truth).resize(self.photo.size, Image.Resampling.NEAREST)
        return np.asarray(shown)

    def _true_mask(self) -> Panel | None:
        """In the classes of the first network that it can score."""
        for prediction, key in zip(self.predictions, self.keys, strict=True):
            if prediction.scoring:
                truth = np.minimum(self._truth(prediction.scoring), len(key.names))
                key = Swatches([*key.names, "unlabelled"], [*key.colours, _UNLABELLED_COLOUR])
                caption = "white is unlabelled" if truth.max() == len(key.names) - 1 else ""
                return Panel(key.paint(truth), "True mask", "The true mask", caption=caption)
        return None

    def _errors(self, prediction: Prediction, scoring: Scoring) -> np.ndarray:
        truth = self._truth(scoring)
        return (prediction.mask(self.photo.size, scoring.lacking) != truth) & (truth != UNLABELLED)

    def plain(self) -> SheetRow:
        captions = [
            _share(p.entry.classes, mask)
            for p, mask in zip(self.predictions, self.masks, strict=True)
        ]
        panels = self.each("the predicted mask", self.painted, captions)
        return SheetRow(panels, "Prediction", lead=self._true_mask())

    def differences(self) -> list[SheetRow]:
        comparable = len(self.masks) > 1 and len(self.legends) == 1
        stack, lead = np.stack(self.masks), None
        if comparable:
            split = (stack != stack[0]).any(axis=0)
            caption = f"{split.mean():.1%} of pixels"
            lead = Panel(
                _marked(self.photo, split),
                "Models disagree",
                "Where the models disagree",
                caption=caption,
            )
        if all(prediction.scoring for prediction in self.predictions):
            label, note = "Errors", "where a model differs from the true mask"
            wrong = np.stack([self._errors(p, p.scoring) for p in self.predictions if p.scoring])
            shares = [1 - p.scores.accuracy for p in self.predictions if p.scores]
        elif comparable:
            label, note = "Disagreement", "where no other model gives the same answer"
            wrong = np.stack([(stack == mask).sum(axis=0) == 1 for mask in stack])
            shares = list(wrong.mean(axis=(1, 2)))
        else:
            return []
        images = [_marked(self.photo, where) for where in wrong]
        panels = self.each(note, images, [f"{share:.1%} of pixels" for share in shares])
        return [SheetRow(panels, label, note, lead)]


@cached
def _splits(picture: Picture, luck: Luck) -> list[np.ndarray]:
    """Where the base disagrees with its twin, and then with each rival."""
    size = _photo(picture).size
    base = luck.base.mask(size)
    return [other.mask(size) != base for other in (luck.twin, *luck.rivals)]


def luck_line(picture: Picture, luck: Luck) -> str:
    """How much disagreement another seed brings on this picture, beside another pooling."""
    by_seed, *by_pooling = (f"{split.mean():.1%}" for split in _splits(picture, luck))
    name, *names = titles([luck.base, *luck.rivals])
    line = f"Trained again from another random seed, {name} changes {by_seed} of these pixels"
    others = [f"{share} with {rival}" for rival, share in zip(names, by_pooling, strict=True)]
    beside = f" Another pooling changes {', '.join(others)}." if others else ""
    return f"{line}: that much is luck.{beside}"


def _luck_row(picture: Picture, luck: Luck) -> SheetRow:
    photo, (name, *names) = _photo(picture), titles([luck.base, *luck.rivals])
    panels = [
        Panel(
            _marked(photo, split),
            title,
            f"{title}: where it disagrees with {name}",
            operator(other.entry.pooling).colour,
            f"{split.mean():.1%} of pixels",
        )
        for other, title, split in zip(
            (luck.twin, *luck.rivals), ("Another seed", *names), _splits(picture, luck), strict=True
        )
    ]
    return SheetRow(panels, "Luck", f"where another seed, or pooling, disagrees with {name}")


@cached
def segmentation_parts(
    picture: Picture, predictions: Sequence[Prediction], luck: Luck | None = None
) -> dict[str, Sheet]:
    """The overlays, the bare masks, the errors and where the models disagree."""
    panels = _Panels(picture, predictions)
    rows = {
        "overlays": [panels.overlays()],
        "luck": [_luck_row(picture, luck)] if luck else [],
        "masks": [panels.plain()],
        "differences": panels.differences(),
    }
    return {
        name: Sheet(own[0].label, own, picture.aspect, indented=True)
        for name, own in rows.items()
        if own
    }


def segmentation_sheet(
    picture: Picture, predictions: Sequence[Prediction], luck: Luck | None = None
) -> Sheet:
    """All those parts as one figure."""
    parts = segmentation_parts(picture, predictions, luck).values()
    rows = [row for part in parts for row in part.rows]
    return Sheet("Segmentation, with each pooling", rows, picture.aspect)


def score_table(predictions: Sequence[Prediction]) -> list[dict[str, str]]:
    """Scores down, models across. Empty without a true mask."""
    columns = {
        title: p.scores.as_text(list(p.entry.classes))
        for title, p in zip(titles(predictions), predictions, strict=True)
        if p.scores
    }
    names = dict.fromkeys(name for column in columns.values() for name in column)
    return [
        {"Score": name} | {title: c.get(name, "") for title, c in columns.items()} for name in names
    ]
