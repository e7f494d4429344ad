"""A genetic algorithm, annealing and backpropagation train one network on equal budgets."""

import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bpca.errors import BpcaError
from bpca.labs.evolution import search
from bpca.labs.evolution.dataset import SPLITS, Dataset, Rows, split, streams
from bpca.labs.evolution.network import Network
from bpca.progress import Report, silent

TRAINERS = {"ga": "GA", "annealing": "Annealing", "backprop": "Backprop"}
POPULATION, HIDDEN, BUDGET = 50, 6, 5000
LEAST_BUDGET, MOST_BUDGET, MOST_HIDDEN = 100, 100_000, 32

_RATE, _MARKS, _PARTIAL_EVERY = 0.02, 40, 0.6


class Quoted(NamedTuple):
    accuracy: float
    type_i: float
    type_ii: float
    evaluations: int
    seconds: int


PUBLISHED = {
    "ga": Quoted(0.985, 0.015, 0.014, 100_000, 618),
    "annealing": Quoted(0.972, 0.031, 0.016, 493_535, 4812),
    "backprop": Quoted(0.972, 0.023, 0.041, 1_174_000, 497),
}
"""Sexton, Dorsey and Johnson's breast cancer figures, from the BIA-NN-Optimization survey."""


class Mark(NamedTuple):
    """A trainer at one point of its budget. Each array has a value for each split."""

    evaluations: int
    seconds: float
    """For all splits together."""
    loss: np.ndarray
    accuracy: np.ndarray
    type_i: np.ndarray
    type_ii: np.ndarray


@dataclass(frozen=True, eq=False)
class Race:
    """Each trainer's marks so far. The loss is on training rows, and all else on test rows."""

    data: Dataset
    network: Network
    budget: int
    marks: dict[str, list[Mark]]


def start(name: str, network: Network, rows: Rows, budget: int, seed: int) -> search.Search:
    """One of `TRAINERS`. The other two begin at the first member of the GA's population."""
    first, rng = streams(seed, 2)
    population = network.random(first, len(rows.inputs), POPULATION)
    loss = partial(network.loss, rows=rows)
    if name == "ga":
        return search.genetic(loss, population, budget, rng)
    if name == "annealing":
        return search.annealing(loss, population[:, :1], budget, rng)
    return search.adam(partial(network.gradient, rows=rows), population[:, :1], budget, _RATE)


def race(
    data: Dataset,
    budget: int = BUDGET,
    hidden: int = HIDDEN,
    splits: int = SPLITS,
    seed: int = 0,
    report: Report = silent,
) -> Race:
    """Train on every split. An evaluation is one network's pass over the training rows."""
    if not LEAST_BUDGET <= budget <= MOST_BUDGET or budget % POPULATION:
        raise BpcaError(
            f"The budget must be a multiple of {POPULATION}, the GA's population, "
            f"from {LEAST_BUDGET} to {MOST_BUDGET:,}, not {budget:,}."
        )
    if not 1 <= hidden <= MOST_HIDDEN:
        raise BpcaError(f"The network takes from 1 to {MOST_HIDDEN} hidden units, not {hidden}.")
    (train, test), network = split(data, splits, seed), Network(len(data.columns), hidden)
    searches = {name: start(name, network, train, budget, seed) for name in TRAINERS}
    marks: dict[str, list[Mark]] = {name: [] for name in TRAINERS}
    seconds, sent = dict.fromkeys(TRAINERS, 0.0), 0.0
    stops = np.geomspace(1, budget // POPULATION, _MARKS).round() * POPULATION
    for goal in range(POPULATION, budget + 1, POPULATION):
        for name, steps in searches.items():
            began = time.perf_counter()
            weights = next(answer for spent, answer in steps if spent == goal)
            seconds[name] += time.perf_counter() - began
            if goal in stops:
                outputs = network.outputs(weights, test)
                scores = network.loss(weights, train), test.accuracy(outputs), *test.errors(outputs)
                marks[name].append(Mark(goal, seconds[name], *(score[:, 0] for score in scores)))
        so_far = Race(data, network, budget, {name: list(own) for name, own in marks.items()})
        is_due = goal in stops and time.monotonic() > sent + _PARTIAL_EVERY
        sent = time.monotonic() if is_due else sent
        report(goal / budget, so_far if is_due else None)
    return so_far
