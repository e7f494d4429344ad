"""VGG-16 with a small head of its own, for other classes than ImageNet's."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.models.architecture import CLASSIFICATION, Architecture
from bpca.models.frozen import FrozenVGG
from bpca.models.stages import Stage, encode
from bpca.models.vgg import BLOCKS

_FIRST_KEPT, _FIRST_READ = 1, 2
_GRID = 2


def _quarters(maps: Tensor) -> Tensor:
    """Adaptive average pooling to 2×2, flattened. MPS has that only for even sides."""
    height, width = maps.shape[2:]
    window = (-(-height // _GRID), -(-width // _GRID))
    if min(height, width) < _GRID:
        maps = maps.expand(-1, -1, max(height, _GRID), max(width, _GRID))
    stride = (maps.shape[2] - window[0], maps.shape[3] - window[1])
    return F.avg_pool2d(maps, window, stride).flatten(1)


class VGGClassifier(FrozenVGG):
    """One linear layer on the pooled maps of blocks 3 to 5, each averaged to 2×2 and standardised.

    Small pictures leave little in block 5 alone.
    """

    def __init__(self, pooling: str = "bpca", classes: int = 100, unfrozen: int = 0) -> None:
        super().__init__(pooling, unfrozen)
        features = _GRID**2 * sum(channels for _, channels, _ in BLOCKS[_FIRST_READ:])
        self.standardise = nn.BatchNorm1d(features, eps=0.01, affine=False)
        self.head = nn.Linear(features, classes)
        nn.init.zeros_(self.head.weight)

    @staticmethod
    def kept(stages: list[Stage]) -> list[Tensor]:
        """The maps that some phase of training starts from."""
        return [stage.after for stage in stages[_FIRST_KEPT:]]

    @staticmethod
    def levels(unfrozen: int) -> range:
        """Which of `kept` to give to `finish`."""
        frozen = len(BLOCKS) - unfrozen
        return range(min(_FIRST_READ, frozen - 1) - _FIRST_KEPT, frozen - _FIRST_KEPT)

    def finish(self, maps: list[Tensor]) -> Tensor:
        """(N, classes) logits, from the pooled maps of the last frozen blocks."""
        stages = encode(self.blocks[self.frozen :], self.pools[self.frozen :], maps[-1])
        return self._classify([*maps, *(stage.after for stage in stages)])

    def _classify(self, pooled: list[Tensor]) -> Tensor:
        read = pooled[_FIRST_READ - len(BLOCKS) :]
        features = torch.cat([_quarters(maps) for maps in read], 1)
        return self.head(self.standardise(features.asinh()))

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) pictures in [0, 1] to (N, classes) logits."""
        return self._classify(self.kept(self.stages(images)))


ARCHITECTURE = Architecture(
    "VGG-16",
    VGGClassifier,
    CLASSIFICATION,
    presets={
        "standard": {
            "size": 64,
            "epochs": 4,
            "batch_size": 64,
            "learning_rate": 2e-4,
            "optimiser": "adamw",
            "dice_weight": 0,
            "small_share": 0,
            "best_by": "accuracy",
            "phase_pictures": 2048,
        }
    },
    takes=("phase_pictures",),
    needs_vgg16=True,
)
