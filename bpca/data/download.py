"""The data sets and weights that the product can fetch. Each appears whole, or not at all."""

import errno
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bpca import hub, paths
from bpca.data import transfer
from bpca.errors import BpcaError
from bpca.progress import Report, silent

_REPORT_EVERY = 0.2  # seconds
_UNPACKED = 1.15  # the largest ratio of a set's size on disk to its archive's


@dataclass(frozen=True)
class Archive:
    """A .tar.gz file, with its publisher's checksum and its size in bytes."""

    url: str
    md5: str
    size: int

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Download:
    """A data set, made of archives; or weights, from a `repo` on the Hugging Face hub."""

    label: str
    megabytes: int
    credit: str
    folder: str = ""
    archives: tuple[Archive, ...] = ()
    repo: str = ""

    @property
    def resumes(self) -> bool:
        """Whether a cut download goes on from where it was. The hub's client starts again."""
        return bool(self.archives)


def _data_set(label: str, credit: str, folder: str, *archives: Archive) -> Download:
    return Download(label, round(sum(a.size for a in archives) / 1e6), credit, folder, archives)


_PETS = "https://www.robots.ox.ac.uk/~vgg/data/pets/data"

DOWNLOADS: dict[str, Download] = {
    "pets": _data_set(
        "Oxford-IIIT Pet",
        "Parkhi, Vedaldi, Zisserman and Jawahar 2012, CC BY-SA 4.0",
        "oxford-iiit-pet",
        Archive(f"{_PETS}/images.tar.gz", "5c4f3ee8e5d25df40f4fd59a7f44e54c", 791_918_971),
        Archive(f"{_PETS}/annotations.tar.gz", "95a8c909bbe2e81eed6a22bccdf3f68f", 19_173_078),
    ),
    "cifar100": _data_set(
        "CIFAR-100",
        "Krizhevsky 2009",
        "cifar-100-binary",
        Archive(
            "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
            "03b5dce01913d631647c71ecec9e9cb8",
            168_513_733,
        ),
    ),
    "food101": _data_set(
        "Food-101",
        "Bossard, Guillaumin and Van Gool 2014",
        "food-101",
        Archive(
            "https://data.vision.ee.ethz.ch/cvl/food-101.tar.gz",
            "85eeb15f3717b99a5da872d97d918f87",
            4_996_278_331,
        ),
    ),
    "vgg16": Download(
        "VGG-16",
        553,
        "Simonyan and Zisserman 2014; torchvision's ImageNet weights, through timm",
        repo=hub.VGG16,
    ),
    "resnet18": Download(
        "ResNet-18",
        47,
        "He, Zhang, Ren and Sun 2016; timm's ImageNet weights, Apache 2.0",
        repo=hub.RESNET18,
    ),
}


def location(name: str) -> Path:
    """The folder that holds a download once it is complete."""
    entry = _find(name)
    return paths.home() / "data" / entry.folder if entry.archives else hub.folder(entry.repo)


def is_downloaded(name: str) -> bool:
    """Whether a download is complete. It never asks the network."""
    repo = _find(name).repo
    return hub.cached_weights(repo) is not None if repo else location(name).is_dir()


def weights_file(name: str) -> Path:
    """A network's downloaded weights, or an error that says how to get them."""
    entry = _find(name)
    if (path := hub.cached_weights(entry.repo)) is None:
        raise BpcaError(f"{entry.label} is not downloaded yet: run `bpca download {name}`.")
    return path


def download(name: str, report: Report = silent) -> Path:
    """Fetch what is missing of a download, and return its folder."""
    entry, target = _find(name), location(name)
    if is_downloaded(name):
        return target
    report(0.0, text=f"Connecting for {entry.label}")
    try:
        if entry.archives:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(target.with_name(f".{name}.lock"), timeout=0):
                if not target.is_dir():
                    _install(entry, target, report)
        else:
            hub.fetch(entry.repo, entry.label, report)
    except Timeout:
        raise BpcaError(f"{entry.label} is being downloaded already. Wait for that.") from None
    except OSError as error:
        if error.errno is None:
            raise
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
        raise BpcaError(
            f"Cannot save {entry.label} in {target.parent}: {cause}. Make room there, or point "
            f"{'BPCA_HOME' if entry.archives else 'HF_HOME'} at another folder, and try again."
        ) from error
    report(1.0, text=f"{entry.label} is ready")
    return target


def _find(name: str) -> Download:
    if name not in DOWNLOADS:
        raise BpcaError(f"There is no download named {name!r}. Choose from {', '.join(DOWNLOADS)}.")
    return DOWNLOADS[name]


def _install(entry: Download, target: Path, report: Report) -> None:
    """Fetch and unpack beside the target, then move the result into place in one step."""
    work = target.with_name(f"{target.name}.partial")
    unpacked = work / "unpacked"
    shutil.rmtree(unpacked, ignore_errors=True)
    unpacked.mkdir(parents=True)
    total = sum(archive.size for archive in entry.archives)
    _check_room(entry, work, total)
    done = 0.0

    def follow(verb: str, archive: Archive, share: float, steps: Iterable[int]) -> None:
        nonlocal done
        last = -_REPORT_EVERY
        for count in steps:
            if time.monotonic() - last >= _REPORT_EVERY:
                last = time.monotonic()
                amount = f"{count / 1e6:,.0f} of {archive.size / 1e6:,.0f} MB"
                fraction = done + share * min(count, archive.size) / total
                report(min(fraction, 1.0), text=f"{verb} {archive.name}: {amount}")
        done += share * archive.size / total

    for archive in entry.archives:
        path = work / archive.name
        whole = transfer.size_of(path) == archive.size
        follow("Downloading", archive, 0.85, () if whole else transfer.fetch(archive.url, path))
        path.touch()  # an empty answer wrote nothing
        follow("Checking", archive, 0.03, transfer.verify(path, archive.md5))
        follow("Unpacking", archive, 0.12, transfer.unpack(path, unpacked))
    inner = unpacked / entry.folder
    (inner if inner.is_dir() else unpacked).rename(target)
    shutil.rmtree(work)


def _check_room(entry: Download, work: Path, total: int) -> None:
    fetched = sum(transfer.size_of(work / archive.name) for archive in entry.archives)
    needed, free = total * (1 + _UNPACKED) - fetched, shutil.disk_usage(work).free
    if free < needed:
        raise BpcaError(
            f"{entry.label} needs {needed / 1e6:,.0f} MB while it unpacks, and {work.parent} has "
            f"{free / 1e6:,.0f} MB free. Make room there, or point BPCA_HOME at another disk."
        )
