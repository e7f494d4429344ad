"""A frozen, faster copy of a network, for prediction and explanation."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from bpca.devices import memory_format
from bpca.errors import BpcaError


class Probabilities(nn.Module):
    """Maps (N, 3, H, W) pictures to the softmax of `network`'s logits."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        logits = self.network(images.contiguous(memory_format=memory_format(images.device)))
        return logits.float().softmax(dim=1)


def finite(outputs: Tensor) -> Tensor:
    """A network's outputs, which must be numbers: NaN would pass for the first class."""
    if not outputs.isfinite().all():
        raise BpcaError(
            "The network gave NaN or infinity. Its weights are damaged, its training diverged, "
            "or its pooling layer fails on this input: `bpca check` tests a layer."
        )
    return outputs


def for_inference(model: nn.Module, device: torch.device | None = None) -> Probabilities:
    """A copy of `model` with batch norm folded in and no trainable weights, laid out for speed.

    Pretrained weights that stay out of the state dict are shared with `model`, not copied.
    """
    stored = model.state_dict()
    shared = {id(b): b.detach() for name, b in model.named_buffers() if name not in stored}
    network = copy.deepcopy(model, shared).eval().requires_grad_(False)
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (first, second) in enumerate(pairwise(list(layers))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                layers[index], layers[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()
    device = device or next(iter(stored.values()), torch.empty(0)).device
    network.to(device, memory_format=memory_format(device))  # type: ignore[call-overload]
    return Probabilities(network.requires_grad_(False)).eval()
