"""scikit-learn's default logistic regression, fitted to many forests at once by Newton's method."""

import numpy as np

from bpca.labs.few_labels.forest import SPECIES

UNLABELLED = -1

_K = len(SPECIES)
_STEPS, _TOLERANCE = 60, 3e-3
_PENALISED = np.array([1, 1, 0], np.float32)  # Two slopes, and a free intercept.
_INTERCEPTS = np.tile(1 - _PENALISED, _K)
# Adding one number to every intercept changes nothing; the outer product rules that step out.
_CURVATURE = np.diag(1.001 - _INTERCEPTS) + np.outer(_INTERCEPTS, _INTERCEPTS)
_SAME = np.eye(_K, dtype=np.float32)[..., None]


def probabilities(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(F, 4, N), from (F, 4, 3) weights and (F, 2, N) features."""
    logits = weights[..., :2] @ features + weights[..., 2:]
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def fit(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(F, 4, 3) weights from (F, N) labels, which must name every species at least once."""
    centre = features.mean(2, keepdims=True)
    inputs = np.concatenate([features - centre, np.ones_like(features[:, :1])], axis=1)
    used = inputs * (labels != UNLABELLED)[:, None]
    products = (used[:, :, None] * inputs[:, None]).reshape(len(inputs), 9, -1)
    members = (labels[:, None] == np.arange(_K)[:, None]).astype(np.float32)
    wanted = members @ inputs.mT
    weights, steps = np.zeros_like(wanted), np.zeros_like(wanted)
    busy, lowest = np.arange(len(inputs)), np.full(len(inputs), np.inf)
    for _ in range(_STEPS):
        chances, slopes = probabilities(weights[busy], inputs[busy, :2]), weights[busy] * _PENALISED
        surprise = -np.log((chances * members[busy]).sum(1) + 1e-30) * used[busy, 2]
        loss = surprise.sum(1) + 0.5 * (slopes**2).sum((1, 2))
        step = _newton(chances, products[busy], chances @ used[busy].mT - wanted[busy] + slopes)
        # Newton's step can overshoot and diverge: where the loss rose, go half of the way back.
        rose = (loss > lowest[busy] + _TOLERANCE)[:, None, None]
        steps[busy] = np.where(rose, steps[busy] / 2, step)
        weights[busy] += np.where(rose, steps[busy], -step)
        lowest[busy] = np.minimum(loss, lowest[busy])
        busy = busy[np.abs(steps[busy]).max((1, 2)) > _TOLERANCE]
        if not len(busy):
            break
    weights[..., 2:] -= weights[..., :2] @ centre
    return weights


def _newton(chances: np.ndarray, products: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    spread = (chances[:, :, None] * (_SAME - chances[:, None])).reshape(len(chances), _K**2, -1)
    blocks = (spread @ products.mT).reshape(-1, _K, _K, 3, 3)
    hessian = blocks.swapaxes(2, 3).reshape(-1, 3 * _K, 3 * _K) + _CURVATURE
    return np.linalg.solve(hessian, gradient.reshape(-1, 3 * _K, 1)).reshape(gradient.shape)
