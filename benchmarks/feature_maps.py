"""ResNet-18's maps for three operators, against three plain forward passes, by CPU time.

    python -m benchmarks.feature_maps

It needs `bpca download resnet18`. Loading, calibrating and drawing are not counted.
The exit status is 1 if the maps take more than twice as long.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import timm
import torch

from bpca import hub
from bpca.analysis import maps, networks
from bpca.analysis.picture import Picture
from bpca.data.samples import load_sample

OPERATORS = ("max", "avg", "bpca")
ROUNDS, LIMIT = 15, 2


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@torch.inference_mode()
def three_passes(model: torch.nn.Module, picture: Picture) -> None:
    images = picture.tensor(224)[None]
    for _ in OPERATORS:
        model(images)


def main() -> None:
    torch.set_num_threads(1)  # Threads that wait for each other count as CPU time.
    entry, photo = networks.find("resnet18"), load_sample("dog")
    networks.load(entry, "cpu")
    plain = timm.create_model(hub.RESNET18.removeprefix("timm/"), pretrained=True).eval()
    ratios = []
    for mode in ("same", "swap"):
        choices, laps = maps.choices(mode, entry, OPERATORS), []
        for number in range(ROUNDS + 1):
            picture = Picture.of(photo, f"{mode} {number}")  # A new name: nothing is cached.
            ours = seconds(partial(maps.compare, picture, choices, device="cpu"))
            laps.append((ours, seconds(partial(three_passes, plain, picture))))
        ours, passes = (1000 * median(each) for each in zip(*laps[1:], strict=True))
        ratios.append(ours / passes)
        print(
            f"{maps.MODES[mode]}: {ours:.0f} ms; three passes: {passes:.0f} ms; "
            f"ratio {ratios[-1]:.2f}"
        )
    raise SystemExit(max(ratios) > LIMIT)


if __name__ == "__main__":
    main()
