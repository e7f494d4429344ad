"""Commands that work through many pictures: which files, under which names, and what failed."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bpca.cli.console import complain, reporting
from bpca.data.images import find_images
from bpca.errors import BpcaError
from bpca.memory import room
from bpca.progress import tracked


@dataclass(frozen=True)
class InputFile:
    """A picture's file, and the stem of its outputs, which no other input has."""

    path: Path
    stem: str


def _files(given: Path, out: Path) -> list[Path]:
    """A folder's pictures, but not earlier outputs inside it. An empty one fails in its turn."""
    if not given.is_dir():
        return [given]
    if given.resolve() == out:
        raise BpcaError(
            f"The outputs would mix with the pictures in {given}. Choose another --out."
        )
    inside = out.is_relative_to(given.resolve())
    found = [p for p in find_images(given) if not (inside and p.resolve().is_relative_to(out))]
    return found or [given]


def list_inputs(given: Iterable[Path], out: Path) -> list[InputFile]:
    """Each file once. A repeated stem gets a number, as `cat-2`; case alone is no difference."""
    paths = {path.resolve(): path for entry in given for path in _files(entry, out.resolve())}
    own = {path.stem.casefold() for path in paths.values()}
    taken: set[str] = set()
    inputs = []
    for path in paths.values():
        stem = path.stem
        if stem.casefold() in taken:
            numbered = (f"{path.stem}-{number}" for number in count(2))
            stem = next(
                n for n in numbered if n.casefold() not in taken and n.casefold() not in own
            )
        taken.add(stem.casefold())
        inputs.append(InputFile(path, stem))
    return inputs


def for_each(
    inputs: list[InputFile], work: Callable[[InputFile], None], verb: str, threads: int = 1
) -> int:
    """Do `work` for every input, reporting those that fail. Returns how many failed.

    Threads take turns with pictures that do not fit in memory together.
    """

    def attempt(item: InputFile) -> bool:
        try:
            if item.path.is_dir():
                raise BpcaError(f"{item.path} holds no pictures.")
            with room():
                work(item)
        except BpcaError as error:
            named = str(item.path) in str(error)
            complain(error if named else BpcaError(f"{item.path}: {error}"))
            return False
        return True

    pool = ThreadPoolExecutor(threads)
    try:
        with reporting(verb) as report:
            attempts = [pool.submit(attempt, item) for item in inputs]
            return sum(not each.result() for each in tracked(attempts, report))
    finally:
        pool.shutdown(cancel_futures=True)
