"""A bundled network's masks and explanations on a GPU, against the CPU's.

They are tried in true float32 within a tight limit, and as the product runs them, with TF32 and
bfloat16 where the GPU has those, within a wide one.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from bpca.analysis import networks
from bpca.analysis.networks import Network
from bpca.bench.agreement import Line, Speed, agreement, largest, overall, without_tf32
from bpca.bench.costs import Setting
from bpca.bench.measure import Work, median_seconds
from bpca.data.images import to_tensor
from bpca.data.samples import load_sample
from bpca.explain import METHODS, class_zone, stream

NETWORK = "unet-bpca"
PICTURES = ("kitten", "dog", "wool", "cat")
AS_USED = ("saliency", "occlusion")
"""A gradient and a difference of scores. Methods that divide by few samples magnify rounding."""
MASK_LIMIT, MASK_AS_USED_LIMIT = 1e-3, 5e-2
MAP_LIMIT, MAP_AS_USED_LIMIT = 2e-2, 2e-1


def _pair(device: torch.device) -> tuple[Network, Network]:
    entry = networks.find(NETWORK)
    return networks.load(entry, "cpu"), networks.load(entry, str(device))


@torch.inference_mode()
def _predict(network: Network, images: Tensor) -> list[Tensor]:
    return [network.predict(images.to(network.device)).cpu()]


def _speed(check: str, on_cpu: Work, on_gpu: Work, setting: Setting) -> Speed:
    seconds = median_seconds({"cpu": on_cpu, "gpu": on_gpu}, setting.repeats, setting.device)
    return Speed(check, seconds["gpu"] / seconds["cpu"], "the CPU")


def check_segmentation(setting: Setting, size: int) -> Iterator[Line]:
    """Each pixel's probabilities, on four photos."""
    images = torch.stack([to_tensor(load_sample(name), size) for name in PICTURES])
    on_cpu, on_gpu = (partial(_predict, network, images) for network in _pair(setting.device))
    expected = on_cpu()
    with without_tf32():
        exact = agreement("segmentation, float32", on_gpu, expected, largest, MASK_LIMIT)
    yield exact
    yield agreement("segmentation, as used", on_gpu, expected, largest, MASK_AS_USED_LIMIT)
    if exact.passed:
        yield _speed("segmentation", on_cpu, on_gpu, setting)


def check_explanations(setting: Setting, size: int) -> Iterator[Line]:
    """Every method's map of the largest class, from a few samples that both devices share."""
    cpu, gpu = _pair(setting.device)
    image = to_tensor(load_sample(PICTURES[0]), size)
    probabilities = _predict(cpu, image[None])[0][0]
    target = class_zone(probabilities, int(probabilities.argmax(0).flatten().mode().values))
    few = {"samples": size // 4, "steps": size // 16, "grid": 2}
    few |= dict.fromkeys(("patch", "stride"), size // 4)

    def explain(network: Network, method: str, as_used: bool = False) -> list[Tensor]:
        steps = stream(network.predict, image, [target], {method: few}, tested_in_bfloat16=as_used)
        return [deque(steps, maxlen=1)[0].results[method].maps]

    for name, method in METHODS.items():
        expected, work = explain(cpu, name), partial(explain, gpu, name)
        with without_tf32():
            exact = agreement(f"{method.label}, float32", work, expected, overall, MAP_LIMIT)
        yield exact
        if name not in AS_USED:
            continue
        work = partial(work, as_used=True)
        yield agreement(f"{method.label}, as used", work, expected, overall, MAP_AS_USED_LIMIT)
        if exact.passed:
            yield _speed(method.label, partial(explain, cpu, name, as_used=True), work, setting)
