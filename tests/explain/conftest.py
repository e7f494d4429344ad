"""Models whose explanations can be worked out by hand."""

import warnings

import pytest
import torch
from torch import nn

from bpca.checkpoints import Card, preprocessing, save_checkpoint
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
def untrained():
    """`untrained(build)`: a seeded network whose maps keep their size from layer to layer."""

    def make(build):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            model = build()
            for layer in model.modules():
                if isinstance(layer, nn.Conv2d):
                    nn.init.kaiming_normal_(layer.weight)
        return model.eval()

    return make


@pytest.fixture
def unet(untrained):
    return lambda pooling="bpca", width=4: for_inference(untrained(lambda: UNet(pooling, width)))


@pytest.fixture
def tiny(monkeypatch, tmp_path_factory, untrained):
    """The run `tiny`: a U-Net for 32 px that predicts its first class everywhere."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BPCA_HOME", str(home))
    card = Card("unet", "max", {"width": 2}, ["pet", "background", "[b]ghost"], preprocessing(32))
    weights = untrained(card.build).state_dict()
    weights["head.weight"] /= 20
    weights["head.bias"] = torch.tensor([2.0, 0.0, -20.0])
    save_checkpoint(home / "runs/tiny/model.safetensors", card, weights)
    return "tiny"
