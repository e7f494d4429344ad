"""The check of Adebayo and others (2018): a map must change when the weights are made random."""

import torch
from torch import Tensor, nn

from bpca.copies import light_copy
from bpca.explain.metrics import rank_correlation
from bpca.explain.options import check_seed

_WEIGHTS = ("weight", "bias")  # Frozen layers may keep these as buffers.


def randomised(model: nn.Module, seed: int = 0) -> nn.Module:
    """A copy that has learnt nothing: He-normal filters and zero biases."""
    generator = torch.Generator().manual_seed(check_seed(seed))
    untrained = light_copy(model)
    for layer in untrained.modules():
        frozen = [pair for pair in layer.named_buffers(recurse=False) if pair[0] in _WEIGHTS]
        for name, old in [*layer.named_parameters(recurse=False), *frozen]:
            if old.ndim > 1:
                new = nn.init.kaiming_normal_(torch.empty(old.shape), generator=generator)
            elif name == "bias":
                new = torch.zeros(old.shape)
            else:
                continue
            setattr(layer, name, nn.Parameter(new.to(old), requires_grad=False))
    return untrained


def similarity(first: Tensor, second: Tensor) -> float:
    """The rank correlation of two maps: near 1 if they put the pixels in the same order."""
    return rank_correlation(first.flatten().numpy(), second.flatten().numpy())
