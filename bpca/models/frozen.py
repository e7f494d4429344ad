"""VGG-16's pretrained blocks under another pooling, as the base of a new network."""

from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from bpca.models import vgg
from bpca.models.stages import Stage, encode
from bpca.pooling import Calibrated, create_pool, swap_pooling


@lru_cache(maxsize=1)
def _pretrained(path: Path) -> dict[str, Tensor]:
    """The blocks' weights, laid out for speed, once for every network in this process."""
    with torch.device("cpu"), torch.inference_mode(False):
        blocks = vgg.load_vgg16().blocks.requires_grad_(False)
        return blocks.to(memory_format=torch.channels_last).state_dict()


class FrozenVGG(nn.Module):
    """Five pretrained blocks, of which the last `unfrozen` learn, and calibrated pooling.

    The frozen weights are shared between networks and stay out of the state dict.
    """

    def __init__(self, pooling: str, unfrozen: int = 0) -> None:
        super().__init__()
        self.pooling, self.frozen = pooling, len(vgg.BLOCKS) - unfrozen
        with torch.device("meta"):
            self.blocks = vgg.blocks()
        for key, weight in _pretrained(vgg.downloaded_weights()).items():
            path, _, name = key.rpartition(".")
            layer = self.blocks.get_submodule(path)
            delattr(layer, name)
            if int(path.partition(".")[0]) < self.frozen:
                layer.register_buffer(name, weight.detach(), persistent=False)
            else:
                layer.register_parameter(name, nn.Parameter(weight.clone()))
        self.pools = nn.ModuleList(
            create_pool("max")
            if pooling == "max"
            else Calibrated(create_pool(pooling, channels=channels), channels)
            for _, channels, _ in vgg.BLOCKS
        )

    def stages(self, images: Tensor) -> list[Stage]:
        """The five blocks' maps for (N, 3, H, W) pictures in [0, 1]."""
        return encode(self.blocks, self.pools, vgg.normalise(images))

    def calibrate(self, images: Tensor) -> None:
        """Scale each pooled channel to what max pooling would give, on these pictures."""
        if self.pooling == "max":
            return
        layers = [layer for block in self.blocks for layer in (block, nn.MaxPool2d(2))]
        swapped = swap_pooling(
            nn.Sequential(*layers), self.pooling, vgg.normalise(images), share_weights=True
        )
        self.pools = nn.ModuleList(list(swapped.children())[1::2])
