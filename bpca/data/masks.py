"""Mask files: the one way in which training, scoring, the picker and uploads read them."""

import codecs
import hashlib
import io
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from PIL import Image

from bpca.data import labelme
from bpca.data.images import Source, file_name, quarter_turn, read_bytes
from bpca.data.marks import Marked, read_picture
from bpca.data.mask_classes import Survey
from bpca.data.mask_key import PET, MaskKey
from bpca.data.mask_scoring import scoring_key
from bpca.errors import BpcaError


@dataclass(frozen=True)
class MaskFile:
    """A mask's picture or LabelMe file, given by its path or its bytes."""

    source: Source = field(repr=False)
    name: str
    """What a message calls it."""
    labels: tuple[str, ...] = ()
    """What its numbers stand for, if it counts its classes in its own way."""

    def read(self) -> Marked:
        data = read_bytes(self.source, self.name)
        if data[:64].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            return labelme.read_shapes(data, self.name)
        marked = read_picture(data, self.name)
        if not self.labels:
            return marked
        labels = dict(enumerate(map(labelme.label_mark, self.labels)))
        marks = tuple(labels.get(m, m) if isinstance(m, int) else m for m in marked.contents.marks)
        return replace(marked, contents=replace(marked.contents, marks=marks, colours=()))


@dataclass(frozen=True)
class TrueMask:
    """A mask's bytes with a survey of its set: all that scoring any network against it needs."""

    file: MaskFile
    survey: Survey
    model_labelled: bool = False

    @cached_property
    def key(self) -> str:
        """Changes with anything that it holds."""
        digest = hashlib.sha256(repr(self).encode())
        digest.update(read_bytes(self.file.source, self.file.name))
        return digest.hexdigest()

    @classmethod
    def alone(cls, data: bytes, name: str, like: "TrueMask | None" = None) -> "TrueMask":
        """A mask with no set. It is read as one of `like`'s set if it is marked as those are."""
        file = MaskFile(data, name)
        contents = file.read().contents
        if like and set(contents.marks) <= set(like.survey.held):
            return cls(file, like.survey)
        return cls(file, Survey((contents,)))

    def for_network(self, trained: MaskKey) -> tuple[np.ndarray, MaskKey]:
        """Its (H, W) indices in a network's classes, and the key that gave them."""
        key = scoring_key(self.survey, trained)
        return key.read(self.file.read()), key


def load_mask(source: Source, classes: int = 3, *, name: str = "") -> np.ndarray:
    """A file's (H, W) class indices, as uint8. Class 0 is the object, and 1 its ground.

    The file holds 1 to `classes`; or every one of 0 to `classes` − 1; or an object on black.
    """
    name = name or file_name(source)
    names = (*PET.names, *(f"class {value}" for value in range(4, classes + 1)))[:classes]
    truth = TrueMask.alone(read_bytes(source, name), name)
    return truth.for_network(MaskKey(names, tuple(range(1, classes + 1))))[0]


def mask_values(source: Source, *, name: str = "") -> np.ndarray:
    """A file's (H, W) whole numbers, with no base taken off. Black and white are 0 and 255."""
    marked = MaskFile(source, name or file_name(source)).read()
    marks = marked.contents.marks
    numbers = [mark for mark in marks if isinstance(mark, int)]
    if len(numbers) < len(marks):
        if len(set(marks) - {0}) > 1:
            raise BpcaError(
                f"{marked.contents.name} holds colours or labels, and no numbers. Open its folder "
                "with open_dataset, or save it as a grey PNG that holds one class number a pixel."
            )
        numbers = [255 if mark else 0 for mark in marks]
    return np.array(numbers, np.min_scalar_type(max(numbers)))[marked.positions]


def mask_png(mask: np.ndarray, key: MaskKey = PET) -> bytes:
    """The file for (H, W) class indices, holding the key's values, in its colours if it has any."""
    picture = Image.fromarray(np.array(key.values, np.uint8)[mask])
    if key.colours:
        palette = np.zeros((256, 3), np.uint8)
        for colour, index in key.colours.items():
            palette[key[index]] = colour
        picture.putpalette(palette.tobytes())
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def fitted(mask: np.ndarray, picture: Image.Image, name: str, slack: float = 0.1) -> np.ndarray:
    """The mask, if it has its picture's shape. One drawn before EXIF turned the photo is turned."""
    (width, height), (rows, columns) = picture.size, mask.shape
    error = abs(width * rows / (height * columns) - 1)
    turned_error = abs(width * columns / (height * rows) - 1)
    if (turn := quarter_turn(picture)) is not None and turned_error < error:
        mask, error = np.asarray(Image.fromarray(mask).transpose(turn)), turned_error
    if error > slack:
        raise BpcaError(
            f"{name} is {columns}×{rows}, but its picture is {width}×{height}: "
            "they do not show the same view."
        )
    return mask
