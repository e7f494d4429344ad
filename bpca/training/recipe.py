"""Everything that decides what a training run computes."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from bpca.errors import BpcaError
from bpca.models import ARCHITECTURES, DEFAULT_ARCHITECTURE, SEGMENTATION, find_architecture

AUGMENTATIONS = ("shape", "colour", "light")
"""Each adds to the one before: flips, turns and zooms; mild recolouring; poor light and noise."""


@dataclass(frozen=True)
class Recipe:
    """The defaults trained the bundled U-Nets."""

    model: str = DEFAULT_ARCHITECTURE
    width: int = 16
    size: int = 128
    epochs: int = 20
    """For a classifier, the epochs of the warm-up."""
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
    """How many pictures a classifier sees in each phase after the warm-up. 0 skips those phases."""
    seed: int = 0

    def __post_init__(self) -> None:
        architecture = find_architecture(self.model)
        changed = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        _refuse_options_of_others(self.model, changed)
        step = architecture.size_step
        if self.size % step or not 32 <= self.size <= 1024:
            raise BpcaError(f"The size must be a multiple of {step}, 32 to 1024, not {self.size}.")
        if not 1 <= self.width <= 128:
            raise BpcaError(f"The width must be from 1 to 128, not {self.width}.")
        if self.epochs < 1 or self.batch_size < 2 or not 0 < self.learning_rate <= 1:
            raise BpcaError("Give at least 1 epoch, a batch of 2 or more, and a rate in (0, 1].")
        measures = ("accuracy", "miou") if architecture.task == SEGMENTATION else ("accuracy",)
        if self.best_by not in measures:
            raise BpcaError(f"--best-by takes {' or '.join(measures)}, not {self.best_by!r}.")
        if self.augment not in AUGMENTATIONS:
            raise BpcaError(f"--augment takes {', '.join(AUGMENTATIONS)}, not {self.augment!r}.")
        if self.phase_pictures and self.phase_pictures < self.batch_size:
            raise BpcaError("--phase-pictures is 0, or a batch or more.")
        if not 0 <= self.seed < 2**32:
            raise BpcaError(f"The seed must be from 0 to {2**32 - 1}.")

    def size_at(self, epoch: int) -> int:
        """The side of the training pictures in an epoch, counted from 0."""
        small = epoch < int(self.epochs * self.small_share)
        return max(32, self.size * 5 // 8 // 16 * 16) if small else self.size


def make_recipe(model: str | None = None, preset: str = "standard", **changes: Any) -> Recipe:
    """A model's preset, with each change that is not None."""
    model = model or DEFAULT_ARCHITECTURE
    architecture = find_architecture(model)
    if preset not in (presets := architecture.presets):
        raise BpcaError(f"{model} has no preset {preset!r}. Choose {', '.join(presets)}.")
    changes = {key: value for key, value in changes.items() if value is not None}
    _refuse_options_of_others(model, (key for key, value in changes.items() if value))
    return Recipe(model, **{**presets[preset], **changes})


def _refuse_options_of_others(model: str, keys: Iterable[str]) -> None:
    for key in keys:
        takers = [name for name, entry in ARCHITECTURES.items() if key in entry.takes]
        if takers and model not in takers:
            raise BpcaError(f"--{key.replace('_', '-')} is for --model {' or '.join(takers)}.")
