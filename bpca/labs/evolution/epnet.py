"""A simplified EPNet (Yao and Liu 1997): weights and wiring evolve by mutation alone.

A link is a weight that is not zero. Each generation tries the mutations in EPNet's order, which
favours small networks: train further, delete a node, delete links, and only then grow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from bpca.labs.evolution import search
from bpca.labs.evolution.dataset import SPLITS, Dataset, Rows, split, streams
from bpca.labs.evolution.network import Network
from bpca.progress import Report, silent

GENERATIONS, MOST_NODES = 40, 8
CHANGES = ("trained", "deleted a node", "deleted links", "added links", "split a node")
BORN = "none"

_POPULATION, _STEPS, _RATE = 6, 15, 0.06
_LINK_COST, _REAL_GAIN = 1e-4, 0.05
_FULL_STEPS, _FULL_RATE = 600, 0.02

Mutation = Callable[[np.ndarray, np.random.Generator], None]
"""Changes the (nodes, inputs + 2) weights of `Network.units` in place."""


class NetworkScores(NamedTuple):
    """One network of each split."""

    accuracy: np.ndarray
    nodes: np.ndarray
    links: np.ndarray


class Generation(NamedTuple):
    """Each split's fittest network, and the first split's in full."""

    scores: NetworkScores
    units: np.ndarray
    change: str
    """What made that network from its parent."""


@dataclass(frozen=True, eq=False)
class Topologies:
    data: Dataset
    generations: list[Generation]
    full: NetworkScores
    """A fully connected network of `MOST_NODES` nodes, trained by backpropagation."""


def _nodes(units: np.ndarray) -> np.ndarray:
    return units[..., -1] != 0


def _links(units: np.ndarray) -> np.ndarray:
    return np.count_nonzero(units[..., :-2], axis=(-2, -1)) + _nodes(units).sum(-1)


def delete_node(units: np.ndarray, rng: np.random.Generator) -> None:
    if len(alive := np.flatnonzero(_nodes(units))) > 1:
        units[rng.choice(alive)] = 0


def delete_links(units: np.ndarray, rng: np.random.Generator) -> None:
    """Up to a fifth of the links in, the weak ones more likely. A node with none left goes too."""
    incoming = units[:, :-2]
    links = np.argwhere(incoming)
    strength = np.abs(incoming * units[:, -1:])[*links.T] * rng.exponential(size=len(links))
    count = min(rng.integers(1, len(links) // 5 + 2), len(links) - 1)
    incoming[*links[strength.argsort()[:count]].T] = 0
    units[~incoming.any(1)] = 0


def add_links(units: np.ndarray, rng: np.random.Generator) -> None:
    absent = np.argwhere((units[:, :-2] == 0) & _nodes(units)[:, None])
    chosen = rng.permutation(absent)[: rng.integers(1, 4)]
    units[*chosen.T] = rng.choice([-0.01, 0.01], len(chosen))


def split_node(units: np.ndarray, rng: np.random.Generator) -> None:
    """Two nodes in place of one, which together compute what it did."""
    if not (alive := _nodes(units)).all():
        old, new, skew = rng.choice(np.flatnonzero(alive)), alive.argmin(), rng.uniform(0.1, 0.5)
        units[new] = units[old]
        units[[old, new], -1] *= np.array([1 + skew, -skew])


_MUTATIONS: tuple[Mutation, ...] = (delete_node, delete_links, add_links, split_node)


def choose(errors: np.ndarray, changed: np.ndarray, parent: float, worst: float) -> int | None:
    """Which of the children, in the order of `CHANGES`, joins the population."""
    if errors[0] < (1 - _REAL_GAIN) * parent:
        return 0
    errors = np.where(changed, errors, np.inf)
    in_order = (1, 2, 3 + int(errors[3:].argmin()))
    return next((index for index in in_order if errors[index] < worst), None)


def _train(network: Network, weights: np.ndarray, rows: Rows) -> np.ndarray:
    linked = weights != 0
    steps = search.adam(lambda now: network.gradient(now, rows) * linked, weights, _STEPS, _RATE)
    trained = search.last(steps)
    return np.where(linked & (trained == 0), weights, trained)


def _first_population(network: Network, splits: int, rng: np.random.Generator) -> np.ndarray:
    population = network.random(rng, splits, _POPULATION)
    units = network.units(population)
    draws = rng.random(units[..., :-2].shape)
    units[..., :-2] *= draws <= np.maximum(0.5, draws.min(-1, keepdims=True))
    units *= np.arange(MOST_NODES)[:, None] < rng.integers(4, 8, (splits, _POPULATION, 1, 1))
    return population


def _scores(network: Network, weights: np.ndarray, test: Rows) -> NetworkScores:
    units, accuracy = network.units(weights)[:, 0], test.accuracy(network.outputs(weights, test))
    return NetworkScores(accuracy[:, 0], _nodes(units).sum(-1), _links(units))


def _fully_connected(
    network: Network, train: Rows, rng: np.random.Generator, report: Report
) -> np.ndarray:
    start = network.random(rng, len(train.inputs), 1)
    steps = search.adam(partial(network.gradient, rows=train), start, _FULL_STEPS, _FULL_RATE)
    for _ in islice(steps, 0, _FULL_STEPS - 1, 50):
        report(0, text="the fully connected network")
    return search.last(steps)


def _offspring(
    network: Network, parents: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A child of each parent for each of `CHANGES`, and whether its wiring did change."""
    children = parents.repeat(len(CHANGES), axis=1)
    for family in network.units(children):
        for units, mutate in zip(family[1:], _MUTATIONS, strict=True):
            mutate(units, rng)
    return children, (children != parents).any(-1)


def evolve_topologies(
    data: Dataset, splits: int = SPLITS, seed: int = 0, report: Report = silent
) -> Topologies:
    """Fitness is the error on a quarter of the training rows, plus a small cost for each link."""
    (train, test), (rng,) = split(data, splits, seed), streams(seed, 1)
    (fit, validation), network = train.hold_out(), Network(len(data.columns), MOST_NODES)

    def error(weights: np.ndarray) -> np.ndarray:
        cost = _LINK_COST * _links(network.units(weights))
        return validation.squared_error(network.outputs(weights, validation)) + cost

    def leaders() -> Generation:
        best, change = search.fittest(population, errors), search.fittest(changes, errors)[0, 0]
        return Generation(_scores(network, best, test), network.units(best)[0, 0], change)

    full = _scores(network, _fully_connected(network, train, rng, report), test)
    population = _train(network, _first_population(network, splits, rng), fit)
    errors, changes = error(population), np.full((splits, _POPULATION), BORN, object)
    history = [leaders()]
    for number in range(GENERATIONS):
        so_far = Topologies(data, list(history), full) if number % 8 == 0 else None
        report(number / GENERATIONS, so_far)
        ranks = rng.integers(_POPULATION, size=(2, splits, 1)).min(0)
        parents = search.pick(errors.argsort(1), ranks)
        children, changed = _offspring(network, search.pick(population, parents), rng)
        children = _train(network, children, fit)
        for run, new in enumerate(error(children)):
            own, parent = errors[run], parents[run, 0]
            if (child := choose(new, changed[run], own[parent], own.max())) is not None:
                place = run, own.argmax() if child else parent
                population[place], errors[place] = children[run, child], new[child]
                changes[place] = CHANGES[child]
        history.append(leaders())
    return Topologies(data, history, full)
