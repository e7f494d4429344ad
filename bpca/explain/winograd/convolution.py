"""One convolution, from tensors to the machine code and back."""

import ctypes
import hashlib
from collections.abc import Hashable
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from bpca.explain.winograd.algebra import POINTS, TILE, at_points
from bpca.explain.winograd.layout import AT_ONCE, CHANNELS, Call
from bpca.pooling.passes.threads import torch_parallel_for

_in_use: WeakValueDictionary[Hashable, Tensor] = WeakValueDictionary()


def pack(filters: Tensor) -> Tensor:
    """(O, I, 3, 3) filters as (O / 16, 36, I, 16), the order in which they are read.

    That takes four times the memory, so jobs that have the same filters share the result.
    """
    taps = filters.unflatten(0, (-1, CHANNELS)).permute(0, 3, 4, 2, 1).contiguous()
    key = taps.shape, hashlib.sha256(taps.numpy()).digest()
    if (packed := _in_use.get(key)) is None:
        values = at_points().to(taps) @ taps.view(len(taps), 9, -1)
        packed = _in_use[key] = values.unflatten(2, (-1, CHANNELS))
    return packed


def convolve(maps: Tensor, packed: Tensor, bias: Tensor | None = None) -> Tensor:
    """What `conv2d` gives with a padding of 1, for float32 (N, I, H, W) maps on the CPU."""
    from bpca.explain.winograd import kernel

    (count, inputs, height, width), outputs = maps.shape, len(packed) * CHANNELS
    down, across = -(-height // TILE), -(-width // TILE)
    tiles = count * down * across
    tiles_each = -(-tiles // torch.get_num_threads())
    parts = -(-tiles // tiles_each)
    point_stride = AT_ONCE * inputs + CHANNELS  # Without the gap, points would share cache sets.
    scratch = maps.new_empty(parts, POINTS * (point_stride + AT_ONCE * CHANNELS))
    result = maps.new_empty(0).resize_(
        (count, outputs, height, width), memory_format=torch.channels_last
    )
    pixels = maps.permute(0, 2, 3, 1).contiguous()
    bias = maps.new_zeros(outputs) if bias is None else bias.contiguous()
    arrays = pixels, packed, bias, result, maps.new_zeros(inputs), maps.new_empty(CHANNELS), scratch
    lengths = [scratch.shape[1], point_stride, inputs, outputs, height, width, down, across]
    call = Call._make([*(array.data_ptr() // 4 for array in arrays), *lengths, tiles, tiles_each])
    run = torch_parallel_for()
    assert run
    run(0, parts, 1, kernel.address(), (ctypes.c_int64 * len(call))(*call))
    return result
