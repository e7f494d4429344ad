"""The lessons as a static site. Each step's real page is run here; the browser only looks up."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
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


@dataclass
class _Control:
    """A control that a step names, with the `entry` that the browser is given for that step."""

    step: Step
    place: str
    name: str
    setting: Setting
    most: int
    entry: dict[str, Any]

    @property
    def values(self) -> dict[str, str]:
        """The first few that it offers, the step's own always among them."""
        offered = _SEEDS if self.name == "seed" else self.setting.values
        own = self.setting.text
        return dict(islice(offered.items(), self.most)) | {own: offered.get(own, own)}


def _absence(found: Rehearsal) -> str:
    """Why a page has no result, for a student."""
    if found.download:
        label = DOWNLOADS[found.download].label
        return f"This copy was made without {label}, so the result is not here."
    return "This step's page could not be computed for this copy." if found.error else ""


def _entry(step: Step, found: Rehearsal, files: Files) -> dict[str, Any]:
    entry = {name: getattr(step, name) for name in ("question", "choices", "answer", "reveal")}
    entry |= {"controls": [], "elsewhere": []}
    if absence := _absence(found):
        return entry | {"absence": absence}
    return entry | {"view": evidence.add(found.page, step.show, files)}


def _add_control(control: _Control, site: Site) -> None:
    """Compute the step at each of a control's values, if there is room for them all."""
    step, own, files = control.step, control.setting.text, Files(site.files)
    options = []
    for text, label in control.values.items():
        view = control.entry["view"]
        if text != own:
            found = rehearse(replace(step, settings=step.settings | {control.name: text}))
            if _absence(found):
                continue
            view = evidence.add(found.page, step.show, files)
        if files.size > MOST_BYTES:
            site.notes.append(
                f"{control.place}: there was no room for the control “{control.name}”."
            )
            options = []
            break
        options.append({"value": text, "label": label, "view": view})
    if len(options) > 1:
        site.files = files
        about = {"name": control.name, "label": control.setting.label, "own": own}
        control.entry["controls"].append(about | {"options": options})
    else:
        control.entry["elsewhere"].append(control.setting.label)


def _add_lesson(name: str, lesson: Lesson, site: Site, controls: list[_Control]) -> dict[str, Any]:
    entries, lacking = [], {}
    for number, step in enumerate(lesson.steps, start=1):
        found = rehearse(step)
        place = faults.place(name, number)
        site.notes += [f"{place}: {fault}" for fault in faults.judge(step, found)]
        entries.append(entry := _entry(step, found, site.files))
        if found.download:
            lacking[number] = found.download
        most = _MOST_SLOW_VALUES if found.has_jobs else _MOST_VALUES
        controls += [
            _Control(step, place, control, found.settings[control], most, entry)
            for control in dict.fromkeys(step.controls)
            if control in found.settings and "view" in entry
        ]
    for download in dict.fromkeys(lacking.values()):
        numbers = ", ".join(str(number) for number in lacking if lacking[number] == download)
        site.notes.append(
            f"{readable(name)}.toml needs {DOWNLOADS[download].label} for step {numbers}, whose "
            f"results are left out. Run `bpca download {download}`, and export again."
        )
    return {
        "name": readable(name),
        "title": lesson.title,
        "summary": lesson.summary,
        "steps": entries,
    }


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
    site, controls, entries = Site(), list[_Control](), []
    for done, (name, lesson) in enumerate(lessons.items()):
        report(done / len(lessons) / 2, None, lesson.title)
        entries.append(_add_lesson(name, lesson, site, controls))
    if site.files.size > MOST_BYTES:
        site.notes.append("The steps alone fill a site of 30 MB. Write several, with --lesson.")
    for done, control in enumerate(sorted(controls, key=lambda control: len(control.values))):
        report((1 + done / len(controls)) / 2, None, f"Each value of “{control.name}”")
        _add_control(control, site)
    site.files[INDEX] = _index(entries, site.files)
    return site
