"""BPCA as the thesis describes it: every block's score on axes that the whole image shares."""

from torch import Tensor

from bpca.errors import BpcaError
from bpca.pooling.blocks import BlockPool2d, as_batch, check_maps, positive_int
from bpca.pooling.function import bpca_pool
from bpca.pooling.sizes import (
    NO_MARGINS,
    Margins,
    Size,
    Tiling,
    area,
    checked_padding,
    checked_size,
    margins,
    shown,
)
from bpca.pooling.state import BPCAState, fit_state


class BPCAPool2d(BlockPool2d):
    """Reduces each k×k block to its standardised score on the image's principal axis.

    (N, C, H, W) maps become (N, components·C, H', W'): all channels' first scores, then their
    second, and so on. Each image is fitted alone, and gradients pass through the fit.

    The arguments are those of `nn.MaxPool2d`. Padding repeats the edge cells.
    """

    def __init__(
        self,
        kernel_size: Size = 2,
        stride: Size | None = None,
        padding: Size = 0,
        dilation: Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
        *,
        components: int = 1,
    ) -> None:
        super().__init__(kernel_size, stride)
        advice = " For more scores a block, write components=…"
        self.padding = checked_padding(padding, self.kernel_size, advice)
        if checked_size("dilation", dilation) != 1:
            raise BpcaError(f"BPCA's blocks have no gaps: dilation must be 1, not {dilation}.")
        if return_indices:
            raise BpcaError(
                "BPCA weighs a whole block, so it has no indices to return. "
                "To unpool, pass what with_state(maps) gives to BPCAUnpool2d."
            )
        self.dilation, self.return_indices, self.ceil_mode = 1, False, bool(ceil_mode)
        self.components = check_components(components, self.kernel_size)

    def forward(self, maps: Tensor, around: Margins | None = None) -> Tensor:
        """`around` is padding to use in place of the layer's own: left, right, top and bottom."""
        batch = as_batch(maps)
        scores = bpca_pool(batch, self._tiling(batch, around), self.components)
        return scores if batch is maps else scores.squeeze(0)

    def with_state(self, maps: Tensor) -> tuple[Tensor, BPCAState]:
        """The scores of (N, C, H, W) maps, and the state that `BPCAUnpool2d` needs."""
        state = fit_state(maps, self._tiling(maps), self.components)
        return self(maps), state

    def _tiling(self, maps: Tensor, around: Margins | None = None) -> Tiling:
        """Where the blocks of these maps lie, once the maps are checked."""
        size, stride = self.kernel_size, self.stride
        if around is None and (self.padding or self.ceil_mode):
            check_maps(maps, 1)
            around = margins(maps.shape[2:], size, stride, self.padding, self.ceil_mode)
        tiling = Tiling(size, stride, around or NO_MARGINS)
        check_maps(maps, size, tiling.margins)
        return tiling

    def extra_repr(self) -> str:
        edges = f"padding={self.padding}, ceil_mode={self.ceil_mode}"
        return f"{super().extra_repr()}, {edges}, components={self.components}"


def check_components(components: int, size: Size) -> int:
    if positive_int("components", components) > area(size):
        raise BpcaError(
            f"A {shown(size)} block has {area(size)} components, not {components}: "
            "ask for fewer, or use a larger kernel_size."
        )
    return int(components)
