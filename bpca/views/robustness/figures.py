"""A changed picture with each network's answer, and the curves that go with them."""

from collections.abc import Sequence
from dataclasses import replace

import plotly.graph_objects as go

from bpca.analysis import robustness_curves
from bpca.analysis.entries import operator
from bpca.analysis.networks import short_labels
from bpca.analysis.picture import Picture
from bpca.analysis.robustness import Curves
from bpca.analysis.robustness_picture import Response, as_seen
from bpca.analysis.robustness_study import HALVES, Judgement, with_interval
from bpca.cache import cached
from bpca.data.changes import CHANGES, UNCHANGED, Condition
from bpca.draw.charts import Charts
from bpca.draw.colours import Swatches, class_colours
from bpca.draw.curves import curve_chart, rule
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.models import SEGMENTATION
from bpca.pooling import POOLINGS

NamedRuns = Sequence[tuple[str, Sequence[Curves]]]
"""The items of `robustness_curves.Groups`. A cache's key would lose a dict's order."""


def condition_name(condition: Condition) -> str:
    if condition == UNCHANGED:
        return "Unchanged"
    return f"{CHANGES[condition.change].unit}: {condition.amount:g}"


def operator_name(pooling: str) -> str:
    """A stored result may name a user's layer that this server has not loaded."""
    return POOLINGS[pooling].label if pooling in POOLINGS else pooling


def _caption(response: Response) -> str:
    if response.entry.task != SEGMENTATION:
        return "\n".join(f"{name} {share:.0%}" for name, share in response.top())
    before, after = response.before.scores, response.after.scores
    if response.condition == UNCHANGED:
        return f"mIoU {after.miou:.3f}" if after else ""
    kept = f"{response.kept:.0%} overlap with its unchanged mask"
    return f"{kept}\nmIoU {before.miou:.3f} → {after.miou:.3f}" if before and after else kept


@cached
def response_sheet(picture: Picture, responses: Sequence[Response]) -> Sheet:
    """The picture as the networks get it, under each one's mask or over its top classes."""
    condition, entries = responses[0].condition, [response.entry for response in responses]
    seen = {size: as_seen(picture, size, condition) for size in {entry.size for entry in entries}}
    width, height = (max(1, round(384 * min(1, r))) for r in (picture.aspect, 1 / picture.aspect))
    panels = []
    legends: dict[tuple[str, ...], Swatches] = {}
    for response, entry, title in zip(responses, entries, short_labels(entries), strict=True):
        alt, colour = f"{title}: its answer for the changed picture", operator(entry.pooling).colour
        panel = Panel(seen[entry.size], title, alt, colour, _caption(response))
        if entry.task == SEGMENTATION:
            key = legends.setdefault(entry.classes, class_colours(entry.classes))
            mask = response.after.mask((width, height))
            panel = replace(panel, overlay=key.paint(mask))
        panels.append(panel)
    name = condition_name(condition)
    lead = Panel(seen[entries[0].size], "Picture", "The changed picture", caption=name, given=True)
    row = SheetRow(panels, lead=lead, legends=list(legends.values()))
    return Sheet(f"Each network's answer. {name}", [row], picture.aspect)


@cached
def chart(named: NamedRuns, change: str, marked: float | None = None) -> go.Figure:
    """One change's curves, with a rule at the `marked` amount."""
    groups = dict(named)
    rows = robustness_curves.points(groups, change)
    poolings, measure = robustness_curves.poolings(groups), robustness_curves.measure(groups)
    return curve_chart(rows, poolings, change, measure, marked)


@cached
def side_by_side(
    halves: Sequence[tuple[str, NamedRuns]], change: str, marked: float | None = None
) -> Charts:
    """A study's halves under their headings, on one scale."""
    rows = [row for _, named in halves for row in robustness_curves.points(dict(named), change)]
    scale = [min(row.low for row in rows) - 0.01, max(row.high for row in rows) + 0.01]
    charts = {
        heading: go.Figure(chart(named, change, marked)).update_layout(
            yaxis_range=scale, height=420
        )
        for heading, named in halves
    }
    note = robustness_curves.describe(dict(halves[0][1]))
    return Charts(f"{CHANGES[change].label}, over seeds", charts, note)


def with_every_rule(plain: go.Figure, change: str, marked: float) -> go.Figure:
    """A copy of a chart with a rule at each amount. Only the `marked` one can be seen."""
    steps = CHANGES[change].steps
    shapes = [rule(place) | {"opacity": float(step == marked)} for place, step in enumerate(steps)]
    return go.Figure(plain).update_layout(shapes=shapes)


def half_name(augment: str) -> str:
    return HALVES.get(augment, "Over seeds")


def study_table(judgements: Sequence[Judgement], augment: str) -> list[dict[str, str]]:
    """Operators down, settings across: max's score, and the others' differences from it."""
    marks = robustness_curves.MARK
    first = {j.setting.capitalize(): f"{j.scores[augment]['max']:.3f}" for j in judgements}
    return [{"Operator": "Max"} | first] + [
        {"Operator": f"{operator_name(pooling)}, less max"}
        | {
            j.setting.capitalize(): with_interval(gap) + marks.get(gap.verdict, "")
            for j in judgements
            for gap in [j.gaps[augment][pooling]]
        }
        for pooling in judgements[0].gaps[augment]
    ]
