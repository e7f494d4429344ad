"""Guided lessons: one TOML file each, bundled or a teacher's own."""

import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from bpca import paths
from bpca.errors import BpcaError
from bpca.files import readable

MAX_BYTES = 100_000
MOST_CHOICES = 6


@dataclass(frozen=True)
class Step:
    """A page with its settings, a prediction to make of it, and what to say afterwards."""

    page: str
    settings: dict[str, str]
    question: str
    choices: list[str]
    answer: str | None
    """One of the choices, or None where the result is open to discussion."""
    reveal: str
    show: tuple[str, ...] = ()
    """The parts of the page that the step is about. With none named, it is about them all."""
    controls: tuple[str, ...] = ()
    """The settings, by their names in the link, whose controls stay while presenting."""


@dataclass(frozen=True)
class Lesson:
    """`source` is the file as it was written."""

    title: str
    summary: str
    steps: list[Step]
    source: str


def _texts(table: dict[str, Any], needed: list[str], optional: list[str], *lists: str) -> list[Any]:
    """The table's texts in the order named. `lists` are its keys that hold something else."""
    known = [*needed, *optional, *lists]
    if unknown := [key for key in table if key not in known]:
        raise ValueError(f"“{unknown[0]}” is none of {', '.join(known)}")
    for key in needed + optional:
        if not isinstance(table.get(key, ""), str) or (key in needed and not table.get(key)):
            raise ValueError(f"“{key}” needs some text, in quotes")
    return [" ".join(table[key].split()) if key in table else None for key in needed + optional]


def _names(table: dict[str, Any], key: str) -> tuple[str, ...]:
    """A list of names. One text may hold them too, with commas between."""
    typed = table.get(key, [])
    texts = typed if isinstance(typed, list) else [typed]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"“{key}” needs a list of names, each in quotes")
    return tuple(",".join(texts).replace(",", " ").split())


def _step(table: dict[str, Any], pages: Collection[str]) -> Step:
    link, question, reveal, answer = _texts(
        table, ["link", "question", "reveal"], ["answer"], "choices", "show", "controls"
    )
    address = urlsplit(link)
    page = address.path.rstrip("/").rpartition("/")[2] or "home"
    if page not in pages:
        raise ValueError(f"its link leads to “{page}”, which is none of {', '.join(pages)}")
    typed = table.get("choices")
    if not isinstance(typed, list) or not all(isinstance(choice, str) for choice in typed):
        raise ValueError('“choices” needs a list of texts, such as ["Yes", "No"]')
    choices = list(dict.fromkeys(" ".join(choice.split()) for choice in typed))
    if not 2 <= len(choices) <= MOST_CHOICES:
        raise ValueError(f"it needs 2 to {MOST_CHOICES} different choices")
    if answer is not None and answer not in choices:
        raise ValueError(f"its answer, “{answer}”, is none of its choices")
    settings = dict(parse_qsl(address.query))
    named = _names(table, "show"), _names(table, "controls")
    return Step(page, settings, question, choices, answer, reveal, *named)


def read_lesson(path: Path, pages: Collection[str]) -> Lesson:
    """Open a lesson whose steps may lead to `pages`."""
    where, steps = path.name, []
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
        source = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(source)
        title, summary = _texts(table, ["title"], ["summary"], "step")
        tables = table.get("step")
        if not (tables and isinstance(tables, list) and all(isinstance(t, dict) for t in tables)):
            raise ValueError("it needs steps, each under a line [[step]]")
        for number, step in enumerate(tables, start=1):
            where = f"{path.name}, step {number}"
            steps.append(_step(step, pages))
    except UnicodeDecodeError:
        raise BpcaError(f"{where}: it is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BpcaError(f'{where}: {error}. Texts go in straight quotes, "like this".') from None
    except (ValueError, OSError) as error:
        raise BpcaError(f"{where}: {getattr(error, 'strerror', error)}.") from None
    return Lesson(title, summary or "", steps, source)


def _looks_like_a_lesson(path: Path) -> bool:
    """As `stripes.toml.txt` from Notepad does. An editor's backup does not count."""
    if not path.is_file() or path.name.endswith(("~", ".bak")):
        return False
    with suppress(OSError), path.open("rb") as file:
        return ".toml" in path.name.lower() or b"[[step]]" in file.read(MAX_BYTES)
    return False


def find_lessons(pages: Collection[str]) -> tuple[dict[str, Lesson], list[str]]:
    """Lessons by their files' stems, and what is wrong with the rest.

    A teacher's file takes the place of a bundled one of the same name.
    """
    folders = (paths.ASSETS / "lessons", paths.lessons())
    found = [path for folder in folders for path in sorted(folder.glob("[!.]*"))]
    files = {path.stem: path for path in found if path.suffix.lower() == ".toml"}
    lessons = {}
    problems = [
        f"{readable(path.name)}: a lesson's name must end in .toml. Rename it."
        for path in found
        if path.suffix.lower() != ".toml" and _looks_like_a_lesson(path)
    ]
    for name, path in sorted(files.items()):
        try:
            lessons[name] = read_lesson(path, pages)
        except BpcaError as error:
            problems.append(str(error))
    return lessons, problems
