"""The frozen VGG-16's maps, computed once a picture: they cost far more than what learns."""

from collections.abc import Iterable
from functools import cached_property
from typing import cast

import torch
from torch import Tensor, nn

from bpca.checkpoints import Card
from bpca.devices import has_fast_bfloat16, memory_format, mixed_precision
from bpca.models import find_architecture
from bpca.models.architecture import OnFrozenMaps
from bpca.models.frozen import FrozenVGG
from bpca.models.stages import Stage
from bpca.training.task import TrainingData

MEMORY_BYTES = 8 << 30
CALIBRATION_PICTURES = 32


class Features:
    """Holds the maps that a network keeps of each picture, in bfloat16, while there is room."""

    def __init__(self, data: TrainingData, card: Card, device: torch.device) -> None:
        self.data, self.pooling, self.device = data, card.pooling, device
        self.choose = cast(OnFrozenMaps, find_architecture(card.architecture).build).kept
        self._kept: dict[tuple[str, int], tuple[Tensor, ...]] = {}
        self._room = MEMORY_BYTES

    @cached_property
    def encoder(self) -> FrozenVGG:
        """The pretrained blocks, calibrated on some training pictures."""
        with torch.random.fork_rng(devices=[]):  # A user's layer may start from random weights.
            torch.default_generator.manual_seed(0)
            encoder = FrozenVGG(self.pooling).eval()
            encoder.to(self.device, memory_format=memory_format(self.device))  # type: ignore[call-overload]
            encoder.calibrate(self._typical())
        return encoder

    def calibrated(self, model: nn.Module) -> nn.Module:
        """`model`, given the encoder's calibration. Its pooling is frozen with the encoder's."""
        model.get_submodule("pools").load_state_dict(self.encoder.pools.state_dict())
        return model

    def _typical(self) -> Tensor:
        """Pictures from all over the training split, which may be in order of class."""
        step = max(1, len(self.data.decoded["train"]) // CALIBRATION_PICTURES)
        return self._pictures("train", slice(0, step * CALIBRATION_PICTURES, step))

    def _pictures(self, split: str, indices: slice | list[int]) -> Tensor:
        images = self.data.decoded[split].images[indices].to(self.device)
        return images.contiguous(memory_format=memory_format(self.device)) / 255

    @torch.no_grad()
    def _stages(self, split: str, indices: list[int]) -> list[Stage]:
        encoder = self.encoder  # Calibrated in float32.
        with mixed_precision(self.device):
            return encoder.stages(self._pictures(split, indices))

    def get(self, split: str, batch: Tensor, levels: Iterable[int]) -> list[Tensor]:
        """Some of the chosen maps, each (N, C, H, W), for a split's pictures with these indices."""
        keys = [(split, index) for index in batch.tolist()]
        found = {key: self._kept[key] for key in keys if key in self._kept}
        if missing := [key for key in keys if key not in found]:
            chosen = self.choose(self._stages(split, [index for _, index in missing]))
            maps = [level.movedim(1, -1).to("cpu", torch.bfloat16) for level in chosen]
            fresh = dict(zip(missing, zip(*maps, strict=True), strict=True))
            found |= fresh
            self._room -= sum(level.nbytes for level in maps)
            if self._room >= 0:
                self._kept |= fresh
        stacks = (torch.stack([found[key][level] for key in keys]) for level in levels)
        precision = torch.bfloat16 if has_fast_bfloat16(self.device) else torch.float32
        layout = memory_format(self.device)
        return [
            stack.movedim(-1, 1).to(self.device, precision, memory_format=layout)
            for stack in stacks
        ]


class Finisher(nn.Module):
    """The part of a network that follows the frozen maps, as a module of its own."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, maps: list[Tensor]) -> Tensor:
        return cast(OnFrozenMaps, self.model).finish(maps)
