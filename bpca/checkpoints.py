"""Weights with their card, in one safetensors file. Nothing is ever unpickled."""

import hashlib
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, get_origin, get_type_hints

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from bpca import paths
from bpca.errors import BpcaError
from bpca.files import readable, write_atomically
from bpca.models import ARCHITECTURES, find_architecture
from bpca.pooling import POOLINGS, fingerprint
from bpca.pooling.custom import layer_digest

FORMAT_VERSION = 1
RUN_CHECKPOINT = "model.safetensors"
MAX_SIZE = 2048


@dataclass(frozen=True)
class Card:
    """What a checkpoint is, how to feed it, and where it came from."""

    architecture: str
    pooling: str
    options: dict[str, Any]
    """The architecture's other arguments, such as `width`."""
    classes: list[str]
    preprocessing: dict[str, Any]
    data: dict[str, Any] = field(default_factory=dict)
    command: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    layer_digest: str = ""
    """Identifies the code of a user's own pooling layer."""
    format_version: int = FORMAT_VERSION

    @property
    def size(self) -> int:
        """The side of the square picture that the model takes."""
        return self.preprocessing["size"]

    @property
    def task(self) -> str:
        """`segmentation` for (N, K, H, W) logits, `classification` for (N, K)."""
        return find_architecture(self.architecture).task

    @property
    def needs_vgg16(self) -> bool:
        """Whether the file leaves out pretrained weights, which must have been downloaded."""
        return find_architecture(self.architecture).needs_vgg16

    def build(self) -> nn.Module:
        """The architecture with fresh weights."""
        build = find_architecture(self.architecture).build
        return build(pooling=self.pooling, classes=len(self.classes), **self.options)


@dataclass(frozen=True)
class Checkpoint:
    """A trained model in evaluation mode. `digest` identifies the file, and a user's layer."""

    name: str
    card: Card
    model: nn.Module
    digest: str


def preprocessing(size: int) -> dict[str, Any]:
    """The card's record of how `to_tensor` prepares a picture."""
    return {"size": size, "resize": "whole picture, bilinear", "values": "RGB in [0, 1]"}


def available_checkpoints(compared: bool = True) -> dict[str, Path]:
    """The bundled checkpoints and the user's finished or running trainings, by name.

    With `compared`, also the networks of each `bpca compare`, named as `FOLDER/max-seed0`.
    """
    bundled = {path.stem: path for path in (paths.ASSETS / "checkpoints").glob("*.safetensors")}
    runs = {readable(path.parent.name): path for path in paths.runs().glob(f"*/{RUN_CHECKPOINT}")}
    found = dict(sorted(bundled.items())) | {
        name if name not in bundled else f"runs/{name}": path for name, path in sorted(runs.items())
    }
    if compared:
        for path in sorted(paths.comparisons().glob(f"*/*/{RUN_CHECKPOINT}")):
            found.setdefault(readable(f"{path.parents[1].name}/{path.parent.name}"), path)
    return found


def find_checkpoint(name: str | Path) -> Path:
    """The file for a checkpoint's name, a run's folder or a file's path."""
    known = available_checkpoints()
    path = known.get(name, Path(name)) if isinstance(name, str) else name
    path = path / RUN_CHECKPOINT if path.is_dir() else path
    if not path.is_file():
        raise BpcaError(
            f"There is no checkpoint {str(name)!r}. Give a .safetensors file, a run's folder, "
            f"or one of: {', '.join(known)}."
        )
    return path


def short_name(path: Path) -> str:
    """What a checkpoint's file is called in reports: its stem, or its run."""
    return readable(path.parent.name if path.name == RUN_CHECKPOINT else path.stem)


def write_tensors(path: Path, card: Card, tensors: dict[str, Tensor]) -> None:
    """Store `tensors` and `card` atomically."""
    plain = {  # Copies, as safetensors refuses tied weights.
        key: value.detach().cpu().clone(memory_format=torch.contiguous_format)
        for key, value in tensors.items()
    }
    write_atomically(path, save(plain, metadata={"bpca": json.dumps(asdict(card))}))


def save_checkpoint(path: Path, card: Card, weights: dict[str, Tensor]) -> None:
    """Store a state dict, in half precision wherever its values fit."""

    def halve(value: Tensor) -> Tensor:
        is_filter = value.ndim > 1 and value.is_floating_point()
        return value.half() if is_filter and value.half().isfinite().all() else value

    write_tensors(path, card, {key: halve(value) for key, value in weights.items()})


def _checked(card: Card) -> Card:
    for name, kind in get_type_hints(Card).items():
        if not isinstance(getattr(card, name), get_origin(kind) or kind):
            raise TypeError(name)
    if not (isinstance(card.size, int) and 0 < card.size <= MAX_SIZE):
        raise ValueError(f"size {card.size!r}")
    return card


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    """safetensors takes only UTF-8 paths, so any other is given as an open descriptor."""
    with path.open("rb") as file:
        name = path if readable(path) == str(path) else f"/dev/fd/{file.fileno()}"
        with safe_open(name, framework="pt") as tensors:
            yield tensors


def read_card(path: Path) -> Card:
    """A checkpoint's card, without its weights."""
    try:
        with _open(path) as file:
            metadata = file.metadata() or {}
    except SafetensorError as error:
        raise BpcaError(
            f"{path.name} is cut short or is not a safetensors file. "
            "Pickled checkpoints (.pt, .pth) are never opened, as they can run code."
        ) from error
    if "bpca" not in metadata:
        raise BpcaError(f"{path.name} has no BPCA card: `bpca train` did not write it.")
    try:
        fields = json.loads(metadata["bpca"])
        if fields["format_version"] <= FORMAT_VERSION:
            return _checked(Card(**fields))
    except (KeyError, TypeError, ValueError) as error:
        raise BpcaError(f"The card in {path.name} is damaged ({error}).") from error
    raise BpcaError(f"{path.name} is in a newer format ({fields['format_version']}): upgrade bpca.")


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The tensors in a file whose card has been read."""
    with _open(path) as file:
        return {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118


def _checked_layer(card: Card, path: Path) -> str:
    """The layer's digest today. A file's changes with any edit, a class's only with its code."""
    now, then = layer_digest(card.pooling), card.layer_digest
    if then and now != then:
        if now.startswith(fingerprint.PREFIX) and then.startswith(fingerprint.PREFIX):
            raise BpcaError(
                f"{path.name} was trained with other code for {card.pooling}. "
                "Register the class as it was then, or train again."
            )
        warnings.warn(
            f"The source of {card.pooling} has changed since {readable(path)} was trained. "
            "If the layer now computes something else, train again.",
            stacklevel=3,
        )
    return now


def load_checkpoint(name: str | Path) -> Checkpoint:
    """Open a bundled checkpoint, a run or a file, on the CPU in float32."""
    path = find_checkpoint(name)
    card = read_card(path)
    if card.architecture not in ARCHITECTURES:
        raise BpcaError(f"{path.name} holds an unknown architecture, {card.architecture!r}.")
    if card.pooling not in POOLINGS:
        raise BpcaError(
            f"{path.name} was trained with the layer {card.pooling!r}. "
            "Name its file too, as in --pooling my_layer.py:MyPool."
        )
    layer = _checked_layer(card, path)
    weights = read_tensors(path)
    others = {key: value for key, value in weights.items() if not key.startswith("pools.")}
    try:
        with torch.device("meta"):  # Checks the shapes before the card can claim any memory.
            replace(card, pooling="max").build().load_state_dict(others, assign=True)
        model = card.build()
        model.load_state_dict(weights)
    except (RuntimeError, TypeError) as error:
        raise BpcaError(f"The weights in {path.name} do not fit the model on its card.") from error
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(layer.encode())
    return Checkpoint(short_name(path), card, model.eval(), digest.hexdigest())
