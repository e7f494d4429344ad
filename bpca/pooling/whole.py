"""Global BPCA: a whole channel is one block."""

import torch
from torch import Tensor, nn

from bpca.pooling.axes import orient, principal_axes
from bpca.pooling.basis import column_scale
from bpca.pooling.blocks import as_batch, check_maps, like
from bpca.pooling.passes.plain import as_float64


class GlobalBPCAPool2d(nn.Module):
    """(N, C, H, W) to (N, C, 1, 1), in place of global average pooling.

    An image's C channels are the rows, and its H·W positions the columns. Each channel gets its
    standardised score on the principal axis, so the scores of an image sum to zero.
    """

    def forward(self, maps: Tensor) -> Tensor:
        if (batch := as_batch(maps)) is not maps:
            return self.forward(batch).squeeze(0)
        check_maps(maps, 1)
        rows = as_float64(maps).flatten(2)
        _, channels, positions = rows.shape
        mean = rows.mean(1, keepdim=True)
        centred = rows - mean
        rows = centred * column_scale(mean, centred.square().mean(1, keepdim=True))
        if positions <= channels:
            axis = principal_axes(rows.mT @ rows / channels, 1)
        else:  # the smaller C×C problem has the same axis
            axis = rows.mT @ principal_axes(rows @ rows.mT / channels, 1)
            axis = orient(axis * axis.square().sum(1, keepdim=True).clamp_min(1e-12).rsqrt())
        scores = (rows @ axis).to(torch.promote_types(maps.dtype, torch.float32))
        return like(scores.unsqueeze(-1).to(maps.device), maps)
