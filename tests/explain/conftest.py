"""Models whose explanations can be worked out by hand."""

import warnings

import pytest
import torch
from torch import nn

from bpca.explain import RoughMapWarning
from bpca.models.inference import for_inference
from bpca.models.unet import UNet


class Formula(nn.Module):
    """A classifier whose first class has the probability `function(images)`. It counts passes,
    of which the first is the trial that every job begins with.
    """

    def __init__(self, function):
        super().__init__()
        self.function, self.batches = function, []

    def forward(self, images):
        self.batches.append(len(images))
        first = self.function(images)
        return torch.stack([first, 1 - first], dim=1)


@pytest.fixture(autouse=True)
def few_passes_are_meant():
    warnings.simplefilter("ignore", RoughMapWarning)


@pytest.fixture
def formula():
    return Formula


@pytest.fixture
def first():
    return torch.tensor([1.0, 0.0])


@pytest.fixture
def rand():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.rand(shape, generator=generator)


@pytest.fixture
def unet(untrained):
    return lambda pooling="bpca", width=4: for_inference(untrained(lambda: UNet(pooling, width)))
