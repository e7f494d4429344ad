"""See, teach and test pooling in neural networks.

Names load on first use, so that `bpca --help` does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bpca.errors import BpcaError

if TYPE_CHECKING:
    from bpca.checkpoints import load_checkpoint
    from bpca.data.images import load_image
    from bpca.pooling import (
        POOLINGS,
        BPCAPool2d,
        BPCAUnpool2d,
        GlobalBPCAPool2d,
        LearnedBPCAUnpool2d,
        create_pool,
        register_pooling,
        swap_pooling,
    )

__all__ = [
    "POOLINGS",
    "BPCAPool2d",
    "BPCAUnpool2d",
    "BpcaError",
    "GlobalBPCAPool2d",
    "LearnedBPCAUnpool2d",
    "create_pool",
    "load_checkpoint",
    "load_image",
    "register_pooling",
    "swap_pooling",
]

_HOMES = {"load_checkpoint": "bpca.checkpoints", "load_image": "bpca.data.images"}


def __getattr__(name: str) -> Any:
    if name in ("explain", "notebook"):
        return import_module(f"bpca.{name}")
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "bpca.pooling")), name)
    raise AttributeError(f"module 'bpca' has no attribute {name!r}")
