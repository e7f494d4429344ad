"""Everything that decides what a training run computes."""

from dataclasses import dataclass, replace
from typing import Any

from bpca.errors import BpcaError

AUGMENTATIONS = ("shape", "colour", "light")
"""Each adds to the one before: flips, turns and zooms; mild recolouring; poor light and noise."""


@dataclass(frozen=True)
class Recipe:
    """The defaults trained the bundled U-Nets."""

    model: str = "unet"
    width: int = 16
    size: int = 128
    epochs: int = 20
    """For `vgg16`, the epochs of the warm-up."""
    batch_size: int = 16
    learning_rate: float = 0.01
    optimiser: str = "muon"
    """`muon` (for the filters) or `adamw`, with warm-up and linear decay; `adam` at one rate."""
    dice_weight: float = 0.5
    """The weight of the soft Dice loss, beside cross-entropy."""
    small_share: float = 0.8
    """The share of the epochs, at the start, that use pictures of five eighths the size."""
    augment: str = "colour"
    """How a segmenter's random views differ: see `AUGMENTATIONS`."""
    best_by: str = "miou"
    unpooling: bool = False
    """Whether the U-Net's decoder enlarges its maps by learned BPCA unpooling."""
    phase_pictures: int = 0
    """How many pictures `vgg16` sees in each phase after the warm-up. 0 skips those phases."""
    seed: int = 0

    def __post_init__(self) -> None:
        step = 32 if self.model == "vggunet" else 16
        if self.size % step or not 32 <= self.size <= 1024:
            raise BpcaError(f"The size must be a multiple of {step}, 32 to 1024, not {self.size}.")
        if not 1 <= self.width <= 128:
            raise BpcaError(f"The width must be from 1 to 128, not {self.width}.")
        if self.epochs < 1 or self.batch_size < 2 or not 0 < self.learning_rate <= 1:
            raise BpcaError("Give at least 1 epoch, a batch of 2 or more, and a rate in (0, 1].")
        measures = ("accuracy",) if self.model == "vgg16" else ("accuracy", "miou")
        if self.best_by not in measures:
            raise BpcaError(f"--best-by takes {' or '.join(measures)}, not {self.best_by!r}.")
        if self.augment not in AUGMENTATIONS:
            raise BpcaError(f"--augment takes {', '.join(AUGMENTATIONS)}, not {self.augment!r}.")
        if self.augment != Recipe.augment and self.model not in ("unet", "unetlike"):
            raise BpcaError(f"{self.model} sees no random views: leave out --augment.")
        if self.unpooling and self.model != "unet":
            raise BpcaError("Learned unpooling is for the U-Net: use --model unet.")
        if self.phase_pictures and (self.model != "vgg16" or self.phase_pictures < self.batch_size):
            raise BpcaError("--phase-pictures is for --model vgg16, and is 0 or a batch or more.")
        if not 0 <= self.seed < 2**32:
            raise BpcaError(f"The seed must be from 0 to {2**32 - 1}.")

    def size_at(self, epoch: int) -> int:
        """The side of the training pictures in an epoch, counted from 0."""
        small = epoch < int(self.epochs * self.small_share)
        return max(32, self.size * 5 // 8 // 16 * 16) if small else self.size


_THESIS = Recipe(
    width=64,
    size=256,
    epochs=500,
    batch_size=64,
    learning_rate=1e-4,
    optimiser="adam",
    dice_weight=0,
    small_share=0,
    best_by="accuracy",
)

PRESETS = {
    "unet": {
        "standard": Recipe(),
        "quick": Recipe(width=8, size=64, epochs=5, small_share=0.4),
        "thesis": _THESIS,
    },
    "unetlike": {
        "standard": Recipe(model="unetlike", epochs=10, best_by="accuracy"),
        "thesis": replace(_THESIS, model="unetlike", width=32),
    },
    "vggunet": {"standard": Recipe(model="vggunet", width=32, size=192, epochs=8, small_share=0)},
    "vgg16": {
        "standard": Recipe(
            model="vgg16",
            size=64,
            epochs=4,
            batch_size=64,
            learning_rate=2e-4,
            optimiser="adamw",
            dice_weight=0,
            small_share=0,
            best_by="accuracy",
            phase_pictures=2048,
        )
    },
}


def make_recipe(model: str = "unet", preset: str = "standard", **changes: Any) -> Recipe:
    """A model's preset, with each change that is not None."""
    if model not in PRESETS:
        raise BpcaError(f"There is no model {model!r}. Choose from {', '.join(PRESETS)}.")
    if preset not in PRESETS[model]:
        raise BpcaError(f"{model} has no preset {preset!r}. Choose {', '.join(PRESETS[model])}.")
    changes = {key: value for key, value in changes.items() if value is not None}
    if model == "vgg16" and "width" in changes:
        raise BpcaError("VGG-16 has one width: leave out --width.")
    return replace(PRESETS[model][preset], **changes)
