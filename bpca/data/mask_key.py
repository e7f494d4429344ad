"""Which mark in a mask file stands for which class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bpca.data.legends import VOID_COLOUR, plain
from bpca.data.marks import UNLABELLED, Colour, Contents, Mark, Marked, shown
from bpca.errors import BpcaError


@dataclass(frozen=True)
class MaskKey(Sequence[int]):
    """Each class's value in order, with its name, and any other ways in which files mark it."""

    names: tuple[str, ...]
    values: tuple[int, ...]
    colours: Mapping[Colour, int] = field(default_factory=dict)
    """Class indices by colour, for masks whose colours matter."""
    aliases: Mapping[Mark, int | None] = field(default_factory=dict)
    """Class indices for marks that are not, or do not mean, those values."""
    lacking: tuple[int, ...] = ()
    """A network's classes that these masks never mark, and that it is not scored on."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]

    @classmethod
    def of_card(cls, classes: Sequence[str], data: Mapping[str, Any]) -> "MaskKey":
        """The key of a network's training masks, from its card's `classes` and `data`."""
        values = data.get("mask_values", range(1, len(classes) + 1))
        colours = {tuple(colour): k for k, colour in enumerate(data.get("mask_colours", []))}
        return cls(tuple(classes), tuple(values), colours)

    def for_card(self) -> dict[str, Any]:
        """What a card keeps of it."""
        colours = {"mask_colours": [list(c) for c in self.colours]} if self.colours else {}
        return {"mask_values": list(self.values)} | colours

    def classes_of(self, contents: Contents) -> list[int | None]:
        """The class index of each of a file's marks, or None for a mark of no class."""
        by_colour = {VOID_COLOUR: UNLABELLED, **self.colours}
        if self.colours and contents.colours and set(contents.colours) <= set(by_colour):
            return [by_colour[colour] for colour in contents.colours]
        table: dict[Mark, int | None] = {UNLABELLED: UNLABELLED}
        table.update(by_colour.items())
        table.update((value, k) for k, value in enumerate(self.values))
        table.update((plain(name), k) for k, name in enumerate(self.names))
        table |= self.aliases
        return [table.get(plain(m) if isinstance(m, str) else m) for m in contents.marks]

    def strays(self, contents: Contents) -> list[Mark]:
        """A file's marks that are of no class."""
        found = zip(contents.marks, self.classes_of(contents), strict=True)
        return [mark for mark, index in found if index is None]

    def read(self, marked: Marked) -> np.ndarray:
        """A file's (H, W) class indices, as uint8, with `UNLABELLED` where it marks no class."""
        if strays := self.strays(marked.contents):
            known: dict[type, tuple[Mark, ...]] = {str: self.names, tuple: tuple(self.colours)}
            classes = shown(known.get(type(strays[0])) or self.values)
            raise BpcaError(
                f"{marked.contents.name} holds {shown(strays)}, but the classes are {classes}."
            )
        return np.array(self.classes_of(marked.contents), np.uint8)[marked.positions]


PET = MaskKey(("pet", "background", "border"), (1, 2, 3))
