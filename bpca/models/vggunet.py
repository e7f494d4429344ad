"""A U-Net whose encoder is the frozen, pretrained VGG-16."""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from bpca.models.architecture import SEGMENTATION, Architecture
from bpca.models.frozen import FrozenVGG
from bpca.models.stages import Stage, check_sides
from bpca.models.unet import double_convolution

DROPOUT = 0.2


class VGGUNet(FrozenVGG):
    """A light decoder that climbs from VGG-16's last pooled maps to a quarter of the size."""

    def __init__(self, pooling: str = "bpca", width: int = 32, classes: int = 3) -> None:
        super().__init__(pooling)
        widths = [4 * width, 4 * width, 2 * width, width]
        self.laterals = nn.ModuleList(
            nn.Sequential(
                nn.Dropout2d(DROPOUT) if channels == 512 else nn.Identity(),
                nn.Conv2d(channels, narrow, 1, bias=False),
                nn.BatchNorm2d(narrow),
            )
            for channels, narrow in zip((512, 512, 512, 256), widths, strict=True)
        )
        self.decoder = nn.ModuleList(double_convolution(w, w) for w in widths)
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(wide, narrow, 2, stride=2) for wide, narrow in pairwise(widths)
        )
        self.head = nn.Sequential(nn.Conv2d(width, 4 * classes, 3, padding=1), nn.PixelShuffle(2))

    @staticmethod
    def kept(stages: list[Stage]) -> list[Tensor]:
        """The encoder's maps that the decoder reads, smallest first."""
        return [stages[4].after, stages[4].before, stages[3].before, stages[2].before]

    def finish(self, skips: list[Tensor]) -> Tensor:
        """Logits at half the picture's size."""
        first, *rest = (layer(skip) for layer, skip in zip(self.laterals, skips, strict=True))
        maps = self.decoder[0](first)
        for up, block, skip in zip(self.ups, self.decoder[1:], rest, strict=True):
            maps = block(up(maps) + skip)
        return self.head(maps)

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) pictures in [0, 1] to (N, classes, H, W) logits."""
        check_sides(images, 32, "The VGG U-Net")
        logits = self.finish(self.kept(self.stages(images)))
        return F.interpolate(logits, scale_factor=2, mode="bilinear")


ARCHITECTURE = Architecture(
    "U-Net on VGG-16",
    VGGUNet,
    SEGMENTATION,
    presets={"standard": {"width": 32, "size": 192, "epochs": 8, "small_share": 0}},
    takes=("width",),
    size_step=32,
    needs_vgg16=True,
)
