"""Small two-class tasks, each designed so that one operator keeps what the others lose."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from bpca.errors import BpcaError

SIDE, TRAINING, TEST = 16, 1024, 400

_ROWS, _COLUMNS = np.indices((SIDE, SIDE))


@dataclass(frozen=True)
class Task:
    """`paint` turns N labels, shaped (N, 1, 1), into (N, SIDE, SIDE) pictures."""

    label: str
    question: str
    classes: tuple[str, str]
    winner: str
    """The operator that the task was designed for."""
    reason: str
    paint: Callable[[np.ndarray, Generator], np.ndarray]
    weather: Callable[[np.ndarray], np.ndarray] | None = None
    """What happens to the test pictures alone."""


class Examples(NamedTuple):
    """(N, 1, SIDE, SIDE) pictures from 0 to 1, and their labels, which go 0, 1, 0, 1, …"""

    pictures: Tensor
    labels: Tensor


def _stars(starry: np.ndarray, rng: Generator) -> np.ndarray:
    clouds = rng.uniform(0, 0.4, (len(starry), SIDE // 2, SIDE // 2)).repeat(2, 1).repeat(2, 2)
    places = rng.permuted(np.broadcast_to(np.arange(SIDE**2), (len(starry), SIDE**2)), axis=1)
    sky = clouds + 0.5 * starry * (places.reshape(clouds.shape) < 16)
    return sky - sky.mean((1, 2), keepdims=True) + rng.uniform(0.23, 0.27, starry.shape)


def _static(light: np.ndarray, rng: Generator) -> np.ndarray:
    strength = rng.uniform(0.05, 0.42, light.shape)
    return 0.45 + 0.1 * light + strength * rng.choice([-1, 1], (len(light), SIDE, SIDE))


def _stripes(low: np.ndarray, rng: Generator) -> np.ndarray:
    top = 8 * low + rng.integers(1, 4, low.shape)
    band = (top <= _ROWS) & (top + 4 > _ROWS)
    return 0.25 + 0.5 * ((_COLUMNS + band + rng.integers(0, 2, low.shape)) % 2)


def _discs(large: np.ndarray, rng: Generator) -> np.ndarray:
    row, column = rng.uniform(6.5, 8.5, (2, *large.shape))
    radius = 2.5 + 2 * large + rng.uniform(0, 1, large.shape)
    return 0.1 + 0.7 * (radius - np.hypot(_ROWS - row, _COLUMNS - column) + 0.5).clip(0, 1)


def _fog(pictures: np.ndarray) -> np.ndarray:
    return 0.3 * pictures + 0.65


TASKS = {
    "stars": Task(
        "Stars",
        "Are there stars among the clouds?",
        ("No stars", "Stars"),
        "max",
        "Max keeps a star at full brightness, while the average and BPCA blend it with its "
        "neighbours until it looks like cloud.",
        _stars,
    ),
    "static": Task(
        "Static",
        "Is the screen behind the static dark or light?",
        ("Dark", "Light"),
        "avg",
        "The average cancels the static and keeps the brightness, while max takes strong static "
        "for light and BPCA gives every picture the same brightness.",
        _static,
    ),
    "stripes": Task(
        "Stripes",
        "A band of the stripes is out of step. Is it high or low?",
        ("High", "Low"),
        "bpca",
        "Every window has the same largest value and the same mean, but BPCA fits its weights to "
        "the stripes, and so tells dark-then-light from light-then-dark.",
        _stripes,
    ),
    "fog": Task(
        "Fog",
        "Is the disc small or large? The networks learn in clear air, and are tested in fog.",
        ("Small", "Large"),
        "bpca",
        "BPCA gives every picture the same brightness and contrast, which undoes the fog, while "
        "max and the average take a pale picture for a large disc.",
        _discs,
        _fog,
    ),
}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise BpcaError(f"There is no task named {name!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[name]


def examples(task: Task, seed: int, noise: float, shift: int) -> tuple[Examples, Examples]:
    """Training and test pictures, from separate streams of random numbers.

    `noise` is a standard deviation. Each test picture moves by up to `shift` pixels down or up and
    left or right, wrapping round.
    """

    def paint(count: int, rng: Generator) -> np.ndarray:
        clean = task.paint(np.arange(count).reshape(-1, 1, 1) % 2, rng)
        return (clean + noise * rng.standard_normal(clean.shape)).clip(0, 1)

    def labelled(pictures: np.ndarray) -> Examples:
        return Examples(
            torch.from_numpy(pictures).float()[:, None], torch.arange(len(pictures)) % 2
        )

    for_training, for_test = np.random.default_rng(seed).spawn(2)
    training, test = paint(TRAINING, for_training), paint(TEST, for_test)
    moves = for_test.integers(-shift, shift + 1, (TEST, 2))
    test = np.stack([np.roll(one, move, (0, 1)) for one, move in zip(test, moves, strict=True)])
    return labelled(training), labelled(task.weather(test) if task.weather else test)
