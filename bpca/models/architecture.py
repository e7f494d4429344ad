"""What a network must offer, and the facts that its registry entry carries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from torch import Tensor, nn

from bpca.models.stages import Stage

SEGMENTATION, CLASSIFICATION = "segmentation", "classification"


@runtime_checkable
class Staged(Protocol):
    """Every network. It takes (N, 3, H, W) pictures in [0, 1]."""

    blocks: nn.ModuleList
    """The convolutions before each pooling layer."""
    pools: nn.ModuleList

    def stages(self, images: Tensor) -> list[Stage]:
        """The maps on either side of each pooling layer, found without hooks."""

    def forward(self, images: Tensor) -> Tensor:
        """A segmenter's (N, classes, H, W) logits, or a classifier's (N, classes)."""


@runtime_checkable
class OnFrozenMaps(Staged, Protocol):
    """A network on the frozen VGG-16, which trains from maps that are computed once."""

    def kept(self, stages: list[Stage]) -> list[Tensor]:
        """The maps that training keeps for each picture."""

    def finish(self, maps: list[Tensor]) -> Tensor:
        """The logits, from kept maps."""


@dataclass(frozen=True)
class Architecture:
    """A network as cards, recipes and pages know it."""

    label: str
    build: Callable[..., nn.Module]
    """Makes a `Staged` network from `pooling`, the number of `classes` and a card's options."""
    task: str
    presets: Mapping[str, Mapping[str, Any]]
    """How each of its recipes differs from the default `Recipe`. One is `standard`."""
    takes: tuple[str, ...]
    """Which of `width`, `augment`, `unpooling` and `phase_pictures` a recipe may change."""
    size_step: int = 16
    """Its pictures' side is a multiple of this."""
    needs_vgg16: bool = False
    """Whether it is `OnFrozenMaps`, and so needs the download."""
    tested_in_bfloat16: bool = False
    """Whether its bundled networks keep their explanations in bfloat16, which a test checks."""


THESIS = {
    "size": 256,
    "epochs": 500,
    "batch_size": 64,
    "learning_rate": 1e-4,
    "optimiser": "adam",
    "dice_weight": 0,
    "small_share": 0,
    "best_by": "accuracy",
}
"""How the thesis trains its segmenters."""
