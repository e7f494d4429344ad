"""Score operators on a folder of pictures, with no network and no training."""

import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bpca.analysis.comparison import PoolingComparison, Run, total_scores
from bpca.analysis.paired import differences
from bpca.analysis.shift import consistency, shifted
from bpca.analysis.structure import retention
from bpca.data.images import find_images, load_image, to_tensor
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.pooling import create_pool
from bpca.pooling.builder import count_parameters
from bpca.progress import Report, silent, tracked

MEASURES = ("shift consistency", "structure kept", "edges kept", "milliseconds")
SIZE = 256
_PLANES = 4


@torch.inference_mode()
def _score(name: str, pool: nn.Module, maps: Tensor) -> list[float] | None:
    """The measures on (1, C, S, S) maps. A flat picture has none."""
    views = [maps.clone(), torch.from_numpy(shifted(maps.numpy(), 1))]
    pooled, seconds = [], []
    for view in views:
        start = time.perf_counter()
        try:
            pooled.append(pool(view)[0])
        except Exception as error:  # a user's layer may raise anything
            raise BpcaError(
                f"{name} fails on {tuple(view.shape)} maps: try `bpca check` on it. "
                f"{type(error).__name__}: {error}"
            ) from error
        seconds.append(time.perf_counter() - start)
    survives = retention(maps[0], pooled[0])
    if survives.structure is None or survives.edges is None:
        return None
    steadiness = consistency(pooled[0].double().numpy(), pooled[1].double().numpy())
    return [steadiness, survives.structure, survives.edges, 1000 * min(seconds)]


def _means(sums: np.ndarray) -> dict[str, float]:
    return dict(zip(MEASURES, (sums[1:] / sums[0]).tolist(), strict=True))


def score_folder(
    folder: Path,
    poolings: list[str],
    size: int = SIZE,
    *,
    command: str = "",
    report: Report = silent,
) -> PoolingComparison:
    """Pool each picture's red, green, blue and grey planes, and again one pixel to the right.

    Files that cannot be scored are named in the result's `data["left_out"]`.
    """
    if not 16 <= size <= 2048:
        raise BpcaError(f"The size must be from 16 to 2048, not {size}.")
    pools = {name: create_pool(name, channels=_PLANES).eval() for name in poolings}
    rows, left_out = [], []
    for path in tracked(find_images(folder), report):
        name = readable(path.relative_to(folder).as_posix())
        try:
            colours = to_tensor(load_image(path, max_side=4 * size, name=name), size)
        except BpcaError as error:
            left_out.append(str(error))
            continue
        planes = torch.cat([colours, colours.mean(dim=0, keepdim=True)])[None]
        scores = [row for each in pools.items() if (row := _score(*each, planes))]
        if not scores:
            left_out.append(f"{name} is one flat colour.")
        elif not np.isfinite(scores).all():
            raise BpcaError(f"A layer's output is not finite on {name}: run `bpca check` on it.")
        else:
            rows.append([[1, *row] for row in scores])
    if not rows:
        raise BpcaError(" ".join([f"{folder} holds no picture to score.", *left_out[:3]]))
    counts = dict(zip(pools, np.array(rows).transpose(1, 0, 2)[:, None], strict=True))
    sizes = {name: count_parameters(pool) for name, pool in pools.items()}
    runs = [
        Run(name, 0, total_scores(each[0], _means), parameters=sizes[name], untrained=sizes[name])
        for name, each in counts.items()
    ]
    data = {"name": readable(folder.resolve().name), "size": size, "left_out": left_out}
    return PoolingComparison(command, "CPU", data, {}, len(rows), runs, differences(counts, _means))
