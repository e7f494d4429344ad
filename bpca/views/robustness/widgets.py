"""The Robustness page's controls, its curves, and the study below them."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from bpca import paths
from bpca.analysis import robustness, robustness_curves, robustness_scoring, robustness_study
from bpca.analysis.networks import Entry, short_labels
from bpca.analysis.robustness import Curves
from bpca.analysis.robustness_study import HALVES, Study
from bpca.data.changes import CHANGES, condition
from bpca.draw.charts import Charts
from bpca.errors import BpcaError
from bpca.ui import charts, controls, downloads, jobs, sets, settings, stage, state, text
from bpca.views.robustness import figures

_FIRST_CHANGE, _FIRST_LEVEL = "noise", 3
_BUNDLED = "bundled"
_RULES = ".js-plotly-plot .shapelayer path"

Amount = Callable[[], float]
"""Gives the slider's latest place."""


def choose_change() -> str:
    labels = {name: change.label for name, change in CHANGES.items()}
    return controls.choice("change", "Make the picture", labels, _FIRST_CHANGE, wrap=True)


def choose_amount(name: str) -> float:
    """The slider keeps its place from one change to the next."""
    change = CHANGES[name]
    levels = {0: "unchanged"} | {n: f"{amount:g}" for n, amount in enumerate(change.amounts, 1)}
    level = controls.choice("level", change.unit, levels, _FIRST_LEVEL, style="slider", width=320)
    # A browser is slow to build charts again, so each holds every rule, and this shows one.
    shown = f'{_RULES}[data-index="{level}"] {{ opacity: 1 !important }}'
    st.html(f"<style>{_RULES} {{ opacity: 0 !important }} {shown}</style>")
    return change.steps[level]


def _set_name(found: dict[str, Curves]) -> str:
    first = next(iter(found.values()))
    return f"{first.data} ({first.split}, {len(first.pictures):,})"


def _show_curves(groups: robustness_curves.Groups, change: str, amount: Amount) -> None:
    chart = partial(figures.chart, list(groups.items()), change)
    steps = [condition(change, step) for step in CHANGES[change].steps]
    title, note = "Scores as the picture changes", robustness_curves.describe(groups)
    left, right = st.columns([3, 2], vertical_alignment="center")
    with left:
        charts.show(
            figures.with_every_rule(chart(), change, amount()),
            "Each network's score as the change grows",
        )
    with right:
        text.table(robustness_curves.table(groups, steps), "Each network's score at each amount")
        marks = robustness_curves.MARKS.format(baseline=next(iter(groups)))
        st.caption(text.plain(f"{note} {marks}" if len(groups) > 1 else note))
    downloads.offer(
        "robustness",
        lambda: Charts(title, {CHANGES[change].label: chart(amount())}, note),
        rows=lambda: (row._asdict() for row in robustness_curves.points(groups)),
    )


def _offer_scoring(entries: Sequence[Entry], change: str) -> None:
    """A class shares one queue, so only a server's own user can start work this long."""
    if not (settings.is_private() and (folders := sets.folders())):
        names = shlex.join("NETWORK" if entry.module else entry.name for entry in entries)
        st.code(f"bpca robustness --checkpoint {names} --data FOLDER", "bash", wrap_lines=True)
        own = " Write NETWORK, and its options, as for the dashboard." if "NETWORK" in names else ""
        st.caption(f"Run that on this server, and the curves appear here.{own}")
        return
    with controls.toolbar("score"):
        data = folders[controls.choice("data", "Data set", list(folders), style="menu")]
        key = ("robustness curves", [entry.key for entry in entries], data, change)
        if st.button("Compute the curves", icon=":material/play_arrow:", type="primary"):
            st.session_state.scoring = key
    if st.session_state.get("scoring") != key:
        return
    try:
        outcome = jobs.run(
            key, lambda report: robustness_scoring.keep(entries, data, change, report), "Scoring"
        )
    except BpcaError as error:
        st.session_state.scoring = None
        text.error(error)
        return
    if outcome.done:
        st.session_state.scoring = None
        state.rerun()


def curves(entries: Sequence[Entry], change: str, amount: Amount) -> None:
    """The networks' curves over a test set, and a way to get those that are missing."""
    st.subheader("Over a whole test set", anchor=False)
    known = {_set_name(each): each for each in reversed(robustness_scoring.known(entries, change))}
    names = list(reversed(known))
    if len(names) > 1:
        with controls.toolbar("scored"):
            names = [controls.choice("scored", "Scored on", names, style="menu", width=330)]
    found = known[names[0]] if names else {}
    labels = dict(zip((entry.name for entry in entries), short_labels(entries), strict=True))
    if found:
        _show_curves({labels[name]: [each] for name, each in found.items()}, change, amount)
    if missing := [entry.label for entry in entries if entry.name not in found]:
        st.info(text.plain(f"There are no curves yet for {'; '.join(missing)}."))
        _offer_scoring(entries, change)


def _choose_study() -> tuple[str, Study]:
    files, problems = robustness.stored()
    for problem in problems:
        st.caption(text.plain(problem))
    prefix = f"{paths.comparisons().name}/"
    labels = {_BUNDLED: "The control study"}
    labels |= {name: name.removeprefix(prefix) for name in files if name.startswith(prefix)}
    name = _BUNDLED
    if len(labels) > 1:
        with controls.toolbar("study"):
            name = controls.choice("study", "Comparison", labels, style="menu", width=330)
    if name == _BUNDLED:
        return name, robustness_study.bundled_study()
    return name, robustness_study.arrange(files[name])


def _verdicts(study: Study) -> None:
    if not (judgements := robustness_study.judge(study)):
        return
    with stage.part("causes"):
        usual = figures.half_name(next(iter(judgements[0].gaps)))
        st.caption(f"{usual}, unless a line says otherwise:")
        for judgement in judgements:
            first, *rest = (text.plain(answer.text) for answer in judgement.answers)
            st.markdown("\n".join([f"**{first}**", *(f"- {answer}" for answer in rest)]))
    with st.expander("Every operator against max"):
        for augment in judgements[0].gaps:
            st.markdown(f"**{figures.half_name(augment)}**")
            text.table(figures.study_table(judgements, augment), figures.half_name(augment))
        st.caption(
            "Poor light is the mean over every amount of darker, flatter and foggier. Brackets "
            "hold 95% intervals. ▲ and ▼ mark what is clear over both pictures and seeds."
        )


def study(change: str, amount: Amount) -> None:
    """What the control study, or a user's comparison, says of the causes."""
    st.subheader("Is it the PCA?", anchor=False)
    st.markdown(
        "One training can be luck. And BPCA does two things: it fits a PCA, and it "
        "**standardises** its maps to mean 0 and deviation 1. So small U-Nets were trained over "
        "several seeds, with two controls that standardise but have no PCA."
    )
    name, chosen = _choose_study()
    if name == _BUNDLED and (absent := [HALVES[half] for half in HALVES if half not in chosen]):
        st.caption(f"Not in this copy: {'; '.join(f'“{half}”' for half in absent)}.")
    if not chosen:
        return
    _verdicts(chosen)
    halves = [
        (figures.half_name(augment), [(figures.operator_name(p), r) for p, r in runs.items()])
        for augment, runs in chosen.items()
    ]
    drawn = figures.side_by_side(halves, change)
    with stage.part("study"):
        charts.side_by_side(
            {
                name: figures.with_every_rule(chart, change, amount())
                for name, chart in drawn.charts.items()
            }
        )
    st.caption(text.plain(drawn.note))
    downloads.offer(
        "robustness-study",
        lambda: figures.side_by_side(halves, change, amount()),
        rows=lambda: (
            {"augment": augment} | row._asdict()
            for augment, runs in chosen.items()
            for row in robustness_curves.points(runs)
        ),
    )
