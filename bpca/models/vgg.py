"""VGG-16 with ImageNet weights, cut into its five blocks."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from bpca import hub
from bpca.errors import BpcaError
from bpca.models.adapted import IMAGENET_MEAN, IMAGENET_STD
from bpca.models.stages import Stage, encode

NAME = "vgg16"
"""What `--checkpoint` and `bpca download` call the ImageNet classifier."""
SIZE = 224

BLOCKS = [(3, 64, 2), (64, 128, 2), (128, 256, 3), (256, 512, 3), (512, 512, 3)]
"""Each block's input channels, output channels and convolutions."""


def _block(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in [inputs] + [outputs] * (depth - 1):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def blocks() -> nn.ModuleList:
    """The five blocks of convolutions, untrained."""
    return nn.ModuleList(_block(*shape) for shape in BLOCKS)


def normalise(images: Tensor) -> Tensor:
    """(N, 3, H, W) pictures in [0, 1], on the scale that VGG-16 was trained with."""
    mean, std = (
        images.new_tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_STD)
    )
    return (images - mean) / std


class VGG16(nn.Module):
    """Max pooling throughout; `swap_pooling` puts another operator in."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = blocks()
        self.pools = nn.ModuleList(nn.MaxPool2d(2) for _ in BLOCKS)
        self.head = nn.Sequential(
            nn.AdaptiveAvgPool2d(7),
            nn.Flatten(),
            nn.Linear(512 * 7 * 7, 4096),
            nn.ReLU(inplace=True),
            nn.Linear(4096, 4096),
            nn.ReLU(inplace=True),
            nn.Linear(4096, 1000),
        )

    def stages(self, images: Tensor) -> list[Stage]:
        """The five blocks' maps for (N, 3, H, W) pictures in [0, 1]."""
        return encode(self.blocks, self.pools, normalise(images))

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) pictures in [0, 1] to (N, 1000) logits."""
        return self.head(self.stages(images)[-1].after)


def weights_path() -> Path | None:
    """The downloaded weights, if any. It never asks the network."""
    return hub.cached_weights(hub.VGG16)


def downloaded_weights() -> Path:
    """The downloaded weights, or an error that says how to get them."""
    path = weights_path()
    if path is None:
        raise BpcaError("VGG-16 is not downloaded yet: run `bpca download vgg16`.")
    return path


def load_vgg16() -> VGG16:
    """The pretrained network, in evaluation mode."""
    path = downloaded_weights()
    try:
        stored = load_file(path)
    except SafetensorError as error:
        raise BpcaError(f"{path} is damaged: delete it and run `bpca download vgg16`.") from error
    with torch.device("meta"):
        model = VGG16()
    convolutions = sorted({int(key.split(".")[1]) for key in stored if key.startswith("features")})
    layers = [f"features.{i}" for i in convolutions] + [
        "pre_logits.fc1",
        "pre_logits.fc2",
        "head.fc",
    ]
    theirs = [stored[f"{layer}.{part}"] for layer in layers for part in ("weight", "bias")]
    ours = model.state_dict().items()
    weights = {key: value.view(slot.shape) for (key, slot), value in zip(ours, theirs, strict=True)}
    model.load_state_dict(weights, assign=True)
    return model.eval()
