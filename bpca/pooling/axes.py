"""Principal axes of small symmetric matrices, and their derivative.

`torch.linalg.eigh` flips signs at will, has no gradient where eigenvalues repeat and makes CUDA
wait for the host. An axis is therefore read from a very high power of the matrix, which is the
projector onto its leading eigenvectors, and has a derivative of its own.
"""

from typing import Any

import torch
from torch import Tensor

from bpca.pooling.tracing import is_in_memory

_POWER, _ROUNDS = 64, 4  # the matrix is raised to 64⁴, which parts eigenvalues down to _TIE
_TIE = 1e-6
_ZERO = 1e-4  # a sum or an entry of a unit vector below this counts as zero


def leading_axes(matrix: Tensor, count: int) -> Tensor:
    """The first `count` eigenvectors of (N, D, D) correlation matrices, as (N, D, count) columns.

    An axis sums to a positive number; if its sum is zero, its first non-zero entry is positive.
    Where eigenvalues tie, the axis nearest to the plain average comes first.
    """
    eye = torch.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
    rest = matrix + eye  # lifts zero eigenvalues above those of the axes already removed
    axes = [_leading_axis(rest)]
    free = eye
    for _ in range(1, count):
        free = free - axes[-1] * axes[-1].mT
        axes.append(_leading_axis(free @ rest @ free))
    return _side_by_side(axes)


def _leading_axis(matrix: Tensor) -> Tensor:
    projector = _high_power(matrix)
    # Project (1, …, 1), then each unit vector, and keep the first that survives.
    candidates = torch.cat([projector.sum(-1, keepdim=True), projector], -1)
    lengths = torch.linalg.vector_norm(candidates, dim=-2, keepdim=True)
    survives = lengths > _ZERO
    others = survives.cumsum(-1) * survives != 1
    return (candidates / lengths).masked_fill(others, 0).sum(-1, keepdim=True)


def _high_power(matrix: Tensor) -> Tensor:
    """The matrix to the power _POWER ** _ROUNDS, scaled so that its entries stay near one."""
    if is_in_memory(matrix):  # LAPACK takes a quarter of the time of 24 squarings
        values, vectors = torch.linalg.eigh(matrix.nan_to_num(0, 0, 0))
        shares = (values / values.amax(1, keepdim=True)).pow_(_POWER**_ROUNDS)
        return (vectors * shares.unsqueeze(1)).bmm(vectors.mT)
    for _ in range(_ROUNDS):
        matrix = torch.linalg.matrix_power(_unit_norm(matrix), _POWER)
    return _unit_norm(matrix)


def _unit_norm(matrix: Tensor) -> Tensor:
    return matrix / torch.linalg.vector_norm(matrix, dim=(1, 2), keepdim=True)


def orient(axes: Tensor) -> Tensor:
    """(N, D, m) unit axes found another way, with the signs that `leading_axes` would give."""
    signs = torch.cat([axes.sum(1, keepdim=True), axes], 1).detach()
    first = (signs.abs() > _ZERO).byte().argmax(1, keepdim=True)
    return axes * signs.gather(1, first).sign()


def axes_backward(matrix: Tensor, axes: Tensor, grad: Tensor) -> Tensor:
    """For the (N, D, m) gradient of axes V, the U for which the matrix's is (U Vᵀ + V Uᵀ) / 2.

    An axis v turns by (λI − R)⁺ dR v. Each 1/gap in that inverse is taken as gap / (gap² + tie²),
    which is the same for a real gap, and zero rather than infinite at a tie.
    """
    eye = torch.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
    turns = []
    for axis, to_axis in zip(_columns(axes), _columns(grad), strict=True):
        row = axis.mT
        gaps = row @ matrix @ axis * eye - matrix
        damped = (gaps @ gaps).addcmul(axis, row).add(eye, alpha=_TIE**2)
        turns.append(torch.linalg.solve_ex(damped, gaps @ to_axis)[0])
    return _side_by_side(turns)


def _columns(matrix: Tensor) -> list[Tensor]:
    count = matrix.shape[-1]
    return [matrix[:, :, i : i + 1] for i in range(count)] if count > 1 else [matrix]


def _side_by_side(columns: list[Tensor]) -> Tensor:
    return torch.cat(columns, -1) if len(columns) > 1 else columns[0]


class _PrincipalAxes(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(matrix: Tensor, count: int) -> Tensor:
        return leading_axes(matrix, count)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, int], output: Tensor) -> None:
        ctx.save_for_backward(inputs[0], output)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        matrix, axes = ctx.saved_tensors
        half = axes_backward(matrix, axes, grad) @ axes.mT
        return (half + half.mT) / 2, None


def principal_axes(matrix: Tensor, count: int) -> Tensor:
    """`leading_axes`, differentiable to any order."""
    if matrix.requires_grad:
        return _PrincipalAxes.apply(matrix, count)
    return leading_axes(matrix, count)
