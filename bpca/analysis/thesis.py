"""Figures quoted from the thesis. Its BPCA is the layer that we call `bpca-published`."""

from typing import NamedTuple

SOURCE = "Lucas de Brito Silva, Segmentação semântica de imagens com BPCAPooling, UNESP, 2024"
LAYER = "bpca-published"


class Quoted(NamedTuple):
    """Validation accuracy as a share, and loss."""

    accuracy: float
    loss: float


SEGMENTATION = {
    ("unet", "max"): Quoted(0.8864, 0.811),
    ("unet", LAYER): Quoted(0.8750, 0.728),
    ("unetlike", "max"): Quoted(0.8184, 0.794),
    ("unetlike", LAYER): Quoted(0.7861, 0.811),
}
"""On Oxford-IIIT Pet, by model and pooling, with the best epoch chosen by accuracy."""

UNET_MINUTES = {"max": 97, LAYER: 253}
"""The training times of the two U-Nets above."""


def _phases(*figures: tuple[float, float]) -> list[Quoted]:
    return [Quoted(percent / 100, loss) for percent, loss in figures]


CLASSIFICATION = {
    "cifar100": {
        "max": _phases((39.86, 2.048), (43.67, 1.717), (45.10, 1.545), (46.07, 1.486)),
        "avg": _phases((36.30, 2.731), (39.34, 2.497), (41.37, 2.296), (42.37, 2.236)),
        LAYER: _phases((14.47, 3.765), (15.19, 3.668), (16.23, 3.602), (17.54, 3.512)),
    },
    "food101": {
        "max": _phases((41.62, 2.372), (49.47, 2.203), (50.08, 2.375), (50.03, 2.434)),
        LAYER: _phases((3.86, 4.706), (4.34, 4.663), (4.41, 4.440), (3.42, 4.519)),
    },
}
"""VGG-16 after the warm-up and after unfreezing blocks 5, 4 and 3."""
