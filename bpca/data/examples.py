"""Labelled pictures for training and scoring: their splits, and their pixels held in memory."""

import hashlib
import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bpca.data.download import DOWNLOADS
from bpca.data.legends import read_lines
from bpca.data.mask_key import MaskKey
from bpca.data.masks import MaskFile
from bpca.errors import BpcaError, refuse
from bpca.files import readable
from bpca.memory import room

_CREDITS = {
    name: f"{entry.label}: {entry.credit}"
    for key, entry in DOWNLOADS.items()
    for name in (key, entry.folder)
    if entry.archives
}
_MEMORY_BYTES = 2 << 30

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Example:
    """A way to read a picture, with its mask's file or its class's index."""

    name: str
    picture: Callable[[], Image.Image]
    label: MaskFile | int


@dataclass(frozen=True)
class Listing:
    """A data set's files by split. `about` is what a card says of it."""

    classes: list[str]
    splits: dict[str, list[Example]]
    about: dict[str, Any]
    mask_values: MaskKey = field(default_factory=lambda: MaskKey((), ()))
    """Each class's value in the mask files, and how to read them."""
    model_labelled: frozenset[str] = frozenset()

    def holding_out(self, split: str) -> "Listing":
        """With `split` taken from the training pictures, unless the data has its own.

        It takes 4%, but at least 50 pictures or a fifth, chosen by name and never by a seed.
        """
        if split in self.splits:
            return self
        examples = self.splits.get("train", [])
        if len(examples) < 3:
            raise BpcaError(
                f"Training needs at least 3 pictures, and the data has {len(examples)}."
            )
        shuffled = sorted(examples, key=lambda e: hashlib.sha256(e.name.encode()).digest())
        count = max(1, round(len(examples) * 0.04), min(50, len(examples) // 5))
        parts = {"train": shuffled[count:], split: shuffled[:count]}
        return replace(self, splits=self.splits | parts)

    def split(self, name: str) -> list[Example]:
        """One split's examples, as training sees them, or `all`."""
        if name == "all":
            return [example for examples in self.splits.values() for example in examples]
        held = name in ("train", "validation") and "train" in self.splits
        splits = self.holding_out("validation").splits if held else self.splits
        if name not in splits:
            raise BpcaError(f"The data has no {name} split. Choose {', '.join(splits)} or all.")
        return splits[name]

    def provenance(self) -> dict[str, Any]:
        """The data's name, credit and counts, and how many labels a model made."""
        counts = {
            split: {
                "pictures": len(examples),
                "model_labelled": sum(e.name in self.model_labelled for e in examples),
            }
            for split, examples in self.splits.items()
        }
        return self.about | counts | (self.mask_values.for_card() if self.mask_values else {})


@dataclass(frozen=True)
class Decoded:
    """uint8 (N, 3, S, S) pictures, with (N, M, M) masks or (N,) classes."""

    images: Tensor
    labels: Tensor

    def __len__(self) -> int:
        return len(self.images)

    def digest(self) -> str:
        """Identifies the contents, so that a run never resumes on other data."""
        digest = hashlib.sha256(self.images.numpy().data)
        digest.update(self.labels.numpy().data)
        return digest.hexdigest()


def describe(root: Path) -> dict[str, Any]:
    """A set's name, its credit if the name is a known one, and its NOTES.txt."""
    name, notes = readable(root.resolve().name), " ".join(read_lines(root / "NOTES.txt"))
    return {"name": name, "credit": _CREDITS.get(name, ""), "notes": notes}


def read_each(read: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """`read` of every item, on several threads. It ends by naming every item that failed."""

    def attempt(item: Item) -> Value | BpcaError:
        try:
            with room():
                return read(item)
        except BpcaError as error:
            return error

    problems = []
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for result in pool.map(attempt, items):
            if isinstance(result, BpcaError):
                problems.append(str(result))
            else:
                yield result
    refuse(problems, "Mend or remove these files.")


def squash(picture: Image.Image, size: int) -> np.ndarray:
    """The whole picture as uint8 (3, size, size), resized as `to_tensor` does."""
    return np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR)).transpose(2, 0, 1)


def decode(
    read: Callable[[Example], tuple[np.ndarray, np.ndarray]], examples: Sequence[Example]
) -> Decoded:
    """Read every example once, so that no epoch waits for a file."""
    stacks: list[_Stack] = []
    for parts in read_each(read, examples):
        stacks = stacks or [_Stack(len(examples), part) for part in parts]
        for stack, part in zip(stacks, parts, strict=True):
            stack.add(part)
    return Decoded(*(torch.from_numpy(stack.whole()) for stack in stacks))


class _Stack:
    """Arrays of one shape, in memory or, for a large set, in a temporary file.

    The file is mapped only once it is written: filling a mapping on a full disk is a bus error.
    """

    def __init__(self, count: int, like: np.ndarray) -> None:
        self._shape, self._dtype, self._bytes = (
            (count, *like.shape),
            like.dtype,
            count * like.nbytes,
        )
        self._file: IO[bytes] = io.BytesIO()
        if self._bytes > _MEMORY_BYTES:
            with self._needing_room():
                self._file = tempfile.TemporaryFile()  # noqa: SIM115  `whole` closes it

    def add(self, part: np.ndarray) -> None:
        with self._needing_room():
            self._file.write(part.tobytes())
            self._file.flush()

    def whole(self) -> np.ndarray:
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getbuffer(), self._dtype).reshape(self._shape)
        with self._file:
            return np.memmap(self._file, self._dtype, "r+", shape=self._shape)

    @contextmanager
    def _needing_room(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError):  # Closing flushes again.
                self._file.close()
            raise BpcaError(
                f"The decoded pictures need {self._bytes / 1e9:.1f} GB in the temporary folder "
                f"{tempfile.tempdir or ''}: {error.strerror}. Free some room there, set TMPDIR to "
                "a larger disk, or choose a smaller --size."
            ) from error
