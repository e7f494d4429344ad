"""The three trainers' curves and table, and E-ELM against plain ELM."""

import numpy as np
import plotly.graph_objects as go

from bpca.cache import cached
from bpca.draw.charts import GREY, dot_plot, frame
from bpca.draw.findings import PERCENT, Findings, add_runs, run_rows, spread
from bpca.labs.evolution import elm
from bpca.labs.evolution.dataset import breast_cancer
from bpca.labs.evolution.figures import BANDS, EVOLVED_COLOUR, RIVAL_COLOUR
from bpca.labs.evolution.trainers import POPULATION, PUBLISHED, TRAINERS, Mark, Quoted, Race

_COLOURS = dict(zip(TRAINERS, (EVOLVED_COLOUR, RIVAL_COLOUR, GREY), strict=True))
_HEIGHT = 300


def _curves(race: Race, measure: str, y: dict[str, str]) -> go.Figure:
    ticks = [100, 1000, 10_000, 100_000]
    x = {
        "title": "Evaluations",
        "type": "log",
        "range": np.log10([POPULATION, race.budget]).tolist(),
    }
    chart = frame(x | {"tickvals": ticks, "ticktext": [f"{n:,}" for n in ticks]}, y, _HEIGHT)
    for name, marks in race.marks.items():
        spent, values = zip(*((m.evaluations, getattr(m, measure)) for m in marks), strict=True)
        add_runs(chart, TRAINERS[name], _COLOURS[name], spent, values)
    return chart


def _column(ours: Mark) -> dict[str, str]:
    return {
        "Accuracy %": spread(ours.accuracy),
        "Best split %": f"{100 * ours.accuracy.max():.1f}",
        "Type I error %": spread(ours.type_i),
        "Type II error %": spread(ours.type_ii),
        "Evaluations": f"{ours.evaluations:,}",
        "Seconds, all splits": f"{ours.seconds:.1f}",
    }


def _quoted(theirs: Quoted) -> dict[str, str]:
    return {
        "Published accuracy %": f"{100 * theirs.accuracy:.1f}",
        "Published type I / II %": f"{100 * theirs.type_i:.1f} / {100 * theirs.type_ii:.1f}",
        "Published evaluations": f"{theirs.evaluations:,}",
        "Published seconds": f"{theirs.seconds:,}",
    }


@cached
def race_findings(race: Race) -> Findings:
    """Each trainer so far. Published figures stand only under the breast cancer data."""
    last = {name: marks[-1] for name, marks in race.marks.items()}
    scores = {TRAINERS[name]: mark.accuracy for name, mark in last.items()}
    dots = dot_plot(scores, {TRAINERS[n]: c for n, c in _COLOURS.items()}, "Accuracy")
    charts = {
        "Loss on training rows": _curves(race, "loss", {"title": "Loss", "rangemode": "tozero"}),
        "Accuracy on test rows": _curves(race, "accuracy", PERCENT),
        "One dot a split": dots.update_layout(height=_HEIGHT),
    }
    columns, source = {TRAINERS[name]: _column(mark) for name, mark in last.items()}, ""
    if race.data.key == breast_cancer().key:
        for name in last:
            columns[TRAINERS[name]] |= _quoted(PUBLISHED[name])
        source = (
            " The published figures are Sexton, Dorsey and Johnson's, on other breast cancer data "
            "and another computer."
        )
    return Findings(
        f"Three ways to train a {race.network.inputs}-{race.network.hidden}-1 network, over "
        f"{len(last['ga'].accuracy)} splits",
        [charts],
        [{"Measure": row} | {n: c[row] for n, c in columns.items()} for row in columns["GA"]],
        [row for n, m in last.items() for row in run_rows("split", trainer=n, **m._asdict())],
        f"{race.data.summary} Type I calls a negative positive, and type II misses a positive."
        f"{source} {BANDS}",
    )


@cached
def machine_findings(found: elm.Machines) -> Findings:
    """Accuracy against the number of hidden units."""
    chart = frame({"title": "Hidden units", "type": "log", "tickvals": elm.SIZES}, PERCENT, 340)
    kinds = {"Plain ELM": found.plain, "E-ELM": found.evolved}
    for (name, sizes), colour in zip(kinds.items(), (GREY, EVOLVED_COLOUR), strict=True):
        add_runs(chart, name, colour, list(sizes), list(sizes.values()))
    table = [
        {"Hidden units": str(size)}
        | {f"{name} %": spread(own[size]) if size in own else "" for name, own in kinds.items()}
        for size in elm.SIZES
    ]
    numbers = [
        row
        for name, sizes in kinds.items()
        for size, values in sizes.items()
        for row in run_rows("split", machine=name, hidden=size, accuracy=values)
    ]
    return Findings(
        f"E-ELM against plain ELM, over {len(found.plain[1])} splits",
        [{"Accuracy on test rows": chart}],
        table,
        numbers,
        f"{found.data.summary} A plain ELM is one least-squares fit, and an E-ELM costs "
        f"{elm.BUDGET} of them. {BANDS}",
    )
