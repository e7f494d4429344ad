"""The operators by name. A new operator is one file and one entry here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import nn

from bpca.errors import BpcaError
from bpca.pooling.blocks import positive_int
from bpca.pooling.blurpool import BlurPool2d
from bpca.pooling.bpca import BPCAPool2d
from bpca.pooling.builder import TRIAL_CHANNELS, Builder, seeded
from bpca.pooling.classic import AvgPool2d, MaxPool2d
from bpca.pooling.local import LocalBPCAPool2d
from bpca.pooling.lp import LpPool2d
from bpca.pooling.mixed import MixedPool2d
from bpca.pooling.padding import EdgePadded
from bpca.pooling.polyphase import polyphase
from bpca.pooling.published import PublishedBPCAPool2d
from bpca.pooling.sizes import Size, checked_padding, checked_window
from bpca.pooling.softpool import SoftPool2d
from bpca.pooling.standardised import StandardisedAvgPool2d, StandardisedMaxPool2d
from bpca.pooling.stochastic import StochasticPool2d
from bpca.pooling.strided import strided_conv
from bpca.pooling.subsample import SubsamplePool2d
from bpca.pooling.topk import AvgTopKPool2d


@dataclass(frozen=True)
class Pooling:
    """An operator as pages and commands know it."""

    label: str
    summary: str
    colour: str
    build: Callable[..., nn.Module]
    """Makes the layer from a kernel size and a stride. A `Builder` also takes the rest."""
    signed: bool = False
    """Whether the output is scores of either sign, rather than in the input's units."""

    @cached_property
    def learns(self) -> bool:
        """Whether the layer has weights, which mean little until it is trained."""
        return any(True for _ in self.create(channels=TRIAL_CHANNELS).parameters())

    @property
    def untrained_label(self) -> str:
        """The label of a layer fresh from `create_pool`."""
        return f"{self.label} (untrained)" if self.learns else self.label

    def create(
        self,
        kernel_size: Size = 2,
        stride: Size | None = None,
        padding: Size = 0,
        channels: int | None = None,
        *,
        seed: int = 0,
    ) -> nn.Module:
        """What `create_pool` gives for this operator."""
        size, stride = checked_window(kernel_size, stride)
        padding = checked_padding(padding, size)
        channels = None if channels is None else positive_int("channels", channels)
        with seeded(seed):
            if isinstance(self.build, Builder):
                return self.build(size, stride, padding, channels)
            layer = self.build(size, stride)
        return EdgePadded(layer, padding) if padding else layer


POOLINGS: dict[str, Pooling] = {
    "max": Pooling("Max", "Keeps the largest value of each window.", "#D55E00", Builder(MaxPool2d)),
    "avg": Pooling("Average", "Takes the mean of each window.", "#0077BB", AvgPool2d),
    "bpca": Pooling(
        "BPCA",
        "Scores each window on the principal axis of all the image's windows.",
        "#009E73",
        Builder(BPCAPool2d),
        signed=True,
    ),
    "bpca-published": Pooling(
        "BPCA (published)",
        "What the thesis's code computes: its rows run across channels, which it scrambles.",
        "#CC79A7",
        PublishedBPCAPool2d,
        signed=True,
    ),
    "bpca-local": Pooling(
        "BPCA (local)",
        "Fits one PCA in every window, so the weights lean towards its strongest position.",
        "#C98A00",
        LocalBPCAPool2d,
    ),
    "max-std": Pooling(
        "Standardised max",
        "Max pooling, then scaled to mean 0 and deviation 1: BPCA's standardising without its PCA.",
        "#B5543A",
        StandardisedMaxPool2d,
        signed=True,
    ),
    "avg-std": Pooling(
        "Standardised average",
        "The average, then scaled to mean 0 and deviation 1: BPCA's standardising without its PCA.",
        "#6A6FD6",
        StandardisedAvgPool2d,
        signed=True,
    ),
    "subsample": Pooling(
        "Subsampling", "Keeps the top-left value of each window.", "#848484", SubsamplePool2d
    ),
    "lp": Pooling(
        "Lp", "Takes the root of the mean square of each window (p = 2).", "#3A9FD8", LpPool2d
    ),
    "mixed": Pooling(
        "Mixed",
        "Blends the largest value and the mean, half and half until training moves the share.",
        "#9C6B4A",
        MixedPool2d,
    ),
    "avg-topk": Pooling(
        "Avg-TopK", "Takes the mean of the larger half of each window.", "#AA4499", AvgTopKPool2d
    ),
    "stochastic": Pooling(
        "Stochastic",
        "Draws a value by its size in training, and gives that draw's expectation afterwards.",
        "#CC3344",
        StochasticPool2d,
    ),
    "softpool": Pooling(
        "SoftPool", "Weights each value by the softmax of its window.", "#2F7F86", SoftPool2d
    ),
    "blurpool": Pooling(
        "BlurPool",
        "Blurs each window with its neighbours before subsampling, so fine patterns do not alias.",
        "#7482C2",
        BlurPool2d,
    ),
    "aps": Pooling(
        "Adaptive polyphase",
        "Subsamples on whichever grid holds the most energy, so the choice moves with the picture.",
        "#5E9A32",
        Builder(polyphase),
    ),
    "strided-conv": Pooling(
        "Strided convolution",
        "Learns a weight for each place in the window and each pair of channels.",
        "#A565E0",
        Builder(strided_conv),
        signed=True,
    ),
}


def find_pooling(name: str) -> Pooling:
    """The registry's entry. It never loads a file, so a name may come from anywhere."""
    if not isinstance(name, str) or name not in POOLINGS:
        raise BpcaError(
            f"There is no pooling named {name!r}. Choose from {', '.join(POOLINGS)}, "
            "or load your own with --pooling FILE.py:CLASS."
        )
    return POOLINGS[name]


def create_pool(
    name: str,
    kernel_size: Size = 2,
    stride: Size | None = None,
    padding: Size = 0,
    channels: int | None = None,
    *,
    seed: int = 0,
) -> nn.Module:
    """A new layer of a registered operator, whose output is sized as `nn.MaxPool2d` sizes it.

    A layer with weights for each channel needs `channels`. Weights are drawn from `seed`.
    """
    return find_pooling(name).create(kernel_size, stride, padding, channels, seed=seed)


def create_pools(name: str, widths: Sequence[int]) -> nn.ModuleList:
    """A new network's 2×2 layers, one for each number of channels.

    Their weights follow torch's generator but take nothing from it, so that with one seed the rest
    of the network starts the same under every operator.
    """
    draws = torch.Generator().set_state(torch.get_rng_state())
    seeds = torch.randint(2**31, (len(widths),), generator=draws, device="cpu").tolist()
    each = zip(widths, seeds, strict=True)
    return nn.ModuleList(create_pool(name, channels=width, seed=seed) for width, seed in each)
