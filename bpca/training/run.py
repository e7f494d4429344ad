"""A training run's folder: who owns it, and what a resumed run finds there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock, Timeout

from bpca.checkpoints import RUN_CHECKPOINT, Card, read_card
from bpca.errors import BpcaError
from bpca.training.recipe import Recipe
from bpca.training.result import RUN_RESULT

STATE = "state.safetensors"
"""The last epoch's weights and optimiser moments. It exists only while the run is unfinished."""


def identity(card: Card) -> dict[str, object]:
    """All that decides a training's outcome. Older cards lack the recipe's newer defaults."""
    data = {"data": card.data.get("digest"), "classes": card.classes}
    layer = {"pooling": card.pooling, "the layer's code": card.layer_digest}
    return layer | data | asdict(Recipe()) | card.recipe


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold `folder` for one process, and clear what a killed one left half written."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise BpcaError(f"Another training is running in {folder}. Choose another --out.") from None
    with lock:
        for name in (STATE, RUN_CHECKPOINT, RUN_RESULT):
            for partial in folder.glob(f".{name}.*.partial"):
                partial.unlink()
        yield


def progress_so_far(folder: Path, card: Card, epochs: int) -> Card:
    """`card` with the history that `folder` holds of it. Another run's folder is refused."""
    for path in (folder / STATE, folder / RUN_CHECKPOINT):
        if path.exists():
            stored = read_card(path)
            ours, theirs = identity(card), identity(stored)
            if differing := [key for key in ours if ours[key] != theirs.get(key)]:
                raise BpcaError(
                    f"{folder} holds another run, which differs in: {', '.join(differing)}. "
                    "Choose another --out, or repeat that run's command to resume it."
                )
            if path.name != STATE and len(stored.history) < epochs:
                raise BpcaError(
                    f"{folder} has lost its {STATE} and cannot resume. Use a new --out."
                )
            return replace(card, history=stored.history, scores=stored.scores)
    if (folder / RUN_RESULT).exists():
        raise BpcaError(f"{folder} already holds a {RUN_RESULT}. Choose another --out.")
    return card
