"""What is wrong with a step's link, and with the parts and controls that it names."""

from collections.abc import Collection
from dataclasses import replace

from bpca.data.lessons import Step
from bpca.files import readable
from bpca.ui import picker
from bpca.ui.rehearsal import Rehearsal, link, names, rehearse

_LONGEST = 60


def _quoted(text: str) -> str:
    return f"“{text[:_LONGEST]}…”" if len(text) > _LONGEST else f"“{text}”"


def _all_of(known: Collection[str]) -> str:
    return ", ".join(sorted(known)) or "none"


def _unread(step: Step, found: Rehearsal) -> list[str]:
    """The picture goes along from page to page, also to those that show none."""
    return [name for name in link(step) if name not in found.settings and name != "picture"]


def _value_faults(step: Step, found: Rehearsal) -> list[str]:
    faults = []
    for name, text in link(step).items():
        if not (setting := found.settings.get(name)):
            continue
        if setting.refusal:
            faults.append(f"{_quoted(name)} cannot be {_quoted(text)}. {setting.refusal}")
        elif name == "picture" and text.partition("-")[0] == picker.UPLOAD and ":" not in text:
            faults.append(
                "“picture” is an upload, which links never hold. Choose a sample, or a picture "
                "from a folder that is offered with --data."
            )
    return faults


def _name_faults(step: Step, found: Rehearsal) -> list[str]:
    """Share keeps other views' settings in the link of a page that is waiting, or ends early."""
    known, whose = set(found.settings), "this view"
    if (unread := _unread(step, found)) and (found.has_jobs or found.stopped):
        known, whose = known | names.settings(step.page), "this page"
        if not known.issuperset(unread):
            known |= rehearse(replace(step, settings={}), until=lambda _: True).settings.keys()
    return [
        f"{_quoted(name)} is no setting of {whose}, which has {_all_of(known)}."
        for name in unread
        if name not in known
    ]


def _stage_faults(step: Step, found: Rehearsal) -> list[str]:
    """A part or a control may also come out later: after a job, or by another of the controls."""
    parts = set(found.page.parts)
    controls = {name for name, setting in found.settings.items() if setting.has_control}
    unfinished = found.waiting or found.stopped
    if unfinished or step.controls:
        parts |= names.parts(step.page) | {
            n for n in step.show if names.may_have_part(step.page, n)
        }
    if unfinished or len(step.controls) > 1:
        controls |= names.settings(step.page)
    return [
        f"“{key}” names {_quoted(name)}, but here it takes {_all_of(known)}."
        for key, named, known in [("show", step.show, parts), ("controls", step.controls, controls)]
        for name in named
        if name not in known
    ]


def judge(step: Step, found: Rehearsal) -> list[str]:
    """A sentence or two for each fault that a rehearsal brought out."""
    faults = _value_faults(step, found) + _name_faults(step, found) + _stage_faults(step, found)
    return faults + ([f"its page stops: {found.error}"] if found.error else [])


def check(step: Step) -> list[str]:
    """A step's faults. A job is done only if a control, or the list of parts, waits for it."""
    lists_parts = names.has_part_loop(step.page) and not all(
        names.may_have_part(step.page, name) for name in step.show
    )

    def far_enough(found: Rehearsal) -> bool:
        return not lists_parts and names.settings(step.page).isdisjoint(_unread(step, found))

    return judge(step, rehearse(step, until=far_enough))


def place(name: str, number: int) -> str:
    """A lesson's file and one of its steps."""
    return f"{readable(name)}.toml, step {number}"
