"""Every bundled step's typed answer is what its page shows."""

import re
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import ndimage

from bpca.models.vgg import weights_path
from bpca.ui import board, charts, guide, sheet, text

STEPS = {
    f"{name[0]}.{number}": (name, number, step)
    for name, lesson in guide.catalogue()[0].items()
    for number, step in enumerate(lesson.steps, start=1)
    if step.settings.get("view") not in ("rank", "check")  # Slow: `test_present.py` judges them.
}


@dataclass
class Shown:
    """What the page's last run drew."""

    app: object = None
    board: object = None
    sheets: dict = field(default_factory=dict)
    tables: list = field(default_factory=list)
    charts: dict = field(default_factory=dict)

    def panels(self, key=None):
        row = (self.sheets[key] if key else next(iter(self.sheets.values()))).rows[0]
        return {panel.title: panel for panel in row.panels}

    def words(self):
        return " ".join(element.value for element in self.app.markdown).replace("\\", "")


def best(scores, pick=max):
    assert list(scores.values()).count(pick(scores.values())) == 1
    return pick(scores, key=scores.get)


def figure(caption):
    return float(re.search(r"−?[\d.]+", caption)[0].replace("−", "-"))


def pixels(panel):
    return np.asarray(panel.image.convert("L"), float)


def brightened(shown):
    original = pixels(shown.sheets["home"].rows[0].lead).mean()
    gains = {name: pixels(shown.panels()[name]).mean() - original for name in ("Max", "Average")}
    return " ".join(name for name, gain in gains.items() if gain > 10) or "Neither"


def line_keeper(shown):
    numbers = shown.board.numbers
    kept = [n for n in ("max", "avg") if numbers[n].max() == numbers["input"].max()]
    return {("max",): "Max", ("avg",): "Average", ("max", "avg"): "Both"}[tuple(kept)]


def dark_line(shown):
    left = np.ptp(shown.board.numbers["max"]) / np.ptp(shown.board.numbers["input"])
    return {0: "Erases it", 1: "Keeps it"}.get(left, "Fades it")


def reached(shown):
    [count] = {np.count_nonzero(each) for each in shown.board.numbers["max-gradients"]}
    return {1: "One", 2: "Two", 4: "All four"}[count]


def disagreement(shown):
    masks = np.stack([p.overlay for p in shown.panels("segmentation-overlays").values()])
    split, dog = (masks != masks[0]).any(axis=0), masks[0] != masks[0, 0, 0]
    from_outline = ndimage.distance_transform_edt(dog) + ndimage.distance_transform_edt(~dog)
    outline = from_outline < 0.05 * max(dog.shape)
    if outline[split].mean() > max(0.8, 1.5 * outline.mean()):
        return "Along its outline"
    return "Inside the dog" if dog[split].mean() > 0.8 else "All over"


def changes(shown):
    numbers = shown.board.numbers
    [same] = {np.array_equal(numbers[n], numbers[f"{n}-shifted"]) for n in ("max", "avg")}
    return "No" if same else "Yes"


def axis(shown):
    weights = shown.board.numbers["axis"] * np.sign(shown.board.numbers["axis"][0, 0])
    patterns = {"All about equally": [0.5, 0.5], "Left against right": [0.5, -0.5]}
    return " ".join(n for n, row in patterns.items() if np.allclose(weights, row, atol=0.05))


def lookalike(shown):
    panels = shown.panels()
    gaps = {
        n: np.abs(pixels(panels[n]) - pixels(panels["BPCA"])).mean() for n in ("Max", "Average")
    }
    return best(gaps, min) if min(gaps.values()) < max(gaps.values()) / 2 else "Neither"


def sees_espresso(column, otherwise="No"):
    def judge(shown):
        first = shown.tables[0][0]
        assert first["Max"].startswith("espresso")
        return "Yes" if first[column].startswith("espresso") else otherwise

    return judge


def raw_scale(shown):
    sizes = {name: np.abs(panel.cells.values).max() for name, panel in shown.panels().items()}
    ratio = sizes["BPCA"] / sizes["Max"]
    return "Much smaller" if ratio < 1 / 2 else "Much larger" if ratio > 2 else "About the same"


def published_row(shown):
    rows = shown.board.rows[1].panels[0]
    [channels] = {len(set(row)) for row in np.reshape(rows.fills, (-1, rows.columns))}
    return {1: "One window of one channel", 4: "One pixel of four channels"}[channels]


def maps_agree(shown):
    overlays = [panel.overlay.convert("RGBA") for panel in shown.panels().values()]
    marked = [np.ravel(each.getchannel("A").resize((64, 64))) for each in overlays]
    assert len(marked) == 3
    return "Yes, closely" if np.corrcoef(marked).min() > 0.8 else "Only roughly"


def masks_differ(shown):
    masks = np.stack([panel.overlay for panel in shown.panels().values()])
    return "Hardly" if (masks == masks[0]).all(axis=0).mean() > 0.9 else "Yes, plainly"


def by_caption(pick):
    return lambda shown: best({n: figure(p.caption) for n, p in shown.panels().items()}, pick)


def at_the_rule(chart):
    [place] = [shape.x0 for shape in chart.layout.shapes if shape.opacity]
    return {trace.name: trace.y[place] for trace in chart.data if trace.name}


def control(shown):
    plain = at_the_rule(shown.charts["Trained in good light only"])
    gaps = {n: abs(plain["Standardised average"] - plain[n]) for n in ("Average", "BPCA")}
    return "About as well as BPCA" if gaps["BPCA"] < gaps["Average"] / 3 else "As badly as before"


def solvers(shown):
    [row] = shown.tables[0]
    names = [name for name in ("Max", "Average", "BPCA") if figure(row[name]) > 85]
    return "All three" if len(names) == 3 else " ".join(names)


JUDGES = {
    "1.1": lambda shown: str(shown.board.numbers["max"].size),
    "1.2": brightened,
    "1.3": by_caption(max),
    "2.1": line_keeper,
    "2.2": dark_line,
    "2.3": reached,
    "2.4": disagreement,
    "3.1": changes,
    "3.2": changes,
    "3.3": lambda shown: best({p.title: figure(p.caption) for p in shown.board.rows[0].panels}),
    "4.1": axis,
    "4.2": axis,
    "4.3": lookalike,
    "5.1": sees_espresso("BPCA"),
    "5.2": raw_scale,
    "5.3": sees_espresso("BPCA", "No, it needs retraining"),
    "5.4": sees_espresso("BPCA (published)"),
    "5.5": published_row,
    "6.1": maps_agree,
    "7.1": masks_differ,
    "7.2": by_caption(min),
    "7.3": by_caption(max),
    "7.4": lambda shown: best(at_the_rule(next(iter(shown.charts.values())))),
    "7.5": control,
    **dict.fromkeys(("8.1", "8.2", "8.3", "8.4"), solvers),
}


@pytest.mark.parametrize("code", STEPS)
def test_the_answer_is_what_the_page_shows(code, finished_page, monkeypatch):
    name, number, step = STEPS[code]
    if step.settings.get("network") == "vgg16" and weights_path() is None:
        pytest.skip("VGG-16 is not downloaded.")
    shown = Shown()
    monkeypatch.setattr(sheet, "show", lambda drawn, key, **_: shown.sheets.update({key: drawn}))
    monkeypatch.setattr(board, "show", lambda drawn, *_, **__: setattr(shown, "board", drawn))
    monkeypatch.setattr(charts, "show", lambda chart, alt: shown.charts.update({alt: chart}))
    monkeypatch.setattr(text, "table", lambda rows, _: shown.tables.append(rows))
    guess = step.choices.index(step.answer) + 1
    shown.app = finished_page(step.page, **step.settings, lesson=name, step=number, guess=guess)
    assert not shown.app.warning
    assert "As you predicted" in shown.words()
    assert JUDGES[code](shown) == step.answer
