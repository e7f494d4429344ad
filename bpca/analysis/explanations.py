"""Explaining one picture with several networks, whose maps sharpen together."""

import time
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any
from uuid import uuid4

import numpy as np
from torch import Tensor

from bpca.analysis.picture import Picture
from bpca.analysis.zones import Subject, Zone
from bpca.cache import recall, remember
from bpca.display import Displayed
from bpca.explain import METHODS, Attribution, Progress, preset, stream
from bpca.explain.methods import find_method
from bpca.explain.run import Request, check_limit, count_passes, plan
from bpca.progress import Report, silent


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayed):
    """One network's maps for one zone. An empty zone has none."""

    pooling: str
    origin: str
    zone: str
    """The zone, in words."""
    target: Tensor
    score: float | None
    """s(x) on the whole picture; None if the zone is empty."""
    results: dict[str, Attribution] = field(default_factory=dict)
    """By method, each with this zone's map alone."""
    finished: frozenset[str] = frozenset()
    agreement: dict[str, tuple[float, int]] = field(default_factory=dict)
    """For a repeated method: the mean correlation between its maps, and over how many seeds."""
    picture: Picture | None = None
    warning: str = ""
    """Says so if the network, or a layer that was swapped in, is untrained."""
    key: str = field(default_factory=lambda: uuid4().hex, init=False)

    def __repr__(self) -> str:
        return f"<Explanation of {self.zone}: {', '.join(self.results) or 'no maps'}>"

    @property
    def is_swapped(self) -> bool:
        """Whether the pooling was put in after training."""
        return not self.origin.startswith("trained")

    def map(self, method: str) -> np.ndarray:
        return self.results[method].maps[0].numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        """The target, each method's map, and LIME's superpixels."""
        arrays = {"target": self.target.numpy()} | {name: self.map(name) for name in self.results}
        for result in self.results.values():
            if result.superpixels is not None:
                arrays["superpixels"] = result.superpixels.numpy()
        return arrays


def arrays(named: Mapping[str, Explanation]) -> dict[str, np.ndarray]:
    """Several explanations' arrays, each after its name."""
    return {
        f"{name}_{part}": values
        for name, found in named.items()
        for part, values in found.arrays().items()
    }


def request(methods: Iterable[str], budget: str, side: int, **changes: Any) -> Request:
    """Each method's options in a preset, with any changes that are not None."""
    changes = {name: value for name, value in changes.items() if value is not None}
    return {name: preset(budget, name, side) | changes for name in methods}


def _scaled(methods: Request, first: Subject, subject: Subject) -> Request:
    """Options for `first`, with patches that cover as much of `subject`'s picture."""
    if (scale := subject.side / first.side) == 1:
        return methods
    return {name: find_method(name).scaled(options, scale) for name, options in methods.items()}


def passes(subjects: Sequence[Subject], methods: Request, zones: int = 1) -> int:
    plans = (plan(_scaled(methods, subjects[0], each), (each.side,) * 2) for each in subjects)
    return sum(count_passes(tasks, zones) for tasks in plans)


def check_passes(count: int, subject: Subject) -> None:
    """Refuse a request that is past the limit, with its time on this subject's network."""
    check_limit(count, subject.network.predict, subject.image.to(subject.network.device))


def _remembered(
    subject: Subject, zones: Sequence[Zone], methods: Request, seed: int
) -> Iterator[Progress]:
    """`stream`, but for the maps that were finished before."""

    def key(name: str) -> Hashable:
        return subject.key, tuple(zones), name, tuple(sorted(methods[name].items())), seed

    known = {name: result for name in methods if (result := recall(key(name)))}
    rest = {name: options for name, options in methods.items() if name not in known}
    if not rest:
        yield Progress(1, next(iter(known)), known, True, frozenset(known))
        return
    targets, stored = [subject.target(zone) for zone in zones], set(known)
    model, tested = subject.network.predict, subject.network.tested_in_bfloat16
    for step in stream(model, subject.image, targets, rest, seed, tested_in_bfloat16=tested):
        for name in step.finished - stored:
            remember(key(name), step.results[name])
        stored |= step.finished
        yield replace(step, results={**known, **step.results}, finished=frozenset(stored))


def blank(subject: Subject, zone: Zone) -> Explanation:
    """An explanation with no maps yet."""
    network, target = subject.network, subject.target(zone)
    count = int(target.count_nonzero())
    score = float((subject.probabilities * target).sum()) / count if count else None
    found = Explanation(
        network.pooling, network.origin, zone.describe(network.classes), target, score
    )
    return replace(found, picture=subject.picture, warning=network.warning)


def explain(
    subjects: Sequence[Subject],
    zones: Sequence[Zone],
    methods: Request,
    seed: int = 0,
    report: Report = silent,
) -> list[Explanation]:
    """An explanation for each subject and, within it, each zone. The zones share their passes."""
    check_passes(passes(subjects, methods, len(zones)), subjects[0])
    found = [blank(subject, zone) for subject in subjects for zone in zones]
    jobs: dict[tuple[int, ...], Iterator[Progress]] = {}
    for number, subject in enumerate(subjects):
        own = range(number * len(zones), (number + 1) * len(zones))
        if places := tuple(place for place in own if found[place].score is not None):
            present = [zones[place % len(zones)] for place in places]
            jobs[places] = _remembered(
                subject, present, _scaled(methods, subjects[0], subject), seed
            )
    fractions = dict.fromkeys(jobs, 0.0)
    started = due = time.monotonic()
    unseen, sent = False, 0
    while jobs:
        places = min(jobs, key=fractions.__getitem__)
        if (step := next(jobs[places], None)) is None:
            del jobs[places]
            continue
        fractions[places] = step.fraction
        for index, place in enumerate(places if step.changed else ()):
            results = {name: result.zone(index) for name, result in step.results.items()}
            found[place] = replace(found[place], results=results, finished=step.finished)
        unseen |= step.changed
        partial, now, count = None, time.monotonic(), sum(len(each.results) for each in found)
        # Drawing slows the work, so after a map's first version, they go out ever less often.
        if unseen and (now >= due or count > sent):
            partial, unseen, sent = list(found), False, count
            due = now + min(0.7 + now - started, 3)
        report(sum(fractions.values()) / len(fractions), partial, METHODS[step.method].label)
    return found


def with_agreement(
    subjects: Sequence[Subject],
    zone: Zone,
    methods: Request,
    seeds: Sequence[int],
    report: Report = silent,
) -> list[Explanation]:
    """The first seed's explanations, with how far a repeated method's maps agree over all."""
    again = {name: options for name, options in methods.items() if METHODS[name].repeated}
    check_passes(passes(subjects, methods) + passes(subjects, again) * len(seeds[1:]), subjects[0])
    runs: list[list[Explanation]] = []

    def tell(fraction: float, partial: Any = None, text: str = "") -> None:
        done = (len(runs) - 1 + fraction) / len(seeds[1:])  # The first seed's maps are remembered.
        report(max(done, 0), text=f"seed {len(runs) + 1} of {len(seeds)}")

    for seed in seeds:
        runs.append(explain(subjects, [zone], again if runs else methods, seed, tell))
    agreed = []
    for first, *others in zip(*runs, strict=True):
        agreement = {}
        for name in again:
            maps = [each.map(name).ravel() for each in (first, *others) if each.results]
            if len(maps) > 1 and all(np.ptp(values) for values in maps):
                mean = np.mean([np.corrcoef(a, b)[0, 1] for a, b in combinations(maps, 2)])
                agreement[name] = float(mean), len(maps)
        agreed.append(replace(first, agreement=agreement))
    return agreed
