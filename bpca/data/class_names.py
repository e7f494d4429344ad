"""Which of a network's classes each of a data set's stands for. Only names count, never order."""

import re
from collections.abc import Sequence

from bpca.data.legends import spelling
from bpca.errors import BpcaError, listed, refuse
from bpca.models import zoo


def numbered_classes(count: int) -> tuple[str, ...]:
    """What stands in for names that nobody gave."""
    return tuple(f"class {index}" for index in range(count))


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", spelling(name)).strip()


def match_classes(found: Sequence[str], known: Sequence[str]) -> list[int]:
    """The index in `known` of each name found. Case, and `_` or `-` for a space, do not count.

    ImageNet's classes also go by their WordNet IDs.
    """
    exact = {name: index for index, name in enumerate(known)}
    if len(known) == zoo.IMAGENET_CLASSES and list(known) == zoo.imagenet_classes():
        exact = zoo.imagenet_aliases() | exact
    loose: dict[str, set[int]] = {}
    for name, index in exact.items():
        loose.setdefault(_loosely(name), set()).add(index)
    matches = [{exact[n]} if n in exact else loose.get(_loosely(n), set()) for n in found]
    unknown = [name for name, match in zip(found, matches, strict=True) if len(match) != 1]
    if unknown and tuple(known) == numbered_classes(len(known)):
        raise BpcaError(
            f"The network's {len(known)} classes have no names, so the data's cannot be matched "
            "to them. Give their names, in the order of its outputs, with --classes."
        )
    refuse(
        [f"The model knows no class {name}." for name in unknown],
        f"Name the folders as in the data that trained it: {listed(known, 5)}.",
    )
    return [min(match) for match in matches]
