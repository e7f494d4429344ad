"""The networks that pages and commands can choose, each loaded once and never changed."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor

from bpca import paths
from bpca.cache import cached
from bpca.checkpoints import available_checkpoints, find_checkpoint, load_checkpoint, read_card
from bpca.data.images import to_tensor
from bpca.data.samples import SAMPLES, load_sample
from bpca.devices import memory_format, pick_device
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.models import ARCHITECTURES, CLASSIFICATION, DEFAULT_ARCHITECTURE, Stage, Staged, vgg
from bpca.models.inference import Probabilities, for_inference
from bpca.pooling import POOLINGS, find_pooling, swap_pooling
from bpca.training.run import identity

VGG16 = vgg.NAME
DEFAULT_FAMILY = DEFAULT_ARCHITECTURE

_FAMILIES = {name: entry.label for name, entry in ARCHITECTURES.items()} | {
    VGG16: "VGG-16 (ImageNet)",
    "cifar100": "VGG-16 (CIFAR-100)",
    "food": "VGG-16 (Food)",
}
_CALIBRATION_VIEWS = 12


@dataclass(frozen=True)
class Entry:
    """What is known of a network before it is loaded."""

    name: str
    family: str
    """Shared by bundled networks of one recipe, or by a comparison's; a user's run is its own."""
    architecture: str
    pooling: str
    task: str
    size: int
    classes: tuple[str, ...]
    """Empty for ImageNet's, until the network is loaded."""
    needs_vgg16: bool
    """Such networks need the download, and are slow enough to belong in the job queue."""
    key: str
    """Changes whenever the weights do."""
    path: Path | None = None
    """Its checkpoint, if it has one."""
    comparison: str = ""
    """The folder of the `bpca compare` that trained it."""
    seed: int = 0
    unpooling: bool = False
    training: str = ""
    """Equal for networks that differ in nothing but their seed."""

    @property
    def is_users(self) -> bool:
        return self.family not in _FAMILIES

    @property
    def family_label(self) -> str:
        return self.comparison or _FAMILIES.get(self.family, self.name)

    @property
    def label(self) -> str:
        pooling = POOLINGS[self.pooling].label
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
    return [POOLINGS[entry.pooling].label if alike else entry.label for entry in entries]


@dataclass(frozen=True, eq=False)
class Network:
    """A frozen network on its device. Threads share it: copy it before adding hooks."""

    entry: Entry
    pooling: str
    origin: str
    """How it came by its pooling: `trained`, `swapped` or `calibrated`."""
    classes: tuple[str, ...]
    predict: Probabilities
    device: torch.device

    @property
    def key(self) -> str:
        return f"{self.entry.key}/{self.pooling}/{self.origin}/{self.device}"

    @property
    def tested_in_bfloat16(self) -> bool:
        """A user's weights or layer, a swap and random weights are not what was tested."""
        is_bundled = self.origin == "trained" and not self.entry.is_users
        return is_bundled and ARCHITECTURES[self.entry.architecture].tested_in_bfloat16

    def stages(self, images: Tensor) -> list[Stage]:
        """The maps around each pooling layer, for (N, 3, H, W) pictures in [0, 1]."""
        network = cast(Staged, self.predict.network)
        return network.stages(images.to(self.device, memory_format=memory_format(self.device)))


_VGG16 = Entry(VGG16, VGG16, VGG16, "max", CLASSIFICATION, vgg.SIZE, (), True, VGG16)


@cached
def _entry(name: str, path: Path, version: tuple[int, int]) -> Entry:
    card = read_card(path)
    facts = identity(card) | {"epochs so far": len(card.history), "options": card.options}
    seed, place, comparison = facts.pop("seed"), path.resolve(), ""
    if path.is_relative_to(paths.ASSETS):
        family = path.stem.removesuffix(f"-seed{seed}").removesuffix(f"-{card.pooling}")
    elif place.parent.parent.parent == paths.comparisons().resolve():
        comparison = readable(place.parents[1].name)
        family = f"comparison:{comparison}"
    else:
        family = f"run:{name}"
    return Entry(
        name=name,
        family=family,
        architecture=card.architecture,
        pooling=card.pooling,
        task=card.task,
        size=card.size,
        classes=tuple(card.classes),
        needs_vgg16=card.needs_vgg16,
        key=f"{readable(path)}@{version}",
        path=path,
        comparison=comparison,
        seed=seed if isinstance(seed, int) else 0,
        unpooling=bool(facts["unpooling"]),
        training=json.dumps(facts, sort_keys=True) if card.recipe else "",
    )


def _describe(name: str, path: Path) -> Entry:
    status = path.stat()
    return _entry(name, path, (status.st_mtime_ns, status.st_size))


def find(name: str) -> Entry:
    """The entry for `vgg16`, a checkpoint's name, a run's folder or a file."""
    return _VGG16 if name == VGG16 else _describe(readable(name), find_checkpoint(name))


def catalogue(task: str | None = None) -> dict[str, Entry]:
    """Every network that can be opened by name: the bundled ones in order, then the user's."""
    entries = [_VGG16]
    for name, path in available_checkpoints().items():
        try:
            entries.append(_describe(name, path))
        except (BpcaError, OSError):
            continue  # One damaged run must not take the others off the page.
    entries = [e for e in entries if e.pooling in POOLINGS and task in (None, e.task)]
    families = [*_FAMILIES, *(entry.family for entry in entries)]
    poolings = list(POOLINGS)
    entries.sort(
        key=lambda e: (families.index(e.family), e.seed, e.unpooling, poolings.index(e.pooling))
    )
    return {entry.name: entry for entry in entries}


def families(task: str | None = None) -> dict[str, str]:
    """Each family's key and label."""
    return {e.family: e.family_label for e in catalogue(task).values()}


def members(family: str, like: Entry | None = None) -> dict[str, Entry]:
    """A family's trained networks by pooling: those of its first seed, or `like` and its seed's.

    A user's run borrows the bundled ones of its kind. A comparison has its own baseline.
    """
    entries = list(catalogue().values())
    own = [entry for entry in entries if entry.family == family]
    if like:
        own = [like, *sorted(own, key=lambda entry: entry.seed != like.seed)]
    if not own:
        raise BpcaError(f"There is no network {family!r}. Choose from {', '.join(families())}.")
    first, found = own[0], {}
    kind = first.architecture, first.classes
    alike = [e for e in entries if not e.is_users and (e.architecture, e.classes) == kind]
    for entry in own if first.comparison else own + alike:
        found.setdefault(entry.pooling, entry)
    return {name: found[name] for name in POOLINGS if name in found}


def other_seed(entry: Entry) -> Entry | None:
    """A network that was trained in just the same way from another seed, if there is one."""
    twins = (e for e in catalogue().values() if e.training == entry.training)
    return next((e for e in twins if e.seed != entry.seed), None) if entry.training else None


def load(entry: Entry, device: str = "auto") -> Network:
    """The network as it was trained."""
    return _load(entry, pick_device(device))


@cached
def _load(entry: Entry, device: torch.device) -> Network:
    if entry.path is None:
        model: torch.nn.Module = vgg.load_vgg16()
        classes = tuple(vgg.imagenet_classes())
    else:
        model, classes = load_checkpoint(entry.path).model, entry.classes
    return Network(entry, entry.pooling, "trained", classes, for_inference(model, device), device)


def _calibration_batch(size: int) -> Tensor:
    photos = [name for name, sample in SAMPLES.items() if sample.group == "Photos"]
    return torch.stack([to_tensor(load_sample(n), size) for n in photos[:_CALIBRATION_VIEWS]])


@cached
def swapped(network: Network, pooling: str, calibrated: bool = True) -> Network:
    """A network trained with max pooling, with another operator put in and no retraining."""
    find_pooling(pooling)
    if pooling == network.pooling:
        return network
    if network.pooling != "max":
        raise BpcaError(
            f"{network.entry.name} was trained with {network.pooling}, and only max pooling can "
            "be swapped. Choose a network trained with max."
        )
    batch = _calibration_batch(network.entry.size).to(network.device) if calibrated else None
    predict: Any = swap_pooling(network.predict, pooling, batch, share_weights=True)
    origin = "calibrated" if calibrated else "swapped"
    return replace(network, pooling=pooling, origin=origin, predict=predict.eval())


def across(family: str, poolings: Iterable[str], device: str = "auto") -> list[Network]:
    """One network for each operator: trained with it if there is one, or else calibrated to it."""
    trained = members(family)
    base = trained.get("max") or next(iter(trained.values()))
    return [swapped(load(trained.get(name, base), device), name) for name in poolings]
