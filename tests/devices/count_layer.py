"""Prints, as JSON, what BPCA asks of the pretend GPU in one forward and backward pass."""

import json

import pretend_gpu
import torch
from torch.utils._pytree import tree_leaves

from bpca import BPCAPool2d

aten = torch.ops.aten
COPIES = {aten.clone, aten.copy_, aten._to_copy, aten.cat, aten.stack, aten.im2col, aten.col2im}
run = pretend_gpu._run


def counting(operation, args, kwargs):
    """Beside launches and waits: launches on more than small matrices, and copies of that size."""
    result, kind, counts = (
        run(operation, args, kwargs),
        operation.overloadpacket,
        pretend_gpu.counts,
    )
    if kind in (aten._unsafe_view, aten.new_empty):  # They only hand out memory.
        counts["launches"] -= 1
    elif not operation.is_view:
        tensors = [leaf for leaf in tree_leaves((args, result)) if torch.is_tensor(leaf)]
        counts["large"] += max(tensor.numel() for tensor in tensors) > maps.numel() // 6
        counts["copies"] += kind in COPIES and result.numel() > maps.numel() // 2
    return result


def both_ways(pool, maps):
    pooled = pool(maps.requires_grad_())
    return pooled, torch.autograd.grad(pooled, maps, pooled.detach().cos())[0]


pretend_gpu.install()
pretend_gpu._run = counting
found = []
for window in [(2, 2, 0), (3, 2, 0), (3, 2, 1)]:
    for layout in (torch.contiguous_format, torch.channels_last):
        maps = torch.rand(2, 16, 48, 56, generator=torch.Generator().manual_seed(0)).cumsum(-1)
        maps, pool = maps.contiguous(memory_format=layout), BPCAPool2d(*window)
        moved = maps.to(pretend_gpu.NAME)
        pretend_gpu.counts.clear()
        results = both_ways(pool, moved)
        counts = {
            name: pretend_gpu.counts[name] for name in ("launches", "large", "waits", "copies")
        }
        pairs = zip(results, both_ways(pool, maps), strict=True)
        error = max((ours.cpu() - exact).abs().max().item() for ours, exact in pairs)
        found.append({"window": window, "error": error, **counts})
print(json.dumps(found))
