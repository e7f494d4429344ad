"""One PCA in every block: this project's extension of BPCA."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from bpca.pooling.blocks import BlockPool2d, like
from bpca.pooling.passes import is_tunable, per_block
from bpca.pooling.sizes import Tiling
from bpca.pooling.tracing import by_autograd

_ITERATIONS = 8
_EMPTY = 1e-30  # a block with a smaller sum of squares gets equal weights


class LocalBPCAPool2d(BlockPool2d):
    """A weighted mean of each block, with weights that all channels share.

    With X as the block's C×k² matrix, the weights are the leading eigenvector of XᵀX, scaled to
    sum to one. They lean towards the strongest position at an edge, and are equal on flat ground.
    """

    def pool(self, maps: Tensor) -> Tensor:
        tiling = Tiling(self.kernel_size, self.stride)
        if not is_tunable(tiling, maps):
            return _plain(maps, tiling)
        return like(_Tuned.apply(maps.contiguous(memory_format=torch.channels_last), tiling), maps)


def local_weights(gram: Tensor, dtype: torch.dtype) -> Tensor:
    """The (D, ...) weights of blocks whose XᵀX are (D, D, ...), by power iteration.

    It takes the entries' magnitudes. That changes nothing after a ReLU; on signed maps it keeps the
    weights positive, where the true axis would flip sign from one block to the next.
    """
    trace = gram.detach().diagonal().movedim(-1, 0).sum(0)
    empty = trace < _EMPTY
    gram = (gram / (trace + empty)).to(torch.promote_types(dtype, torch.float32))
    gram = gram.abs() + empty.to(gram.dtype) / len(gram)
    axis = gram.sum(1)
    for _ in range(_ITERATIONS - 1):
        axis = (gram * axis).sum(1)
    return axis / axis.sum(0)


def _plain(maps: Tensor, tiling: Tiling) -> Tensor:
    blocks = per_block.plain_blocks(maps, tiling.size, tiling.stride)
    weights = local_weights(per_block.plain_gram(blocks), maps.dtype)
    return like((blocks * weights.movedim(0, -1).unsqueeze(-2)).sum(-1).movedim(-1, 1), maps)


class _Tuned(torch.autograd.Function):
    """`_plain` for channels-last maps, in two passes each way."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, tiling: Tiling) -> Tensor:
        gram = per_block.gram(maps, tiling)
        ctx.tiling = tiling
        ctx.save_for_backward(maps, gram)
        return per_block.weigh(maps, tiling, local_weights(gram, maps.dtype))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (maps, gram), tiling = ctx.saved_tensors, ctx.tiling
        if torch.is_grad_enabled() or not is_tunable(tiling, maps, grad):
            return by_autograd(partial(_plain, tiling=tiling), maps, grad), None
        with torch.enable_grad():
            gram = gram.detach().requires_grad_()
            weights = local_weights(gram, maps.dtype)
            # Given as grad_outputs, the same factor would make torch import SymPy, for seconds.
            total = (weights * per_block.correlate(maps, tiling, grad)).sum()
        (to_gram,) = torch.autograd.grad(total, gram)
        return per_block.spread(
            maps, tiling, grad, weights, to_gram + to_gram.transpose(0, 1)
        ), None
