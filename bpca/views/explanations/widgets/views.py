"""The three views of the Explanations page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from bpca.analysis import explanations, trust
from bpca.analysis.explanations import Explanation
from bpca.analysis.picture import Picture
from bpca.analysis.zones import Subject
from bpca.draw.charts import Charts
from bpca.draw.sheet import Sheet
from bpca.explain import METHODS
from bpca.explain.run import Request
from bpca.ui import charts, controls, downloads, jobs, sheet, stage, text
from bpca.views.explanations import captions, fidelity_charts, figures
from bpca.views.explanations.files import network_name
from bpca.views.explanations.widgets.zones import ClickableZone


@dataclass(frozen=True)
class Choices:
    """What all three views share."""

    picture: Picture
    subjects: Sequence[Subject]
    chosen: ClickableZone
    preset: str
    seed: int
    opacity: float

    @property
    def key(self) -> tuple:
        return tuple(s.key for s in self.subjects), self.chosen.zone, self.preset, self.seed

    def request(self, methods: Sequence[str] = tuple(METHODS)) -> Request:
        return explanations.request(methods, self.preset, self.subjects[0].side)

    def blank(self) -> list[Explanation]:
        """What to show until the first maps arrive."""
        return [explanations.blank(subject, self.chosen.zone) for subject in self.subjects]

    def show(self, drawn: Sheet) -> None:
        clicks = self.chosen
        with stage.part("maps"):
            sheet.show(
                drawn, "maps", opacity=self.opacity, on_click=clicks.on_click, marker=clicks.marker
            )


def compare(choices: Choices, methods: Sequence[str], sign: str, seeds: int) -> None:
    """The chosen methods, side by side across poolings."""
    subjects, zone, request = choices.subjects, choices.chosen.zone, choices.request(methods)
    key = choices, tuple(sorted(methods))
    work = partial(explanations.explain, subjects, [zone], request, choices.seed)
    with st.container(key="progress"):
        outcome = jobs.run(("explain", key), work, "Explaining")
        columns = outcome.value or choices.blank()
        if outcome.done and seeds > 1:
            numbers = range(choices.seed, choices.seed + seeds)
            repeat = partial(explanations.with_agreement, subjects, zone, request, numbers)
            columns = jobs.run(("agree", key, seeds), repeat, "Other seeds").value or columns
    drawn = figures.comparison(choices.picture, columns, methods, sign)
    choices.show(drawn)
    if outcome.done:
        arrays = partial(explanations.arrays, {each.pooling: each for each in columns})
        downloads.offer("explanations", drawn, opacity=choices.opacity, arrays=arrays)


def rank(choices: Choices) -> None:
    """Every method's fidelity on one network, and the curves behind it."""
    subject, zones = choices.subjects[0], [choices.chosen.zone]
    samples = trust.FIDELITY_SAMPLES[choices.preset]
    work = partial(trust.rank, subject, zones, choices.request(), choices.seed, samples)
    outcome = jobs.run(("rank", choices), work, "Ranking")
    [ranking] = outcome.value or [trust.Ranking(choices.blank()[0])]
    found = ranking.explanation
    with st.container():
        if ranking.scores:
            with stage.part("verdict"):
                _headline(captions.overall(ranking), found)
                charts.side_by_side(fidelity_charts.bar_charts(ranking))
                st.caption(text.plain(captions.deletion_caveat(ranking)))
            with stage.part("curves"):
                _curves(choices.picture, ranking)
    choices.show(figures.every_method(choices.picture, found))
    if ranking.scores:
        title = f"Fidelity of explanations of {found.zone}: {captions.network(found)}"
        note = f"{captions.overall(ranking)} {captions.deletion_caveat(ranking)}"
        figure = Charts(title, fidelity_charts.bar_charts(ranking), note)
        rows = partial(_with_network, ranking.rows(), subject)
        downloads.offer("ranking", figure, rows=rows, arrays=found.arrays)


def _headline(verdict: str, found: Explanation) -> None:
    about = f"Explaining {found.zone} with {captions.network(found)}."
    st.markdown(f"**{text.plain(verdict)}** {text.plain(about)}")


def _with_network(rows: list[dict[str, object]], subject: Subject) -> list[dict[str, object]]:
    return [row | {"network": network_name(subject.network)} for row in rows]


def _curves(picture: Picture, ranking: trust.Ranking) -> None:
    labels = {name: trust.LABELS[name] for name in ranking.scores}
    shares = {100 * step // trust.STEPS: step for step in range(trust.STEPS + 1)}
    with controls.toolbar("curves"):
        best = next(iter(ranking.ordered("insertion")))
        method = controls.choice("curve", "Curves of", labels, best, style="menu")
        percents = {share: f"{share}%" for share in shares}
        step = shares[controls.choice("share", "Pixels", percents, 30, style="slider", width=300)]
    chart, pictures = st.columns(2)
    with chart:
        alt = "The score as the most important pixels are deleted and inserted"
        charts.show(fidelity_charts.curves(ranking, method, step), alt)
    with pictures:
        sheet.show(figures.at_step(picture, ranking, method, step), "step")


def check(choices: Choices) -> None:
    """Every method on one network, and on the same network with random weights."""
    subject, zone = choices.subjects[0], choices.chosen.zone
    work = partial(trust.randomisation, subject, zone, choices.request(), choices.seed)
    outcome = jobs.run(("check", choices), work, "Checking")
    trained, untrained = outcome.value or choices.blank() * 2
    rows = trust.verdicts(trained, untrained) if outcome.done else []
    with st.container():
        if rows:
            with stage.part("verdict"):
                _outcomes(choices, trained, untrained)
    drawn = figures.before_and_after(choices.picture, trained, untrained)
    choices.show(drawn)
    if rows:
        rounded = [
            {k: f"{v:z.2f}" if isinstance(v, float) else v for k, v in r.items()} for r in rows
        ]
        with stage.part("table"):
            text.table(rounded, "How alike each method's maps are with trained and random weights")
        table = partial(_with_network, rows, subject)
        arrays = partial(explanations.arrays, {"trained": trained, "random": untrained})
        downloads.offer("check", drawn, opacity=choices.opacity, rows=table, arrays=arrays)


def _outcomes(choices: Choices, trained: Explanation, untrained: Explanation) -> None:
    """Who passes and who fails, and the clearest case of each."""
    alike = trust.likenesses(trained, untrained)
    failures = sum(each.verdict == trust.FAILS for each in alike.values())
    _headline(f"{failures} of {len(alike)} methods fail the check.", trained)
    groups = captions.outcomes(alike).items()
    st.markdown("  \n".join(f"**{verdict}:** {text.plain(names)}" for verdict, names in groups))
    if (cases := figures.clearest(choices.picture, trained, untrained)).rows:
        sheet.show(cases, "clearest", opacity=choices.opacity)
    if trained.target.ndim > 1:
        st.caption("A map can fail merely by marking the zone's place, which both networks share.")
