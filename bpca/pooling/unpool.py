"""From scores back to blocks: exactly, or with a layer that learns what pooling dropped."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.pooling.blocks import check_maps, like, positive_int
from bpca.pooling.passes.plain import moved, product, working_dtype
from bpca.pooling.sizes import Tiling, area, grid
from bpca.pooling.state import BPCAState, fit_state


class BPCAUnpool2d(nn.Module):
    """Rebuilds each block as mean + deviation × Σ score × axis: exact with all components.

    Overlapping blocks are averaged. Cells that no block covers, such as an odd last row, are zero.
    """

    def forward(self, scores: Tensor, state: BPCAState, components: int | None = None) -> Tensor:
        """(N, m·C, H', W') scores to (N, C, H, W) maps. By default m is all the state's axes."""
        size, stride = state.kernel_size, state.stride
        parts = _count_components(scores, state, components)
        batch, channels = scores.shape[0], scores.shape[1] // parts
        columns = scores.to(working_dtype(scores)).unflatten(1, (parts, channels)).flatten(2)
        filters = moved(state.deviation.unsqueeze(-1) * state.axes[..., :parts], columns)
        blocks = product(filters, columns) + moved(state.mean.unsqueeze(-1), columns)
        blocks = blocks.view(batch, area(size), channels, scores.shape[2:].numel()).transpose(1, 2)
        sides = _padded_size(state)
        sums = F.fold(blocks.flatten(1, 2), sides, size, stride=stride)
        covers = F.fold(blocks.new_ones(blocks.shape[2:]), sides, size, stride=stride)
        (left, _, top, _), (height, width) = state.margins, state.map_size
        rebuilt = sums / covers.clamp_min(1)
        return like(rebuilt[..., top : top + height, left : left + width], scores)


def _padded_size(state: BPCAState) -> tuple[int, int]:
    return Tiling(state.kernel_size, state.stride, state.margins).padded(state.map_size)


def _count_components(scores: Tensor, state: BPCAState, components: int | None) -> int:
    check_maps(scores, 1)
    batch, _, kept = state.axes.shape
    parts = kept if components is None else positive_int("components", components)
    if parts > kept:
        raise BpcaError(f"The state holds {kept} components, not {parts}: pool with more.")
    height, width = grid(_padded_size(state), state.kernel_size, state.stride)
    if (scores.shape[0], *scores.shape[2:]) != (batch, height, width) or scores.shape[1] % parts:
        raise BpcaError(
            f"This state needs scores of shape ({batch}, {parts}·C, {height}, {width}), not "
            f"{tuple(scores.shape)}: pass the state that came with them."
        )
    return parts


class LearnedBPCAUnpool2d(nn.Module):
    """A decoder's upsampling, in place of `nn.ConvTranspose2d(inputs, outputs, k, stride=k)`.

    A dense layer supplies each block's components, and the BPCA state of the encoder's maps turns
    them into a block. The first is a score on the principal axis. The others are given as a pattern
    from which that axis is removed: the minor axes change sign and order from image to image, so
    scores on them could not be learned.
    """

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int = 2) -> None:
        super().__init__()
        self.kernel_size = positive_int("kernel_size", kernel_size)
        supplied = (1 + kernel_size**2) * positive_int("out_channels", out_channels)
        self.dense = nn.Conv2d(positive_int("in_channels", in_channels), supplied, 1)

    def forward(self, maps: Tensor, skip: Tensor) -> Tensor:
        """(N, inputs, H, W) maps to (N, outputs, k·H, k·W).

        `skip` is the encoder's (N, any, k·H, k·W) maps at this level, before they were pooled.
        """
        size = self.kernel_size
        self._check(maps, skip)
        state = fit_state(skip, Tiling(size, size), 1)
        others = torch.eye(size**2, dtype=torch.float64, device=state.axes.device)
        others = others - state.axes * state.axes.mT
        filters = state.deviation.unsqueeze(-1) * torch.cat([state.axes, others], -1)
        supplied = self.dense(maps).unflatten(1, (1 + size**2, -1)).movedim(2, -1)
        mean = moved(state.mean.unsqueeze(-1), supplied)
        blocks = torch.baddbmm(mean, moved(filters, supplied), supplied.flatten(2))
        batch, _, height, width, channels = supplied.shape
        blocks = blocks.view(batch, size, size, height, width, channels).permute(0, 3, 1, 4, 2, 5)
        joined = blocks.reshape(batch, size * height, size * width, channels).movedim(-1, 1)
        return like(joined, maps, joined.dtype)

    def _check(self, maps: Tensor, skip: Tensor) -> None:
        check_maps(maps, 1)
        check_maps(skip, self.kernel_size)
        batch, channels, height, width = maps.shape
        if channels != self.dense.in_channels:
            raise BpcaError(f"The maps have {channels} channels: set in_channels to {channels}.")
        needed = (batch, height * self.kernel_size, width * self.kernel_size)
        if (skip.shape[0], *skip.shape[2:]) != needed:
            raise BpcaError(
                f"Maps of shape {tuple(maps.shape)} need a skip of shape ({batch}, C, {needed[1]}, "
                f"{needed[2]}), not {tuple(skip.shape)}: pass this level's maps before pooling."
            )
