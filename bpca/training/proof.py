"""Before the first step: proof that a user's layer gives a checkpoint that loads."""

import tempfile
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn

from bpca import checkpoints
from bpca.checkpoints import RUN_CHECKPOINT, Card
from bpca.errors import BpcaError
from bpca.models.architecture import Staged
from bpca.pooling.builder import seeded


def prove_loadable(card: Card, device: torch.device) -> None:
    """Run a fresh network, store it, open it again, and compare what the two give."""
    with seeded(0):
        model, images = card.build().to(device), torch.rand(2, 3, card.size, card.size).to(device)
    try:
        _pooled(model.train(), images)
        _pooled(model.eval(), images)
    except BpcaError:
        raise
    except Exception as error:  # a user's layer may raise anything
        raise BpcaError(
            f"{card.pooling} fails inside the network: try `bpca check` on it. "
            f"{type(error).__name__}: {error}"
        ) from error
    try:
        loaded = _stored_and_opened(card, model).to(device)
    except Exception as error:
        raise _refusal(card, str(error.__cause__ or error)) from error
    before, after = _pooled(model, images), _pooled(loaded, images)
    if not torch.allclose(before, after, rtol=1e-3, atol=1e-4, equal_nan=True):
        raise _refusal(card, "Opened again, the network gives other maps.")


@torch.no_grad()
def _pooled(model: nn.Module, images: Tensor) -> Tensor:
    with seeded(0):
        return cast(Staged, model).stages(images)[-1].after


def _stored_and_opened(card: Card, model: nn.Module) -> nn.Module:
    """`model` is given the stored weights too, which are rounded."""
    with tempfile.TemporaryDirectory() as folder, seeded(1):
        path = Path(folder) / RUN_CHECKPOINT
        checkpoints.save_checkpoint(path, card, model.state_dict())
        model.load_state_dict(checkpoints.read_tensors(path))
        return checkpoints.load_checkpoint(path).model


def _refusal(card: Card, cause: str) -> BpcaError:
    return BpcaError(
        f"A checkpoint with {card.pooling} could not be opened again, so nothing was trained. Make "
        "its weights in __init__, from a `channels` argument, and keep each as an nn.Parameter, "
        f"a buffer or a layer. {' '.join(cause.split())[:300]}"
    )
