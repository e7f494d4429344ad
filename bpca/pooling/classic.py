"""Max and average pooling: torch's own layers, with this package's errors."""

from torch import Tensor, nn

from bpca.pooling.blocks import as_batch, check_maps
from bpca.pooling.sizes import pair


def _check(maps: Tensor, layer: nn.MaxPool2d | nn.AvgPool2d) -> None:
    sides = zip(pair(layer.kernel_size), pair(layer.padding), strict=True)
    height, width = (side - 2 * margin for side, margin in sides)
    check_maps(as_batch(maps), (height, width))


class MaxPool2d(nn.MaxPool2d):
    """The largest value of each block."""

    def forward(self, maps: Tensor) -> Tensor:
        _check(maps, self)
        return super().forward(maps)


class AvgPool2d(nn.AvgPool2d):
    """The mean of each block."""

    def forward(self, maps: Tensor) -> Tensor:
        _check(maps, self)
        return super().forward(maps)
