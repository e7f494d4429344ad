"""A small diagram of a network: its maps from left to right, narrowing wherever they shrink."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import log2

HEIGHT = 30.0
"""The unit of every coordinate here is a CSS pixel, and y points down."""
_BODY, _LEVEL, _SLOPE, _SLIT = 20.0, 20.0, 13.0, 0.04
_MAPS, _PLACE, _MARKED = "#9CA3AF55", "#9CA3AF", "#6D63F0"

Polygon = tuple[list[tuple[float, float]], str]
"""Corners, and a colour."""


@dataclass(frozen=True)
class Funnel:
    """Each place's sides before and after, in the order of their calls, and the one to mark.

    Places that shrink from one size side by side, such as a shortcut, share a slope.
    """

    sides: Sequence[tuple[int, int]]
    marked: int
    caption: str
    """Plain text, which may be a user's."""

    @property
    def _slopes(self) -> list[tuple[tuple[int, int], list[int]]]:
        groups = groupby(range(len(self.sides)), key=self.sides.__getitem__)
        return [(sides, list(places)) for sides, places in groups]

    @property
    def width(self) -> float:
        return len(self._slopes) * (_LEVEL + _SLOPE) + _LEVEL

    @property
    def words(self) -> str:
        before, after = self.sides[self.marked]
        return f"Place {self.marked + 1} of {len(self.sides)}, from {before} to {after} pixels"

    def _y(self, side: int, share: float) -> float:
        tall = _BODY * (log2(2 * side) / log2(2 * max(map(max, self.sides)))) ** 2
        return _BODY / 2 + max(tall, 2) * (share - 0.5)

    def _strip(
        self, x: float, width: float, sides: tuple[int, int], top: float = 0, bottom: float = 1
    ) -> list[tuple[float, float]]:
        edges = list(zip((x, x + width), sides, strict=True))
        upper = [(at, self._y(side, top)) for at, side in edges]
        return upper + [(at, self._y(side, bottom)) for at, side in reversed(edges)]

    def polygons(self) -> list[Polygon]:
        found, left = [], self.sides[0][0]
        for number, (sides, places) in enumerate(self._slopes):
            x, count = number * (_LEVEL + _SLOPE), len(places)
            found.append((self._strip(x, _LEVEL, (left, sides[0])), _MAPS))
            for at, place in enumerate(places):
                top = at / count + (_SLIT if at else 0)
                strip = self._strip(x + _LEVEL, _SLOPE, sides, top, (at + 1) / count)
                found.append((strip, _MARKED if place == self.marked else _PLACE))
            left = sides[1]
        return [*found, (self._strip(self.width - _LEVEL, _LEVEL, (left, left)), _MAPS)]

    def labels(self) -> list[tuple[float, str]]:
        """The middle of each level, and the side of its maps, to write at the bottom."""
        sides = [before for (before, _), _ in self._slopes] + [self.sides[-1][1]]
        return [(n * (_LEVEL + _SLOPE) + _LEVEL / 2, str(side)) for n, side in enumerate(sides)]
