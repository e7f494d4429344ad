"""The Results page's views."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import plotly.graph_objects as go
import streamlit as st

from bpca.analysis import claims, overview, results, robustness, robustness_study, thesis
from bpca.analysis.comparison import PoolingComparison
from bpca.analysis.results import Training
from bpca.draw.charts import Charts
from bpca.errors import BpcaError
from bpca.models import vgg
from bpca.ui import charts, controls, downloads, routes, sets, shell, stage, state, text
from bpca.views.results import overview as overview_figures
from bpca.views.results import report, result_charts, result_tables
from bpca.views.results.result_charts import CLOCKS, MEASURES, Series

Value = TypeVar("Value")

_USUAL = ("unet-max", "unet-avg", "unet-bpca")
_STUDIES = {claims.POOLINGS_STUDY: "U-Net, six ways", **claims.SETS, "photos": "No training"}
_TO_SEE = {
    "robustness": ("Make a picture worse", {}),
    "playground": ("See tasks that each operator wins", {}),
    "feature-maps": ("Swap pooling with no retraining", {"mode": "swap"}),
}
_TO_TRY = {
    "feature-maps": (
        "Do BPCA's last blocks look noisy?",
        {"mode": "swap", "network": vgg.NAME, "ops": "max,bpca,bpca-published"},
    ),
    "explanations": ("Does LIME say little at 32×32?", {"network": "cifar100", "methods": "lime"}),
}


def _found(find: Callable[[], tuple[dict[str, Value], list[str]]]) -> dict[str, Value]:
    found, problems = find()
    for problem in problems:
        state.notify(problem)
    return found


def _chart(chart: go.Figure, title: str, note: str = "") -> Charts:
    """Show a chart, and return what makes its figure for download."""
    charts.show(chart, title)
    return Charts(title, {"": chart}, note)


def _table(table: report.ReportTable) -> None:
    st.markdown(f"**{text.plain(table.title)}**")
    text.table(table.rows, table.title)


def _source(data: Mapping[str, object], command: str) -> None:
    st.caption(text.plain(result_tables.data_facts(data)))
    st.code(command, "bash", wrap_lines=True)


def which_pooling() -> None:
    """The average and BPCA against max, wherever a bundled result compares them."""
    runs, studies = _found(results.trainings), _found(results.comparisons)
    curves = [
        c for name, file in _found(robustness.stored).items() if "/" not in name for c in file
    ]
    control = robustness_study.bundled_study()
    found = overview.outcomes(runs, studies, curves, control)
    note = (
        "Bars are 95% intervals over test pictures and, where there are several, over seeds. "
        "A filled dot is a clear difference."
    )
    with stage.part("chart"):
        figure = _chart(overview_figures.chart(found), "Which pooling, when", note)
    if luck := overview.luck(runs):
        note += f" Another seed alone moves max's U-Net by {robustness_study.with_interval(luck)}."
    st.caption(f"{note} With one seed, even a clear difference may be a training's luck.")
    with stage.part("table"):
        text.table(overview_figures.rows(found), "Which pooling, when")
    if any(outcome.when in (overview.POOR_LIGHT, overview.NOISY) for outcome in found):
        st.caption(
            "Changed pictures are scored at every amount on the Robustness page, and averaged. "
            "The U-Net was trained with mild changes of light. The study's smaller ones met none "
            "(plain), or poor light and noise (augmented)."
        )
    if judgements := [each for each in robustness_study.judge(control) if each.cause]:
        st.subheader("Why, according to the study", anchor=False)
        for judgement in judgements:
            st.markdown(text.plain(" ".join(answer.text for answer in judgement.answers)))
    _links(_TO_SEE)
    downloads.offer("which-pooling", figure, rows=lambda: overview_figures.numbers(found))


def _links(pages: Mapping[str, tuple[str, dict[str, str]]]) -> None:
    with st.container(horizontal=True):
        for page, (words, query) in pages.items():
            st.page_link(routes.page(page), label=words, query_params=query)


def verdicts() -> None:
    """Every experiment in one chart, and which of the thesis's claims held."""
    runs, studies = _found(results.trainings), _found(results.comparisons)
    lines = claims.headlines(runs, studies)
    note = "Ours come from subsets of the data, so the two compare only as an indication."
    figure = _chart(result_charts.headline_chart(lines), "Our accuracies beside the thesis's", note)
    st.caption("The thesis's BPCA is the published layer, so its marks stand in that bar's place.")
    st.subheader("Which claims held", anchor=False)
    rows = result_tables.claim_rows(claims.findings(runs, studies))
    text.table(rows, "The thesis's claims and our findings")
    st.caption(
        "BPCA is the method as the thesis describes it. BPCA (published) is what its code "
        "computes, and what its figures come from. A gap held if ours is clear and at least half "
        "as large, and did not hold if our 95% interval rules that out."
    )
    _links(_TO_TRY)
    downloads.offer("claims", figure, rows=lambda: rows)


def trainings() -> None:
    """Curves and scores of any checkpoints, the user's among them."""
    known = _found(results.trainings)
    with controls.toolbar():
        names = controls.several("models", "Runs", list(known), _USUAL, width=420)
        runs = [known[name] for name in names]
        segmenters = [run for run in runs if run.card.task == "segmentation"]
        controls.fold()
        measures = list(MEASURES.items())[: None if segmenters else 2]
        measure = controls.choice("measure", "Measure", dict(measures))
        clock = controls.choice("clock", "Against", CLOCKS)
    series = [
        Series(
            run.name,
            run.card.pooling,
            run.card.history,
            result_tables.held_out_scores(run)[1].get("iou", {}),
        )
        for run in runs
    ]
    figure = _chart(
        result_charts.curves_chart(series, measure, clock), f"{MEASURES[measure]} in training"
    )
    text.table(result_tables.run_rows(runs), "Each run's scores")
    if segmenters:
        st.subheader("Each class", anchor=False)
        _chart(result_charts.class_chart([s for s in series if s.iou]), "Each class's IoU")
    if len(segmenters) > 1:
        _widest_gaps({run.name: run for run in segmenters})
    with st.expander("Data and commands"):
        for facts in dict.fromkeys(result_tables.data_facts(run.card.data) for run in runs):
            st.caption(text.plain(facts))
        st.code("\n".join(run.card.command for run in runs), "bash", wrap_lines=True)
    st.caption("A run of `bpca train` joins the list after its first epoch.")
    downloads.offer(
        "history", figure, rows=lambda: [{"run": s.name} | row for s in series for row in s.history]
    )


def _widest_gaps(runs: dict[str, Training]) -> None:
    st.subheader("Where two models differ most", anchor=False)
    with controls.toolbar("pair"):
        first = runs[controls.choice("first", "First", list(runs), style="menu")]
        others = [name for name in runs if name != first.name]
        second = runs[controls.choice("second", "Second", others, others[-1], style="menu")]
    try:
        gaps = results.widest_gaps(first, second)
    except BpcaError as error:
        st.info(text.plain(str(error)))
        return
    source = sets.set_name(Path(first.card.data["name"]))
    here = source in sets.folders()
    st.caption(
        "Pixel accuracy of the first and the second. Each link opens on the Segmentation page"
        + ("." if here else ", once the data set is open there: see “Data set” in its picker.")
    )
    with st.container(horizontal=True):
        for gap in gaps:
            reference = f"{source}:{gap.picture}"
            with st.container(width=150, gap=None):
                if here:
                    with suppress(BpcaError):  # The user's copy may lack this picture.
                        st.image(sets.picture(reference).image.resize((300, 300)), alt=gap.picture)
                query = {"picture": reference, "models": f"{first.name},{second.name}"}
                st.page_link(
                    routes.page("segmentation"), label=text.plain(gap.picture), query_params=query
                )
                st.caption(f"{gap.first:.1%} and {gap.second:.1%}")


def _choose(
    studies: dict[str, PoolingComparison], name: str, label: str
) -> tuple[str, PoolingComparison]:
    if not studies:
        st.info("There is nothing to show yet: run `bpca compare`.")
        shell.stop()
    labels = {key: _STUDIES[key] for key in _STUDIES if key in studies}
    labels |= {key: key for key in studies if key not in labels}
    chosen = controls.choice(name, label, labels, style="menu")
    return chosen, studies[chosen]


def phases() -> None:
    """A classifier's accuracy as blocks are unfrozen, and against time."""
    studies = {name: s for name, s in _found(results.comparisons).items() if s.runs[0].phases}
    with controls.toolbar():
        name, study = _choose(studies, "set", "Data")
    quoted = thesis.CLASSIFICATION.get(name, {})
    facts = result_tables.data_facts(study.data)
    figure = _chart(result_charts.phases_chart(study, quoted), "Accuracy after each phase", facts)
    ours = report.phases_table(study)
    rows = ours.rows + result_tables.quoted_phase_rows(quoted)
    pictures, size = study.data["train"]["pictures"], study.recipe["size"]
    setting = f"{len(study.classes)} classes, {pictures:,} training pictures at {size} px"
    _table(report.ReportTable(f"{ours.title}; ours on {setting}", rows))
    st.subheader("Accuracy against time", anchor=False)
    series = [
        Series(result_charts.label(pooling), pooling, runs[0].history, {})
        for pooling, runs in study.by_pooling.items()
    ]
    _chart(result_charts.curves_chart(series, "accuracy", study.clock), "Accuracy against time")
    _source(study.data, study.command)
    downloads.offer("phases", figure, rows=lambda: rows)


def comparisons() -> None:
    """What `bpca compare` found."""
    with controls.toolbar():
        _, study = _choose(_found(results.comparisons), "study", "Comparison")
        measures = {found.measure: report.heading(found.measure) for found in study.differences}
        measure = controls.choice("score", "Measure", measures, "mIoU", style="menu")
    found = [difference for difference in study.differences if difference.measure == measure]
    figure = _chart(
        result_charts.differences_chart(found, study.runs[0].pooling), "Differences with intervals"
    )
    st.caption(
        "95% intervals: the thick bar over test pictures, a thin one over seeds. "
        "A difference is clear only if no bar crosses zero."
    )
    every = report.differences_table(study)
    _table(
        report.ReportTable(
            every.title, [row for row in every.rows if row["Measure"] == measures[measure]]
        )
    )
    _table(report.scores_table(study))
    _source(study.data, study.command)
    downloads.offer("differences", figure, rows=lambda: every.rows)


def caveats() -> None:
    """Why our figures stand beside the thesis's only as an indication."""
    with st.expander("How our figures differ from the thesis's"):
        st.markdown(
            f"""
- **Data.** The thesis scores validation pictures of the full sets. The bundled results come from
  subsets: a Pet set whose training masks are mostly model-labelled and whose test pictures are
  mostly three breeds, part of CIFAR-100, and 10 of Food-101's 101 classes, a far easier task.
- **Size.** Our networks are narrower, see smaller pictures and train for minutes, with other
  optimisers. Our classifier's head reads blocks 3 to 5, and its pooling is calibrated.
- **“mIoU” and “Dice”.** The thesis's threshold labels and probabilities at 0.5 and ignore the
  class, so a perfect and a wholly wrong prediction score alike. They cannot be compared, and are
  not quoted. Ours are the usual ones, over all test pixels.
- **Significance.** Its p-values treat the epochs of one run as samples. We pair by test picture
  and by seed.
- **Time.** CPU minutes count the training process's own work, which other programs on the
  computer barely change. For a run on a GPU, read wall minutes.

Quoted from {thesis.SOURCE}.
"""
        )
