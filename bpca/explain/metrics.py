"""Fidelity: whether the pixels that a map calls important really move the score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.explain.inputs import as_tensor
from bpca.explain.masking import enlarge_cells
from bpca.explain.options import check_seed, resolve
from bpca.explain.run import check_limit
from bpca.explain.scorer import Scorer
from bpca.progress import Report, silent

DEFAULTS = {"steps": 10, "samples": 200, "grid": 9}

_DROPPED = 0.2  # MuFidelity's chance of blackening a cell.


@dataclass(frozen=True)
class Fidelity:
    """A map's three scores, and the curves behind the first two."""

    deletion: float
    """The mean score as the most important pixels go black. Lower is better."""
    insertion: float
    """The mean score as they come back, from black. Higher is better."""
    mufidelity: float
    """How well the map ranks random sets of cells by the drop they cause. Higher is better."""
    deletion_curve: tuple[float, ...]
    insertion_curve: tuple[float, ...]


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's ρ, or 0 if either side is constant."""
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])


def pixel_ranks(attribution: Tensor) -> Tensor:
    """Each pixel's place in falling order of attribution, from 0. Ties go in reading order."""
    order = attribution.flatten().argsort(descending=True, stable=True)
    return order.argsort().view(attribution.shape)


def most_important(ranks: Tensor, step: int, steps: int) -> Tensor:
    """The pixels that are deleted, or inserted, after `step` of `steps`."""
    return ranks < ranks.numel() * step // steps


def count_fidelity_passes(maps: int, steps: int, samples: int) -> int:
    return 2 + samples + 2 * (steps - 1) * maps


def fidelities(
    model: nn.Module,
    image: Tensor,
    target: Tensor,
    attributions: Sequence[Tensor],
    seed: int = 0,
    report: Report = silent,
    **options: int | None,
) -> list[Fidelity]:
    """Score several maps, which share MuFidelity's passes."""
    scorer = Scorer(model, image, [target])
    chosen = resolve(DEFAULTS, options, min(scorer.size))
    maps = [_checked(attribution, scorer.size) for attribution in attributions]
    total, done = count_fidelity_passes(len(maps), chosen.steps, chosen.samples), 0
    check_limit(total, scorer.model, scorer.image)

    def score(masks: Tensor) -> np.ndarray:
        nonlocal done
        scores = scorer.masked(masks)[:, 0].numpy()
        done += len(masks)
        report(done / total, text="scoring the maps")
        return scores

    black, whole = score(torch.arange(2).view(2, 1, 1).expand(2, *scorer.size))
    random, flat = np.random.default_rng(check_seed(seed)), torch.stack(maps).flatten(1)
    drops, claims = [], []
    for batch in torch.arange(chosen.samples).split(scorer.batch):
        cells = random.random((len(batch), chosen.grid, chosen.grid)) < _DROPPED
        dropped = enlarge_cells(torch.from_numpy(cells), scorer.size)
        drops.append(whole - score(1 - dropped))
        claims.append(flat @ dropped.flatten(1).double().T)

    results = []
    for attribution, claimed in zip(maps, torch.cat(claims, dim=1).numpy(), strict=True):
        ranks, falling, rising = pixel_ranks(attribution), [whole], [black]
        for batch in torch.arange(1, chosen.steps).split(scorer.batch):
            top = torch.stack([most_important(ranks, int(step), chosen.steps) for step in batch])
            falling.extend(score(~top))
            rising.extend(score(top))
        curves = np.array([[*falling, black], [*rising, whole]])
        deletion, insertion = (curves[:, 1:] + curves[:, :-1]).mean(1).tolist()
        correlation = rank_correlation(np.concatenate(drops), claimed)
        results.append(
            Fidelity(deletion / 2, insertion / 2, correlation, *map(tuple, curves.tolist()))
        )
    return results


def fidelity(
    model: nn.Module,
    image: Tensor,
    target: Tensor,
    attribution: Tensor,
    seed: int = 0,
    *,
    steps: int | None = None,
    samples: int | None = None,
    grid: int | None = None,
) -> Fidelity:
    """Deletion and Insertion in `steps` (10), and MuFidelity from `samples` (200) on a `grid` (9).

    `attribution` is (H, W); the other arguments are those of `attribute`.
    """
    maps = [attribution]
    return fidelities(model, image, target, maps, seed, steps=steps, samples=samples, grid=grid)[0]


def _checked(attribution: Tensor, size: tuple[int, int]) -> Tensor:
    values = as_tensor(attribution).cpu().double()
    if values.shape != size:
        raise BpcaError(f"The attribution must be {size}, like the image: not {(*values.shape,)}.")
    if not values.isfinite().all():
        raise BpcaError("The attribution holds NaN or infinity.")
    return values
