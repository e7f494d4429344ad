"""What is known of a network before it is loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bpca.models import ARCHITECTURES, vgg
from bpca.models.adapted import Adapted
from bpca.pooling import POOLINGS
from bpca.pooling.registry import Pooling

RESNET18 = "resnet18"
OUTSIDE = "outside"
"""The architecture of a network that this package did not build."""
AS_BUILT = "as-built"
"""The pooling of such a network, if it has no max pooling."""

FAMILIES = {name: entry.label for name, entry in ARCHITECTURES.items()} | {
    vgg.NAME: "VGG-16 (ImageNet)",
    RESNET18: "ResNet-18 (ImageNet)",
    "cifar100": "VGG-16 (CIFAR-100)",
    "food": "VGG-16 (Food)",
}

_AS_BUILT = Pooling("As built", "The network's own layers.", "#6B7280", POOLINGS["max"].build)


def operator(pooling: str) -> Pooling:
    """The label and colour for a network's pooling, which may be its own."""
    return _AS_BUILT if pooling == AS_BUILT else POOLINGS[pooling]


@dataclass(frozen=True)
class Entry:
    """A network that can be chosen."""

    name: str
    family: str = field(repr=False)
    """Shared by bundled networks of one recipe, or by a comparison's; a user's run is its own."""
    architecture: str = field(repr=False)
    pooling: str
    task: str
    size: int
    classes: tuple[str, ...] = field(repr=False)
    """Empty for a download's, until the network is loaded."""
    download: str = field(repr=False)
    """What `bpca download` must have fetched first, if anything."""
    key: str = field(repr=False)
    """Changes whenever the weights do."""
    path: Path | None = field(default=None, repr=False)
    """Its checkpoint, if it has one."""
    comparison: str = field(default="", repr=False)
    """The folder of the `bpca compare` that trained it."""
    seed: int = field(default=0, repr=False)
    unpooling: bool = field(default=False, repr=False)
    training: str = field(default="", repr=False)
    """Equal for networks that differ in nothing but their seed."""
    module: Adapted | None = field(default=None, repr=False, compare=False)
    """A user's own network, which is in memory already."""
    untrained: bool = field(default=False, repr=False)
    """Whether its weights are random. Its name then says so."""
    swaps: str = field(default="max", repr=False)
    """The kind of layer that a swap replaces: "max", "avg" or "conv", or none if it has none."""

    @property
    def is_users(self) -> bool:
        return self.family not in FAMILIES

    @property
    def can_swap(self) -> bool:
        """Whether other operators can be put in: for max pooling, or for a user's own layers."""
        return self.pooling in ("max", AS_BUILT) and bool(self.swaps)

    @property
    def is_slow(self) -> bool:
        """Whether its passes belong in the job queue."""
        return bool(self.download or self.module)

    @property
    def family_label(self) -> str:
        return self.comparison or FAMILIES.get(self.family, self.name)

    @property
    def label(self) -> str:
        pooling = operator(self.pooling).label
        if self.comparison:
            variant = f"{pooling} with unpooling" if self.unpooling else pooling
            return f"{variant}, seed {self.seed} · {self.comparison}"
        if self.is_users:
            return self.name
        return f"{self.family_label} · {pooling}" + (f", seed {self.seed}" if self.seed else "")


def differ_only_in_pooling(entries: Iterable[Entry]) -> bool:
    """Whether an operator's name is enough to tell each of these networks from the others."""
    return len({(entry.family, entry.seed, entry.unpooling) for entry in entries}) == 1


def short_labels(entries: Sequence[Entry]) -> list[str]:
    """The operators' names where the networks differ in nothing else."""
    first = entries[0]
    alike = differ_only_in_pooling(entries) and (first.comparison or not first.is_users)
    return [operator(entry.pooling).label if alike else entry.label for entry in entries]
