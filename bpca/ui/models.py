"""Choosing networks, and running them without holding up other users."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from bpca.analysis import networks
from bpca.analysis.networks import Entry
from bpca.models import vgg
from bpca.progress import Report, silent
from bpca.ui import controls, fetch, jobs, shell

T = TypeVar("T")

DEFAULT = ("unet-max", "unet-avg", "unet-bpca")


def trained(task: str | None = None) -> list[Entry]:
    """Let the user choose checkpoints, as `models` in the URL."""
    known = networks.catalogue(task)
    labels = {name: entry.label for name, entry in known.items()}
    return [
        known[name] for name in controls.several("models", "Models", labels, DEFAULT, width=520)
    ]


def compute(entries: Sequence[Entry], key: object, work: Callable[[Report], T], label: str) -> T:
    """A few passes through networks. VGG-16 needs its download, and goes through the queue.

    Until there is a result, the page ends here.
    """
    if not any(entry.needs_vgg16 for entry in entries):
        return work(silent)
    outcome = jobs.run(key, work, label) if fetch.available(vgg.NAME) else None
    if outcome is None or outcome.value is None:
        shell.stop()
    return outcome.value
