"""Checking a teacher's lessons in the server's background, once for each content of a file."""

import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from bpca import paths
from bpca.data.lessons import Lesson
from bpca.ui import guide
from bpca.ui.rehearsal import faults


@dataclass
class Check:
    """`faults` grows until the check is `done`."""

    lesson: Lesson
    faults: list[str] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)


_checks: dict[str, Check] = {}
_listing, _one_at_a_time = threading.Lock(), threading.Lock()
_started = threading.Event()


def _announce(problem: str) -> None:
    print(f"Lesson {problem}", file=sys.stderr, flush=True)


def _run(name: str, check: Check) -> None:
    try:
        with _one_at_a_time:
            for number, step in enumerate(check.lesson.steps, start=1):
                for fault in faults.check(step) if _checks[name] is check else ():
                    check.faults.append(f"{faults.place(name, number)}: {fault}")
                    _announce(check.faults[-1])
    finally:
        check.done.set()


def checks(lessons: Mapping[str, Lesson]) -> list[Check]:
    """The checks of those lessons that are the teacher's own. A new or edited one's starts now."""
    if not _started.is_set():
        return []
    own = {path.stem for path in paths.lessons().glob("*") if path.suffix.lower() == ".toml"}
    names = [name for name in lessons if name in own]
    with _listing:
        for name in names:
            if name not in _checks or _checks[name].lesson != lessons[name]:
                _checks[name] = Check(lessons[name])
                threading.Thread(target=_run, args=(name, _checks[name]), daemon=True).start()
        return [_checks[name] for name in names]


def start() -> None:
    """Once the server runs: name in the terminal whatever is wrong with the lessons."""
    _started.set()
    lessons, problems = guide.catalogue()
    for problem in problems:
        _announce(problem)
    checks(lessons)
