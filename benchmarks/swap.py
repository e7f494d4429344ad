"""A pretrained network's top-1 accuracy with its max pooling swapped, and no retraining.

    python benchmarks/swap.py FOLDER [POOLING...] [--network resnet18] [--uncalibrated] [--no-refit]

FOLDER holds ImageNet photos whose names start with the class index, as in 001_goldfish.jpg.
Sixteen evenly spaced photos calibrate the layers, and the others are scored. The exit status is 1
if an operator with the default calibration keeps too little of max's accuracy.
"""

from collections import Counter
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import timm
import torch
import typer
from torch import Tensor, nn

from bpca.data.images import find_images, load_image, to_tensor
from bpca.devices import pick_device
from bpca.models import vgg
from bpca.pooling import swap_pooling

CALIBRATION, BATCH = 16, 8


class Network(StrEnum):
    vgg16 = "vgg16"
    resnet18 = "resnet18"


LEAST_SHARE = {Network.vgg16: {"bpca": 0.90, "bpca-local": 0.95}, Network.resnet18: {"bpca": 0.65}}


def halves(network: Network) -> tuple[nn.Module, nn.Module]:
    """The network before its first pooling, and from there on. Both take ImageNet's scaling."""
    if network == Network.resnet18:
        layers = list(timm.create_model("resnet18.a1_in1k", pretrained=True).eval().children())
        return nn.Sequential(*layers[:3]), nn.Sequential(*layers[3:])
    model = vgg.load_vgg16()
    first, *later = chain(*zip(model.blocks, model.pools, strict=True), [model.head])
    return first, nn.Sequential(*later)


@torch.inference_mode()
def count_right(
    network: Network,
    paths: list[Path],
    names: list[str],
    calibration: list[Path],
    refit: bool | None,
) -> Counter[str]:
    """How many photos each swap gets right. They share the part before the first pooling."""
    device = pick_device()
    first, later = (
        half.to(device).to(memory_format=torch.channels_last) for half in halves(network)
    )

    def maps_of(photos: list[Path]) -> Tensor:
        images = torch.stack([to_tensor(load_image(path), vgg.SIZE) for path in photos])
        return first(vgg.normalise(images.to(device)))

    networks: dict[str, nn.Module] = {"max": later}
    batch = maps_of(calibration) if calibration else None
    for name in names:
        networks[name] = swap_pooling(
            later, name, batch, kinds="max", refit=refit, share_weights=True
        )
    right: Counter[str] = Counter()
    for start in range(0, len(paths), BATCH):
        photos = paths[start : start + BATCH]
        labels = torch.tensor([int(path.name.partition("_")[0]) for path in photos])
        maps = maps_of(photos)
        for name, swapped in networks.items():
            right[name] += int((swapped(maps).argmax(1).cpu() == labels).sum())
    return right


def main(
    folder: Path,
    poolings: Annotated[list[str] | None, typer.Argument()] = None,
    network: Network = Network.vgg16,
    uncalibrated: bool = False,
    refit: bool | None = None,
) -> None:
    paths = find_images(folder)
    if len(paths) <= CALIBRATION:
        raise typer.BadParameter(f"{folder} must hold more than {CALIBRATION} photos.")
    set_aside = paths[:: len(paths) // CALIBRATION][:CALIBRATION]
    scored = [path for path in paths if path not in set_aside]
    names = poolings or ["avg", "bpca", "bpca-local", "bpca-published"]
    right = count_right(network, scored, names, [] if uncalibrated else set_aside, refit)
    missed = False
    for name, count in right.items():
        share = count / max(right["max"], 1)
        missed |= not uncalibrated and refit is None and share < LEAST_SHARE[network].get(name, 0)
        print(
            f"{name:<16}{count:>5}/{len(scored)}{count / len(scored):>8.1%}{share:>8.1%} of max's"
        )
    raise typer.Exit(int(missed))


if __name__ == "__main__":
    typer.run(main)
