"""The thesis's U-Net, with any pooling and any width."""

import torch
from torch import Tensor, nn

from bpca.models.architecture import SEGMENTATION, THESIS, Architecture
from bpca.models.stages import Stage, check_sides, encode
from bpca.pooling import LearnedBPCAUnpool2d
from bpca.pooling.registry import create_pools

DEPTH = 4


def double_convolution(inputs: int, outputs: int) -> nn.Sequential:
    """Twice a 3×3 convolution, batch norm and ReLU."""
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [
            nn.Conv2d(channels, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        ]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Four encoder blocks that start at `width` channels, a bottleneck and a mirrored decoder.

    The decoder enlarges by transposed convolution, or with `unpooling` along each skip's own axes.
    """

    def __init__(
        self, pooling: str = "bpca", width: int = 16, classes: int = 3, unpooling: bool = False
    ) -> None:
        super().__init__()
        self.unpooling = unpooling
        widths = [width * 2**level for level in range(DEPTH)]
        self.blocks = nn.ModuleList(map(double_convolution, [3, *widths], widths))
        self.pools = create_pools(pooling, widths)
        self.bottleneck = double_convolution(widths[-1], 2 * widths[-1])
        self.ups = nn.ModuleList(
            LearnedBPCAUnpool2d(2 * w, w)
            if unpooling
            else nn.ConvTranspose2d(2 * w, w, 2, stride=2)
            for w in widths[::-1]
        )
        self.decoder = nn.ModuleList(double_convolution(2 * w, w) for w in widths[::-1])
        self.head = nn.Conv2d(width, classes, 1)

    def stages(self, images: Tensor) -> list[Stage]:
        """The encoder's maps for (N, 3, H, W) pictures in [0, 1]."""
        return encode(self.blocks, self.pools, images * 4 - 2)

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) pictures in [0, 1] to (N, classes, H, W) logits."""
        check_sides(images, 2**DEPTH, "The U-Net")
        stages = self.stages(images)
        maps = self.bottleneck(stages[-1].after)
        for up, block, stage in zip(self.ups, self.decoder, stages[::-1], strict=True):
            larger = up(maps, stage.before) if self.unpooling else up(maps)
            maps = block(torch.cat([stage.before, larger], dim=1))
        return self.head(maps)


ARCHITECTURE = Architecture(
    "U-Net",
    UNet,
    SEGMENTATION,
    presets={
        "standard": {},
        "quick": {"width": 8, "size": 64, "epochs": 5, "small_share": 0.4},
        "thesis": THESIS | {"width": 64},
    },
    takes=("width", "augment", "unpooling"),
    tested_in_bfloat16=True,
)
