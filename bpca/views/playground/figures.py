"""A race as pictures, curves and a table."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from PIL import Image

from bpca.draw.charts import GREY, frame
from bpca.draw.colours import Scale
from bpca.draw.findings import Findings, run_rows, spread
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.views.playground.network import operator
from bpca.views.playground.race import SHOWN, STEPS, Race, Score, Setup
from bpca.views.playground.tasks import TASKS, TEST, Examples

DESIGNED = "The tasks were designed to show these differences. On photos they are far smaller."

_TILE, _GAP = 80, 4  # A picture's side divides a tile's, so its pixels come out even.
_CLEAR = "#FFFFFF00"
_EMPTY = Image.new("RGBA", (_TILE, _TILE), "#DDDDDD30")
_BRIGHTNESS = Scale(0, 1, "brightness", "grey")
_SCORES = Scale(-3, 3, "standardised", "diverging")


def _mosaic(rows: Sequence[Sequence[Image.Image]]) -> Image.Image:
    """Rows of up to SHOWN tiles, on a clear ground."""
    pitch = _TILE + _GAP
    mosaic = Image.new("RGBA", (SHOWN * pitch - _GAP, len(rows) * pitch - _GAP), _CLEAR)
    for y, row in enumerate(rows):
        for x, picture in enumerate([*row, *[_EMPTY] * (SHOWN - len(row))]):
            mosaic.paste(picture, (x * pitch, y * pitch))
    return mosaic


def _tile(maps: np.ndarray, scale: Scale) -> Image.Image:
    """One picture's (C, H, W) maps, laid out in a square with thin lines between them."""
    across = int(np.ceil(len(maps) ** 0.5))
    tile, side = Image.new("RGBA", (_TILE, _TILE), _CLEAR), max(_TILE // across, 2)
    size = (side - 1, side - 1) if across > 1 else (side, side)
    for place, values in enumerate(maps):
        painted = scale.paint(values).resize(size, Image.Resampling.NEAREST).convert("RGBA")
        tile.paste(painted, (place % across * side, place // across * side))
    return tile


def _paint(maps: np.ndarray, scale: Scale) -> list[Image.Image]:
    return [_tile(one, scale) for one in maps]


def pictures(setup: Setup, training: Examples, test: Examples) -> Sheet:
    """A few of each class, from the training pictures and from the test pictures."""
    task, panels = TASKS[setup.task], []
    for purpose, (values, _) in {"Training": training, "Test": test}.items():
        for label, name in enumerate(task.classes):
            strip = _mosaic([_paint(values[label : 2 * SHOWN : 2].numpy(), _BRIGHTNESS)])
            alt = f"{purpose} pictures of “{name}”"
            panels.append(Panel(strip, f"{purpose}: {name}", alt, given=True))
    return Sheet(task.question, [SheetRow(panels)], aspect=strip.width / strip.height)


def _scales(race: Race) -> dict[str, Scale]:
    """Standardised outputs share one scale, and those in the input's units another."""
    plain = [name for name in race.scores if not operator(name).signed]
    shared = _BRIGHTNESS
    if plain and race.setup.design.convolutions:
        shared = Scale.shared((race.scores[name][-1][0].maps for name in plain), "response")
    return {name: shared if name in plain else _SCORES for name in race.scores}


def _column(race: Race, name: str, score: Score, test: Examples, scale: Scale) -> list[Panel]:
    classes, about = TASKS[race.setup.task].classes, operator(name)
    maps, worst = _paint(score.maps, scale), score.mistakes[:SHOWN]
    mistaken = _paint(test.pictures.numpy()[worst], _BRIGHTNESS)
    verdict = f"{len(score.mistakes)} of {TEST} wrong"
    if len(worst):
        verdict += "\nIt said: " + ", ".join(classes[1 - test.labels[place]] for place in worst)
    pooled = _mosaic([maps[::2], maps[1::2]])
    wrong = _mosaic([mistaken, _paint(score.mistake_maps, scale)])
    return [
        Panel(pooled, about.label, f"Test pictures after {about.label}", about.colour),
        Panel(wrong, about.label, f"Mistakes with {about.label}", about.colour, verdict),
    ]


def _failed_column(race: Race, name: str) -> list[Panel]:
    about, blank = operator(name), _mosaic([[], []])
    captions = (race.failures[name], "")
    return [Panel(blank, about.label, "No result", about.colour, text) for text in captions]


def networks(race: Race, test: Examples) -> Sheet:
    """What each operator's first network sees, and what it gets wrong, at the latest step."""
    scales, task = _scales(race), TASKS[race.setup.task]
    columns = [
        _column(race, name, race.scores[name][-1][0], test, scales[name])
        if name in race.scores
        else _failed_column(race, name)
        for name in race.poolings
    ]
    pooled, wrong = zip(*columns, strict=True)
    order = "“{}” above, “{}” below".format(*task.classes)
    if race.setup.design.convolutions:
        order += "; a map a filter"
    rows = [
        SheetRow(pooled, "After pooling", order, legends=list(dict.fromkeys(scales.values()))),
        SheetRow(wrong, "Surest mistakes", "the picture above, its pooled map below"),
    ]
    title = f"{task.label}, seed {race.setup.seeds[0]}, after {race.steps[-1]} steps"
    return Sheet(title, rows, aspect=pooled[0].image.width / pooled[0].image.height)


def curves(race: Race) -> go.Figure:
    """Each operator's test accuracy: a thin line for each seed, and a thick one for their mean."""
    lowest = min([0.4, *(race.accuracy(name).min() for name in race.scores)])
    x = {"title": "Training steps", "range": [0, STEPS[-1]]}
    y = {"title": "Test pictures right", "tickformat": ".0%", "range": [lowest - 0.02, 1.02]}
    chart = frame(x, y, 290)
    for name in race.scores:
        about, accuracy = operator(name), race.accuracy(name)
        shared = {"x": race.steps, "mode": "lines", "legendgroup": name}
        thin = {"line": {"color": about.colour, "width": 1}, "opacity": 0.4, "hoverinfo": "skip"}
        for one in accuracy.T:
            chart.add_scatter(y=one, showlegend=False, **thin, **shared)
        mean, thick = accuracy.mean(1), {"color": about.colour, "width": 3}
        chart.add_scatter(y=mean, name=f"{about.label} {mean[-1]:.0%}", line=thick, **shared)
    guessing = {"color": GREY, "dash": "dot", "width": 1}
    ends = {"x": [0, STEPS[-1]], "y": [0.5, 0.5]}
    return chart.add_scatter(name="Guessing", mode="lines", line=guessing, **ends)


def findings(races: Sequence[Race]) -> Findings:
    """Races on different tasks: their curves, and every network's latest accuracy."""
    table, numbers = [], []
    for race in races:
        row = {"Task": TASKS[race.setup.task].label}
        for name in race.poolings:
            row[operator(name).label] = "failed"
            if name in race.scores:
                final = race.accuracy(name)[-1]
                row[operator(name).label] = spread(final)
                runs = run_rows("seed", race.setup.seeds[0], accuracy=final)
                numbers += [{"task": race.setup.task, "pooling": name} | run for run in runs]
        table.append(row)
    seeds = races[0].setup.seeds
    which = f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
    note = f"Per cent of {TEST} test pictures, mean ± deviation over {which}. {DESIGNED}"
    charts = {TASKS[race.setup.task].label: curves(race) for race in races}
    return Findings("Which pooling, when?", [charts], table, numbers, note)
