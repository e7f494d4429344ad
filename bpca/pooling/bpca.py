"""BPCA as the thesis describes it: every block's score on axes that the whole image shares."""

from typing import Any

import torch
from torch import Tensor

from bpca.errors import BpcaError
from bpca.pooling.basis import Basis, basis_backward, fit_basis
from bpca.pooling.blocks import BlockPool2d, as_batch, check_maps, positive_int
from bpca.pooling.padding import pad_maps
from bpca.pooling.passes import PlainPasses, choose_passes
from bpca.pooling.sizes import Margins, Size, area, checked_padding, checked_size, margins, shown
from bpca.pooling.state import BPCAState, fit_state
from bpca.pooling.tracing import is_traced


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

    def forward(self, maps: Tensor) -> Tensor:
        if self.padding or self.ceil_mode:
            maps = pad_maps(maps, self._margins(as_batch(maps)))
        return super().forward(maps)

    def pool(self, maps: Tensor) -> Tensor:
        return bpca_pool(maps, self.kernel_size, self.stride, self.components)

    def with_state(self, maps: Tensor) -> tuple[Tensor, BPCAState]:
        """The scores of (N, C, H, W) maps, and the state that `BPCAUnpool2d` needs."""
        around = self._margins(maps)
        scores, padded = self(maps), pad_maps(maps, around)
        state = fit_state(padded, self.kernel_size, self.stride, self.components)
        return scores, state._replace(map_size=(maps.shape[2], maps.shape[3]), margins=around)

    def _margins(self, maps: Tensor) -> Margins:
        check_maps(maps, 1)
        return margins(maps.shape[2:], self.kernel_size, self.stride, self.padding, self.ceil_mode)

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


def bpca_pool(maps: Tensor, size: Size, stride: Size, components: int) -> Tensor:
    """What `BPCAPool2d` computes, for checked arguments."""
    if is_traced():
        return fit_and_project(PlainPasses(size, stride), maps, components)[0]
    if torch.is_inference_mode_enabled():
        return fit_and_project(choose_passes(size, stride, components, maps), maps, components)[0]
    return _Pool.apply(maps, size, stride, components)


def fit_and_project(passes: PlainPasses, maps: Tensor, components: int) -> tuple[Tensor, Basis]:
    """The scores, and the basis that gave them. Autograd can follow the plain passes."""
    basis = fit_basis(*passes.moments(maps), components)
    return passes.project(maps, basis.mean, basis.weights), basis


class _Pool(torch.autograd.Function):
    """Two passes each way, keeping nothing but the input and a few numbers an image."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, size: Size, stride: Size, components: int) -> Tensor:
        ctx.options = size, stride, components
        passes = choose_passes(size, stride, components, maps)
        scores, basis = fit_and_project(passes, maps, components)
        ctx.save_for_backward(maps, *basis)
        return scores

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        size, stride, components = ctx.options
        maps, *saved = ctx.saved_tensors
        if torch.is_grad_enabled():  # a second derivative must see the basis depend on the maps
            passes = PlainPasses(size, stride)
            basis = fit_basis(*passes.moments(maps), components)
        else:
            passes, basis = choose_passes(size, stride, components, maps, grad), Basis(*saved)
        count = grad.shape[1:].numel() // components
        total, to_weights = passes.correlate(maps, basis.mean, grad)
        weights = basis.weights
        mix = basis_backward(basis, to_weights) * (2 / count)
        offset = weights @ total / -count
        return passes.spread(maps, basis.mean, grad, weights, mix, offset), None, None, None
