"""Sharing runs among a team, whose machines may each have a disk of their own.

A run goes to the first free process among those that hold most of it. What it leaves is copied to
the leader, so the leader's folder ends as one process would have left it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bpca.errors import BpcaError
from bpca.files import write_atomically
from bpca.training import run
from bpca.training.team import Team


@dataclass(frozen=True)
class Job:
    """Work on one run. Every process lists the same jobs in the same order."""

    name: str
    ranks: list[int]
    """The processes that may take it."""
    folder: Path
    files: Sequence[str]
    """What it may leave in `folder`, in the order in which the leader writes them."""


def check_alike(team: Team, facts: dict[str, Any]) -> None:
    """Refuse to go on unless every process has the same facts."""
    first, *others = team.gather("facts", facts)
    for rank, theirs in enumerate(others, start=1):
        if differing := [key for key in first if first[key] != theirs[key]]:
            raise BpcaError(
                f"Processes 0 and {rank} differ in: {', '.join(differing)}. "
                "Give every machine the same command, data and layers."
            )


def _order(jobs: Sequence[Job]) -> list[int]:
    """First the jobs that few can take, so that nobody is left with those at the end."""
    return sorted(range(len(jobs)), key=lambda number: len(jobs[number].ranks))


def expected_seconds(jobs: Sequence[Job], seconds: Sequence[Sequence[float]]) -> float:
    """How long `share` takes, if process p needs `seconds[p][j]` for job j."""
    busy = [0.0] * len(seconds)
    for number in _order(jobs):
        rank = min(jobs[number].ranks, key=busy.__getitem__)
        busy[rank] += seconds[rank][number]
    return max(busy)


def share(team: Team, jobs: Sequence[Job], work: Callable[[int], None]) -> None:
    """Have `work` called once for each job's number. The leader returns when it has every file."""
    awaited = list(jobs) if team.leads else []

    def collect() -> bool:
        for job in [job for job in awaited if team.has(f"done/{job.name}")]:
            _receive(team, job)
            awaited.remove(job)
        return not awaited

    for number in _order(jobs):
        team.check()
        job = jobs[number]
        if team.rank not in job.ranks or not team.claim(job.name):
            continue
        team.doing = job.name
        work(number)
        if team.leads:
            awaited.remove(job)
        else:
            _send(team, job)
        team.doing = ""
        if team.size > 1:
            collect()
    team.wait(collect)


def _send(team: Team, job: Job) -> None:
    names = [name for name in job.files if (job.folder / name).exists()]
    for name in names:
        team.send(f"file/{job.name}/{name}", (job.folder / name).read_bytes())
    team.post(f"done/{job.name}", names)


def _receive(team: Team, job: Job) -> None:
    """The files replace any earlier stage of the run. On a shared disk they are there already."""
    sent = team.read(f"done/{job.name}")
    with run.claim(job.folder):
        for name in (name for name in job.files if name in sent):
            path, data = job.folder / name, team.take(f"file/{job.name}/{name}")
            if not path.exists() or path.read_bytes() != data:
                write_atomically(path, data)
        for name in sent:
            (job.folder / name).with_name(run.STATE).unlink(missing_ok=True)
