"""Choosing networks, and running them without holding up other users."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from bpca.analysis import networks
from bpca.analysis.networks import Entry
from bpca.progress import Report, silent
from bpca.ui import controls, fetch, jobs, shell

T = TypeVar("T")

DEFAULT = ("unet-max", "unet-avg", "unet-bpca")


def trained(task: str | None = None) -> list[Entry]:
    """Let the user choose checkpoints, as `models` in the URL."""
    known = networks.catalogue(task)
    labels = {name: entry.label for name, entry in known.items()}
    usual = [entry.name for entry in networks.offered() if entry.name in known] or DEFAULT
    return [known[name] for name in controls.several("models", "Models", labels, usual, width=520)]


def available(entries: Sequence[Entry]) -> bool:
    """Whether the downloads that these networks need are there. If not, the page offers them."""
    needed = dict.fromkeys(entry.download for entry in entries if entry.download)
    return not [name for name in needed if not fetch.available(name)]


def compute(entries: Sequence[Entry], key: object, work: Callable[[Report], T], label: str) -> T:
    """A few passes through networks. Large ones and users' own go through the queue.

    Until there is a result, the page ends here.
    """
    if not any(entry.is_slow for entry in entries):
        return work(silent)
    outcome = jobs.run(key, work, label) if available(entries) else None
    if outcome is None or outcome.value is None:
        shell.stop()
    return outcome.value
