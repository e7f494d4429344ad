"""Cutting maps into blocks, and what every layer that does so has in common."""

from numbers import Integral

import torch
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.pooling.sizes import NO_MARGINS, Margins, Size, checked_window, pair, shown


class BlockPool2d(nn.Module):
    """A layer that reduces k×k blocks: (N, C, H, W) or (C, H, W), sized as `nn.MaxPool2d` does.

    Subclasses write `pool`, which is given checked, batched maps.
    """

    def __init__(self, kernel_size: Size = 2, stride: Size | None = None) -> None:
        super().__init__()
        self.kernel_size, self.stride = checked_window(kernel_size, stride)

    def forward(self, maps: Tensor) -> Tensor:
        batch = as_batch(maps)
        check_maps(batch, self.kernel_size)
        pooled = self.pool(batch)
        return pooled if maps.dim() == 4 else pooled.squeeze(0)

    def pool(self, maps: Tensor) -> Tensor:
        raise NotImplementedError

    def positions(self, maps: Tensor) -> Tensor:
        """The blocks as (size², N, C, H', W'), in at least float32. Reduce over the first axis."""
        tiles = tile_blocks(maps, self.kernel_size, self.stride).permute(4, 5, 0, 1, 2, 3)
        return tiles.flatten(0, 1).to(torch.promote_types(maps.dtype, torch.float32))

    def extra_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}"


def positive_int(name: str, value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise BpcaError(f"{name} must be one whole number, 1 or more, not {value!r}.")
    return int(value)


def as_batch(maps: Tensor) -> Tensor:
    """One image's (C, H, W) maps as a batch; anything else as it is."""
    return maps.unsqueeze(0) if isinstance(maps, Tensor) and maps.dim() == 3 else maps


def check_maps(maps: Tensor, size: Size, margins: Margins = NO_MARGINS) -> None:
    """Refuse anything but floating-point (N, C, H, W) maps that hold a size×size block."""
    if not isinstance(maps, Tensor):
        raise BpcaError(f"Pooling needs a tensor, not {type(maps).__name__}: use torch.as_tensor.")
    if maps.dim() != 4:
        raise BpcaError(
            f"Pooling needs maps of shape (N, C, H, W), not {tuple(maps.shape)}. "
            "For one H×W grid, pass grid[None, None]."
        )
    if not maps.is_floating_point():
        raise BpcaError(f"Pooling needs floating-point maps, not {maps.dtype}: pass maps.float().")
    if maps.shape[1] == 0:
        raise BpcaError("The maps have no channels: pass at least one.")
    height, width = pair(size)
    left, right, top, bottom = margins
    if top + maps.shape[2] + bottom < height or left + maps.shape[3] + right < width:
        raise BpcaError(
            f"A {shown(size)} block does not fit a {maps.shape[2]}×{maps.shape[3]} map: "
            "use a smaller kernel_size or a larger input."
        )


def tile_blocks(maps: Tensor, size: Size, stride: Size) -> Tensor:
    """A view of (N, C, H, W) maps as (N, C, H', W', size, size) blocks."""
    (height, width), (down, across) = pair(size), pair(stride)
    sides = zip(maps.shape[2:], (height, width), strict=True)
    # A side that torch.export leaves free is no int, and must not be tied to multiples of `size`.
    if stride == size and all(isinstance(n, int) and n % block == 0 for n, block in sides):
        return maps.unflatten(3, (-1, width)).unflatten(2, (-1, height)).transpose(3, 4)
    return maps.unfold(2, height, down).unfold(3, width, across)  # its gradient is slower


def split_blocks(maps: Tensor, size: Size, stride: Size) -> Tensor:
    """Cut (N, C, H, W) maps into (N, C, H', W', size²) blocks, each read row by row."""
    return tile_blocks(maps, size, stride).flatten(-2)


def is_channels_last(maps: Tensor) -> bool:
    return maps.shape[1] > 1 and maps.stride(1) == 1


def like(pooled: Tensor, maps: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """`pooled` in the memory format of `maps`, and in its dtype unless another is given."""
    pooled = pooled.to(dtype or maps.dtype)
    if is_channels_last(maps):  # vmap cannot ask for torch.channels_last by name
        return pooled.movedim(1, -1).contiguous().movedim(-1, 1)
    return pooled.contiguous()
