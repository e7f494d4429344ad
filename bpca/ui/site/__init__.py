"""The lessons as a static site. Each step's real page is run here; the browser only looks up."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from string import Template
from typing import Any

from bpca.data.download import DOWNLOADS
from bpca.data.lessons import Lesson, Step
from bpca.files import readable
from bpca.progress import Report, silent
from bpca.ui.components import web_file
from bpca.ui.rehearsal import Rehearsal, faults, rehearse
from bpca.ui.rehearsal.settings import Setting
from bpca.ui.site import evidence
from bpca.ui.site.files import Files

INDEX = "index.html"
MOST_BYTES = 29_000_000
"""No further control is added beyond this, which leaves room for the site's own page."""

_HERE = Path(__file__).parent
_MOST_VALUES, _MOST_SLOW_VALUES = 24, 6
_SEEDS = {seed: seed for seed in "012"}


@dataclass
class Site:
    files: Files = field(default_factory=Files)
    notes: list[str] = field(default_factory=list)
    """Faults in the lessons, and what had to be left out."""


def _absence(found: Rehearsal) -> str:
    """Why a page has no result, for a student."""
    if found.download:
        label = DOWNLOADS[found.download].label
        return f"This copy was made without {label}, so the result is not here."
    return "This step's page could not be computed for this copy." if found.error else ""


class _SiteStep:
    """A step on the site. Its `views` are its results: its own, and at other values of controls."""

    def __init__(self, step: Step, place: str, site: Site) -> None:
        self.step, self.place, self.site = step, place, site
        found = rehearse(step)
        site.notes += [f"{place}: {fault}" for fault in faults.judge(step, found)]
        self.download, self.absence = found.download, _absence(found)
        self.most = _MOST_SLOW_VALUES if found.has_jobs else _MOST_VALUES
        self.controls: dict[str, Setting] = {}
        self.views: list[dict[str, Any]] = []
        if not self.absence:
            self.controls = {n: found.settings[n] for n in step.controls if n in found.settings}
            self.views = [{"changed": {}, "file": evidence.add(found.page, step.show, site.files)}]

    def values(self, name: str) -> dict[str, str]:
        """The first few that a control offers, the step's own always among them."""
        offered, own = _SEEDS if name == "seed" else self.controls[name].values, self.own(name)
        return dict(islice(offered.items(), self.most)) | {own: offered.get(own, own)}

    def own(self, name: str) -> str:
        return self.controls[name].text

    def count(self, names: Collection[str]) -> int:
        return math.prod(len(self.values(name)) for name in names)

    def groups(self) -> list[list[str]]:
        """Each control alone, and all together if they have few combinations."""
        together = len(self.controls) > 1 and self.count(self.controls) <= 2 * self.most
        return [[name] for name in self.controls] + ([list(self.controls)] if together else [])

    def vary(self, names: list[str]) -> None:
        """Compute the step at all values of these controls, if there is room for them all."""
        step, files, views = self.step, Files(self.site.files), list(self.views)
        for texts in product(*map(self.values, names)):
            changed = {n: text for n, text in zip(names, texts, strict=True) if text != self.own(n)}
            if any(view["changed"] == changed for view in views):
                continue
            if not _absence(found := rehearse(replace(step, settings=step.settings | changed))):
                file = evidence.add(found.page, step.show, files)
                views.append({"changed": changed, "file": file})
            if files.size > MOST_BYTES:
                self.site.notes.append(
                    f"{self.place}: there is no room to vary {', '.join(names)}."
                )
                return
        self.site.files, self.views = files, views

    def entry(self) -> dict[str, Any]:
        """What `site.js` is given. A control with a single option needs the dashboard."""
        computed = [view["changed"] for view in self.views]
        controls = []
        for name, setting in self.controls.items():
            values = self.values(name).items()
            options = [
                pair for pair in values if pair[0] == setting.text or {name: pair[0]} in computed
            ]
            controls.append(
                {"name": name, "label": setting.label, "own": setting.text, "options": options}
            )
        texts = {
            key: getattr(self.step, key) for key in ("question", "choices", "answer", "reveal")
        }
        return texts | {"absence": self.absence, "controls": controls, "views": self.views}


def _steps(name: str, lesson: Lesson, site: Site) -> list[_SiteStep]:
    numbered = enumerate(lesson.steps, start=1)
    steps = {number: _SiteStep(step, faults.place(name, number), site) for number, step in numbered}
    for download in sorted({step.download for step in steps.values() if step.download}):
        numbers = ", ".join(str(number) for number in steps if steps[number].download == download)
        site.notes.append(
            f"{readable(name)}.toml needs {DOWNLOADS[download].label} for step {numbers}, whose "
            f"results are left out. Run `bpca download {download}`, and export again."
        )
    return list(steps.values())


def _index(lessons: list[dict[str, Any]], files: Files) -> bytes:
    styles = "\n".join(map(web_file, ["style.css", "veil.css", _HERE / "site.css"]))
    script = "\n".join(map(web_file, ["dom.js", _HERE / "evidence.js", _HERE / "site.js"]))
    return (
        Template(web_file(_HERE / INDEX))
        .substitute(
            styles=files.add(styles.encode(), "css"),
            script=files.add(f"{{\n{script}}}\n".encode(), "js"),
            lessons=json.dumps(lessons).replace("<", "\\u003c"),  # No text can end its element.
        )
        .encode()
    )


def build(lessons: Mapping[str, Lesson], report: Report = silent) -> Site:
    """Every step, and then the controls that steps name, the shortest first. `INDEX` comes last."""
    site, steps = Site(), {}
    for done, (name, lesson) in enumerate(lessons.items()):
        report(done / len(lessons) / 2, None, lesson.title)
        steps[name] = _steps(name, lesson, site)
    if site.files.size > MOST_BYTES:
        site.notes.append("The steps alone fill a site of 30 MB. Write several, with --lesson.")
    groups = [(step, names) for each in steps.values() for step in each for names in step.groups()]
    groups.sort(key=lambda group: (len(group[1]), group[0].count(group[1])))
    for done, (step, names) in enumerate(groups):
        report((1 + done / len(groups)) / 2, None, f"{step.place}: each {', '.join(names)}")
        step.vary(names)
    entries = [
        {"name": readable(name), "title": lesson.title, "summary": lesson.summary}
        | {"steps": [step.entry() for step in steps[name]]}
        for name, lesson in lessons.items()
    ]
    site.files[INDEX] = _index(entries, site.files)
    return site
