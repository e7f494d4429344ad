"""The networks that pages and commands can choose, each loaded once and never changed."""

import copy
import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from bpca import hub, memory, paths
from bpca.analysis import outside, swaps
from bpca.analysis.entries import (
    AS_BUILT,
    FAMILIES,
    OUTSIDE,
    RESNET18,
    Entry,
    differ_only_in_pooling,
    operator,
    short_labels,
)
from bpca.cache import cached
from bpca.checkpoints import available_checkpoints, find_checkpoint, load_checkpoint, read_card
from bpca.data.download import weights_file
from bpca.devices import memory_format, pick_device
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.models import ARCHITECTURES, CLASSIFICATION, DEFAULT_ARCHITECTURE, Stage, Staged, vgg, zoo
from bpca.models.adapted import Adapted
from bpca.models.inference import Probabilities, for_inference
from bpca.models.weights import put_weights, read_weights
from bpca.pooling import POOLINGS, find_pooling
from bpca.pooling.custom import layer_digest
from bpca.training.run import identity

__all__ = ["AS_BUILT", "OUTSIDE", "Entry", "differ_only_in_pooling", "operator", "short_labels"]

VGG16 = vgg.NAME
DEFAULT_FAMILY = DEFAULT_ARCHITECTURE

_BYTES_A_PIXEL = 1000  # What a pass takes, at the network's own size: a few maps of 64 channels.
_PRETRAINED = {
    name: Entry(name, name, architecture, "max", CLASSIFICATION, vgg.SIZE, (), name, name)
    for name, architecture in ((VGG16, VGG16), (RESNET18, OUTSIDE))
}
_offered: dict[str, Entry] = {}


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
    notes: tuple[str, ...] = ()
    """What a swap replaced and left."""
    code: str = ""
    """The digest of a user's layer as it was when this network was made."""

    def __repr__(self) -> str:
        about = f"{self.entry.task}, {len(self.classes):,} classes, {self.entry.size} px"
        return "\n".join([f"<Network {self.name}: {about}>", *self.notes])

    @property
    def name(self) -> str:
        swap = "" if self.origin == "trained" else f" + {self.label}"
        return self.entry.name + swap

    @property
    def warning(self) -> str:
        """Two words for a caption, if any of its weights are random."""
        if self.entry.untrained:
            return "Untrained network"
        is_fresh = self.origin != "trained" and find_pooling(self.pooling).learns
        return "Untrained layer" if is_fresh else ""

    @property
    def label(self) -> str:
        """Its operator's."""
        is_own = self.origin == "trained"
        return operator(self.pooling).label if is_own else swaps.fresh_label(self.pooling)

    @property
    def key(self) -> str:
        pooling = self.pooling + self.code
        return "/".join([self.entry.key, pooling, self.origin, str(self.device), *self.notes])

    @property
    def tested_in_bfloat16(self) -> bool:
        """A user's weights or layer, a swap and random weights are not what was tested."""
        is_bundled = self.origin == "trained" and not self.entry.is_users
        known = ARCHITECTURES.get(self.entry.architecture)
        return is_bundled and known is not None and known.tested_in_bfloat16

    def room(self, pictures: int = 1) -> AbstractContextManager[None]:
        """The memory for one pass, so that many visitors' passes take turns."""
        return memory.room(_BYTES_A_PIXEL * pictures * self.entry.size**2)

    def stages(self, images: Tensor) -> list[Stage]:
        """The maps around each pooling layer, for (N, 3, H, W) pictures in [0, 1]."""
        network = cast(Staged, self.predict.network)
        return network.stages(images.to(self.device, memory_format=memory_format(self.device)))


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
        download=VGG16 if card.needs_vgg16 else "",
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


def find(network: str | nn.Module, **facts: Any) -> Entry:
    """The entry for `vgg16`, `resnet18`, a checkpoint's name, a run's folder, a file or a module.

    A module takes the `facts` of `outside.from_module`. Text never runs code, nor downloads.
    """
    if isinstance(network, nn.Module):
        return outside.from_module(network, **facts)
    if facts:
        raise BpcaError(f"{network} has its own {', '.join(facts)}: only a module needs those.")
    return _PRETRAINED.get(network) or _describe(readable(network), find_checkpoint(network))


def offer(entries: Iterable[Entry]) -> None:
    """Put the networks that the command line named first on every page."""
    _offered.update({entry.name: entry for entry in entries})


def offered() -> list[Entry]:
    return list(_offered.values())


def catalogue(task: str | None = None) -> dict[str, Entry]:
    """Every network that a page can open: those offered, the bundled ones, then the user's runs."""
    entries = list(_PRETRAINED.values())
    for name, path in available_checkpoints().items():
        try:
            entries.append(_describe(name, path))
        except (BpcaError, OSError):
            continue  # One damaged run must not take the others off the page.
    entries = [e for e in entries if e.pooling in POOLINGS and task in (None, e.task)]
    families = [*FAMILIES, *(entry.family for entry in entries)]
    poolings = list(POOLINGS)
    entries.sort(
        key=lambda e: (families.index(e.family), e.seed, e.unpooling, poolings.index(e.pooling))
    )
    first = {name: entry for name, entry in _offered.items() if task in (None, entry.task)}
    return first | {entry.name: entry for entry in entries if entry.name not in first}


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
    if own[0].architecture == OUTSIDE:
        return {own[0].pooling: own[0]}
    first = own[0]
    found: dict[str, Entry] = {}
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


def _resnet18() -> Entry:
    model, path = zoo.create(hub.RESNET18, pretrained=False), weights_file(RESNET18)
    put_weights(model, read_weights(path), readable(path))
    return outside.from_module(model)


@cached
def _load(entry: Entry, device: torch.device) -> Network:
    if entry.architecture == OUTSIDE:
        source = entry if entry.module else _resnet18()
        # Not `for_inference`: folding its batch norms would change the maps that it shows.
        own = cast(Adapted, source.module)
        predict = Probabilities(own if device.type == "cpu" else copy.deepcopy(own).to(device))
        return Network(entry, entry.pooling, "trained", source.classes, predict.eval(), device)
    if entry.path is None:
        model: nn.Module = vgg.load_vgg16()
        classes = tuple(zoo.imagenet_classes())
    else:
        model, classes = load_checkpoint(entry.path).model, entry.classes
    return Network(entry, entry.pooling, "trained", classes, for_inference(model, device), device)


@cached
def swapped(network: Network, pooling: str, calibrated: bool = True, **choice: Any) -> Network:
    """The network with another operator put in and no retraining.

    That replaces its max pooling or, in a user's network with none, `Entry.swaps`. A `choice` of
    `layers` or `kinds`, as `swap_pooling` takes them, replaces those instead.
    """
    entry = network.entry
    if pooling == network.pooling and not choice:
        return network
    find_pooling(pooling)
    if network.pooling not in ("max", AS_BUILT) or network.origin != "trained":
        raise BpcaError(
            f"{network.name} has {network.pooling} pooling, and only max pooling can be swapped. "
            "Choose a network trained with max."
        )
    pictures = None
    if calibrated:
        pictures = swaps.calibration_batch(entry.size).to(network.device)
    with network.room(1 if pictures is None else len(pictures)):
        predict, notes = swaps.swap(entry, network.predict, pooling, pictures, choice)
    origin = "calibrated" if calibrated else "swapped"
    code = layer_digest(pooling)
    return replace(network, pooling=pooling, origin=origin, predict=predict, notes=notes, code=code)


def across(family: str, poolings: Iterable[str], device: str = "auto") -> list[Network]:
    """One network for each operator: trained with it if there is one, or else calibrated to it."""
    trained = members(family)
    base = trained.get("max") or next(iter(trained.values()))
    return [swapped(load(trained.get(name, base), device), name) for name in poolings]
