"""Evolving a 2×2 pooling rule: four weights by position and four by rank.

The family holds max pooling, averaging and any fixed axis. A rule is judged by how well a linear
discriminant tells digits apart once they are pooled from 8×8 to 4×4.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from bpca.labs.evolution import search
from bpca.labs.evolution.dataset import SPLITS, digits, split_indices, streams
from bpca.progress import Report, silent

EVOLVED = "evolved"
POSITIONS = ("Top left", "Top right", "Bottom left", "Bottom right")
RANKS = ("Largest", "Second", "Third", "Smallest")
POPULATION, BUDGET = 20, 600

_SHRINK = 1e-4


@dataclass(frozen=True, eq=False)
class Rules:
    """Each split evolves a rule of its own, on its training digits."""

    genes: np.ndarray
    """(S, 8): weights for `POSITIONS`, then for `RANKS`."""
    accuracies: dict[str, np.ndarray]
    """On each split's test digits, by operator and for `EVOLVED`."""
    originals: np.ndarray
    pooled: dict[str, np.ndarray]
    """`originals` as each operator, and the first split's rule, pools them."""


def terms(images: np.ndarray) -> np.ndarray:
    """(8, N, H/2, W/2): what a rule's weights multiply."""
    cells = np.stack([images[:, down::2, across::2] for down in (0, 1) for across in (0, 1)])
    return np.concatenate([cells, np.sort(cells, axis=0)[::-1]])


def tidy(genes: np.ndarray) -> np.ndarray:
    """The same rule, in the one form that reads best.

    Weight moves freely between all four ranks and all four positions, and the classifier ignores
    scale and sign. So the ranks' median becomes 0, the sizes sum to 1, and the total is positive.
    """
    middle = np.median(genes[..., 4:], axis=-1, keepdims=True)
    genes = genes + middle * np.repeat([1, -1], 4)
    return genes / np.copysign(np.abs(genes).sum(-1), genes.sum(-1))[..., None]


def discriminate(fit: np.ndarray, classes: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """(P, 10, M) log-probabilities for (P, M, D) features, from a fit to (P, N, D) ones."""
    members = (classes == np.arange(10)[:, None]).astype(fit.dtype)
    means = members / members.sum(1, keepdims=True) @ fit
    within = fit - members.T @ means
    spread = within.mT @ within / len(classes)
    level = np.trace(spread, axis1=1, axis2=2)[:, None, None] / fit.shape[-1]
    shrunk = spread + (_SHRINK * level + 1e-12) * np.eye(fit.shape[-1], dtype=fit.dtype)
    axes = np.linalg.solve(shrunk, means.mT).mT
    return log_softmax(axes @ asked.mT - 0.5 * (axes * means).sum(-1, keepdims=True), axis=1)


def evolve_rule(images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Eight weights, from a random population. Fitness is the chance given to the right digit."""
    flat = terms(images).reshape(8, -1)

    def loss(genes: np.ndarray) -> np.ndarray:
        features = (genes[0] @ flat).reshape(genes.shape[1], len(images), -1)
        right = discriminate(features, classes, features)[:, classes, np.arange(len(classes))]
        return 1 - np.exp(right).mean(1)[None]

    population = 0.3 * rng.standard_normal((1, POPULATION, 8), np.float32)
    return tidy(search.last(search.genetic(loss, population, BUDGET, rng, 0.2))[0, 0])


def compare_rules(
    poolings: Sequence[str] = ("max", "avg", "bpca"),
    splits: int = SPLITS,
    seed: int = 0,
    report: Report = silent,
) -> Rules:
    """Evolved rules against the product's operators, on digits that neither has seen."""
    import torch  # Slow to import, and no other experiment needs it.

    from bpca.pooling import create_pool

    images, classes = digits()
    with torch.no_grad():
        maps = torch.tensor(images[:, None])
        layers = {name: create_pool(name, channels=1).to(maps.dtype).eval() for name in poolings}
        fixed = {name: layer(maps)[:, 0].numpy() for name, layer in layers.items()}
    every, genes = terms(images), []
    scores: dict[str, list[float]] = {name: [] for name in (*poolings, EVOLVED)}
    parts = split_indices(classes, splits, seed)
    for (train, test), rng in zip(parts, streams(seed, splits), strict=True):
        genes.append(evolve_rule(images[train], classes[train], rng))
        for name, pooled in (fixed | {EVOLVED: np.tensordot(genes[-1], every, 1)}).items():
            features = pooled.reshape(1, len(images), -1)
            answers = discriminate(features[:, train], classes[train], features[:, test])
            scores[name].append((answers[0].argmax(0) == classes[test]).mean())
        shown = fixed | {EVOLVED: np.tensordot(genes[0], every, 1)}
        accuracies = {name: np.array(values) for name, values in scores.items()}
        first = {name: pooled[:10].copy() for name, pooled in shown.items()}
        found = Rules(np.array(genes), accuracies, images[:10], first)
        report(len(genes) / splits, found if len(genes) % 4 == 1 else None)
    return found
