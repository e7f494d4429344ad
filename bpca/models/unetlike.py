"""The thesis's U-Net-like network: separable convolutions, residuals and no long skips."""

import torch.nn.functional as F
from torch import Tensor, nn

from bpca.models.architecture import SEGMENTATION, THESIS, Architecture
from bpca.models.stages import Stage, check_sides
from bpca.pooling.registry import create_pools


def _convolution(inputs: int, outputs: int, separable: bool) -> list[nn.Module]:
    if not separable:
        return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)]
    return [
        nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False),
        nn.Conv2d(inputs, outputs, 1, bias=False),
    ]


def _block(inputs: int, outputs: int, separable: bool) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.ReLU(), *_convolution(channels, outputs, separable), nn.BatchNorm2d(outputs)]
    return nn.Sequential(*layers)


class UNetLike(nn.Module):
    """A strided entry of `width` channels, three pooled blocks, and four that enlarge."""

    def __init__(self, pooling: str = "bpca", width: int = 16, classes: int = 3) -> None:
        super().__init__()
        down = [(width * n, width * 2 * n) for n in (1, 2, 4)]
        up = [(8 * width, 8 * width), *[(wide, narrow) for narrow, wide in down[::-1]]]
        self.entry = nn.Sequential(
            nn.Conv2d(3, width, 3, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
        )
        self.blocks = nn.ModuleList(_block(*shape, separable=True) for shape in down)
        self.pools = create_pools(pooling, [wide for _, wide in down])
        self.down_residuals = nn.ModuleList(nn.Conv2d(*shape, 1) for shape in down)
        self.decoder = nn.ModuleList(_block(*shape, separable=False) for shape in up)
        self.up_residuals = nn.ModuleList(nn.Conv2d(*shape, 1) for shape in up)
        self.head = nn.Conv2d(width, classes, 3, padding=1)

    def _encode(self, images: Tensor) -> tuple[list[Stage], Tensor]:
        check_sides(images, 16, "The U-Net-like network")
        stages, maps = [], self.entry(images * 4 - 2)
        for block, pool, residual in zip(self.blocks, self.pools, self.down_residuals, strict=True):
            before = block(maps)
            stages.append(Stage(before, pool(before)))
            # With stride=2 instead, oneDNN's backward pass corrupts memory on one AVX2 thread.
            maps = stages[-1].after + residual(maps[..., ::2, ::2])
        return stages, maps

    def stages(self, images: Tensor) -> list[Stage]:
        """The encoder's maps for (N, 3, H, W) pictures in [0, 1]. The first is at half size."""
        return self._encode(images)[0]

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) pictures in [0, 1] to (N, classes, H, W) logits."""
        maps = self._encode(images)[1]
        for block, residual in zip(self.decoder, self.up_residuals, strict=True):
            maps = F.interpolate(block(maps) + residual(maps), scale_factor=2)
        return self.head(maps)


ARCHITECTURE = Architecture(
    "U-Net-like",
    UNetLike,
    SEGMENTATION,
    presets={"standard": {"epochs": 10, "best_by": "accuracy"}, "thesis": THESIS | {"width": 32}},
    takes=("width", "augment"),
)
