"""Networks that take RGB pictures in [0, 1], return logits, and can show their stages."""

from bpca.errors import BpcaError
from bpca.models import classifier, unet, unetlike, vggunet
from bpca.models.architecture import CLASSIFICATION, SEGMENTATION, Architecture, Staged
from bpca.models.stages import Stage

ARCHITECTURES: dict[str, Architecture] = {
    "unet": unet.ARCHITECTURE,
    "unetlike": unetlike.ARCHITECTURE,
    "vggunet": vggunet.ARCHITECTURE,
    "vgg16": classifier.ARCHITECTURE,
}
"""What `--model` and a checkpoint's card can name. A new one is one file and one line here."""

DEFAULT_ARCHITECTURE = next(iter(ARCHITECTURES))

__all__ = ["ARCHITECTURES", "CLASSIFICATION", "SEGMENTATION", "Stage", "Staged"]


def find_architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise BpcaError(f"There is no model {name!r}. Choose from {', '.join(ARCHITECTURES)}.")
    return ARCHITECTURES[name]
