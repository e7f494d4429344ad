"""Entries for networks that this package did not build: timm's, a file's, or one in memory."""

import copy
import hashlib
import inspect
import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import torch
from torch import nn

from bpca.analysis.entries import AS_BUILT, OUTSIDE, Entry
from bpca.checkpoints import MAX_SIZE
from bpca.copies import light_copy
from bpca.data.class_names import numbered_classes
from bpca.data.marks import UNLABELLED
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.models import SEGMENTATION, Staged, zoo
from bpca.models.adapted import IMAGENET_MEAN, IMAGENET_STD, Adapted, probe, takes_grey
from bpca.models.weights import has_learned, put_weights, read_weights
from bpca.pooling.custom import load_object
from bpca.pooling.places import KINDS, SWAPPED, find_places

TIMM = "timm:"
Numbers = float | Sequence[float] | None
Classes = int | Sequence[str] | None

_COUNT_NAMES = ("num_classes", "n_classes", "classes")


def names_code(source: str) -> bool:
    """Whether a `--checkpoint` is `timm:NAME` or `FILE.py:NAME`."""
    return source.startswith(TIMM) or source.rpartition(":")[0].endswith(".py")


def open_network(
    source: str,
    weights: Path | None = None,
    *,
    size: int | None = None,
    mean: Numbers = None,
    std: Numbers = None,
    classes: Classes = None,
) -> Entry:
    """The entry for `timm:NAME` or `FILE.py:NAME`.

    This downloads, or runs the file: pass only what the person at the command line typed.
    """
    state = read_weights(weights) if weights else None
    if source.startswith(TIMM):
        model = zoo.create(source.removeprefix(TIMM), pretrained=not weights, weights=state)
        name, trained, code = source, True, source.encode()
    else:
        file, _, attribute = source.rpartition(":")
        name = readable(f"{Path(file).name}:{attribute}")
        model, trained = _build(source, classes, check=not weights)
        code = Path(file).expanduser().read_bytes()
    if weights and state:
        put_weights(model, state, readable(weights))
        name, trained = f"{name} ({readable(weights.name)})", True
    return from_module(
        model, name=name, size=size, mean=mean, std=std, classes=classes, trained=trained, code=code
    )


def _build(source: str, classes: Classes, check: bool) -> tuple[nn.Module, bool]:
    """A file's network and, if `check`, whether its own code loaded trained weights."""
    with torch.random.fork_rng(devices=[]):  # An untrained network is the same every time.
        torch.manual_seed(0)
        found, name = load_object(source), source.rpartition(":")[2]
        if isinstance(found, nn.Module):
            return copy.deepcopy(light_copy(found)), bool(has_learned(found))
        if not callable(found):
            raise BpcaError(f"{name} is not a network, or a class or function that makes one.")
        model = _call(found, name, classes)
        if not check or has_learned(model) is False:
            return model, False
        torch.manual_seed(1)
        again = _call(found, name, classes)
        # Weights that no seed changes were loaded, unless the code set a seed of its own.
        return model, torch.initial_seed() == 1 and _same_weights(model, again)


def _same_weights(first: nn.Module, second: nn.Module) -> bool:
    pairs = zip(first.parameters(), second.parameters(), strict=False)
    return all(not nn.parameter.is_lazy(a) and a is not b and a.equal(b) for a, b in pairs)


def _call(factory: Callable[..., object], name: str, classes: Classes) -> nn.Module:
    key = next((key for key in _COUNT_NAMES if key in inspect.signature(factory).parameters), None)
    count = classes if classes is None or isinstance(classes, int) else len(classes)
    arguments = {key: count} if key and count else {}
    try:
        model = factory(**arguments)
    except Exception as error:
        raise BpcaError(
            f"{name}() failed. {type(error).__name__}: {error}. Name a function that builds the "
            "network with no arguments. One that takes num_classes gets the count of --classes."
        ) from error
    if not isinstance(model, nn.Module):
        raise BpcaError(f"{name}() gives a {type(model).__name__}, not a torch.nn.Module.")
    return model


def from_module(
    module: nn.Module,
    *,
    name: str | None = None,
    size: int | None = None,
    mean: Numbers = None,
    std: Numbers = None,
    classes: Classes = None,
    trained: bool | None = None,
    code: bytes = b"",
) -> Entry:
    """The entry for a copy of `module`, which later changes to it do not reach.

    A timm model gives its own size, mean, deviation and classes. Unless told, a network counts as
    `trained` if its norm layers have changed, or if it has none. `code` is what defines it.
    """
    config = zoo.settings(module)
    name = name or config.get("architecture") or type(module).__name__
    if size is not None and not (isinstance(size, int) and 0 < size <= MAX_SIZE):
        raise BpcaError(f"The size must be from 1 to {MAX_SIZE} pixels, not {size}.")
    model = copy.deepcopy(light_copy(module)).to("cpu", torch.float32)
    network = Adapted(model, *_normalisation(model, mean, std)).eval()
    with torch.random.fork_rng(devices=[]):  # Lazy layers draw their weights now.
        torch.manual_seed(0)
        size, task, count = probe(network, size or config.get("input_size", [None])[-1], name)
    network.requires_grad_(False)
    if task == SEGMENTATION and count > UNLABELLED:
        raise BpcaError(
            f"{name} gives {count} maps, and a mask holds at most {UNLABELLED} classes. "
            "If these are features, add the network's head."
        )
    untrained = has_learned(model) is False if trained is None else not trained
    name += " (untrained)" if untrained else ""
    known = None if task == SEGMENTATION else zoo.class_names(model, count)
    names = _class_names(classes, known, count, name)
    pooling, swaps = _pooling(network, size)
    return Entry(
        name=name,
        family=f"{OUTSIDE}:{name}",
        architecture=OUTSIDE,
        pooling=pooling,
        task=task,
        size=size,
        classes=names,
        download="",
        key=_digest(network, size, code, name, names),
        module=network,
        untrained=untrained,
        swaps=swaps,
    )


def _normalisation(model: nn.Module, mean: Numbers, std: Numbers) -> list[list[float]]:
    channels, config = 1 if takes_grey(model) else 3, zoo.settings(model)
    is_plain = channels == 1 or isinstance(model, Staged)
    usual = ([0], [1]) if is_plain else (IMAGENET_MEAN, IMAGENET_STD)
    found = []
    for key, given, default in zip(("mean", "std"), (mean, std), usual, strict=True):
        if given is None:
            given = config[key] if len(config.get(key, ())) == channels else default
        values = torch.as_tensor(given, dtype=torch.float64).flatten().tolist()
        if len(values) not in (1, channels) or not all(map(math.isfinite, values)):
            many = "one number, as the network takes grey" if channels == 1 else "one or 3 numbers"
            raise BpcaError(f"The {key} must be {many}, not {', '.join(map(str, values))}.")
        found.append(values * (channels // len(values)))
    if min(found[1]) <= 0:
        raise BpcaError("The std must be above zero.")
    if max(found[0]) > 1:
        raise BpcaError("The mean and std are for values from 0 to 1: divide both by 255.")
    return found


def _class_names(given: Classes, known: list[str] | None, count: int, name: str) -> tuple[str, ...]:
    if given is None or given == count or (given, count) == (1, 2):
        return tuple(known) if known else numbered_classes(count)
    names = numbered_classes(given) if isinstance(given, int) else tuple(map(str, given))
    if (len(names), count) == (1, 2):  # The name of a single score.
        return "background", *names
    if len(names) != count:
        raise BpcaError(f"{name} gives {count} classes, but {len(names)} were given.")
    times = Counter(names)  # ImageNet's usual list has two cranes.
    return tuple(f"{each} ({k})" if times[each] > 1 else each for k, each in enumerate(names))


def _pooling(network: Adapted, size: int) -> tuple[str, str]:
    """`Entry.pooling`, and `Entry.swaps`: the first kind of which it has layers."""
    if any(SWAPPED in vars(layer) for layer in network.modules()):
        return AS_BUILT, ""
    found = find_places(network, torch.zeros(1, 3, size, size)).places
    places = [place for place in found if place.window.shrinks]
    layers = {place.window.kind for place in places if not place.is_function}
    if any(place.window.kind == "max" for place in places):
        return "max", "max" if "max" in layers else ""
    return AS_BUILT, next((kind for kind in KINDS if kind in layers), "")


def describe(entry: Entry) -> str:
    """How a user's network is fed, and what it gives."""
    assert entry.module
    mean, std = (
        ",".join(f"{value:g}" for value in values.flatten().tolist())
        for values in (entry.module.mean, entry.module.std)
    )
    kind = "segmenter" if entry.task == SEGMENTATION else "classifier"
    return (
        f"{entry.name}: a {kind} of {len(entry.classes):,} classes, given pictures of "
        f"{entry.size}×{entry.size} with mean {mean} and std {std}."
    )


@torch.no_grad()
def _digest(network: Adapted, size: int, code: bytes, *facts: object) -> str:
    """An edit to `forward` changes no weight. Where there is no code to show it, an answer does."""
    digest = hashlib.sha256(code + repr((size, facts, network)).encode())
    ramp = torch.linspace(0, 1, 3 * size * size).view(1, 3, size, size)
    for values in chain([] if code else [network(ramp)], network.parameters(), network.buffers()):
        digest.update(values.contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
