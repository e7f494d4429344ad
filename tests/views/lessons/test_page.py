"""The bundled lessons open, and their answers are what the library computes."""

import numpy as np
import pytest

from bpca.analysis import grids, maps, networks, windows
from bpca.analysis.bpca_steps import Fit
from bpca.analysis.shift import consistency, shifted
from bpca.analysis.shrink import shrink
from bpca.ui import guide, picker

LESSONS, PROBLEMS = guide.catalogue()
STEPS = [
    (name, number, step)
    for name, lesson in LESSONS.items()
    for number, step in enumerate(lesson.steps, start=1)
    if step.settings.get("network") != "vgg16" and step.page != "explanations"
]


def test_every_bundled_lesson_is_listed(open_page):
    assert not PROBLEMS
    assert sum(b.label.startswith("Start") for b in open_page("lessons").button) == len(LESSONS)


@pytest.mark.parametrize(("name", "number", "step"), STEPS, ids=[f"{n}-{k}" for n, k, _ in STEPS])
def test_a_step_sets_up_its_page_asks_and_then_reveals(open_page, finish, name, number, step):
    app = open_page(step.page, **step.settings, lesson=name, step=number)
    assert not app.warning and not app.error
    assert step.settings.keys() <= app.query_params.keys()
    assert not any("As you predicted" in text.value for text in app.markdown)
    app.button(key=f"lesson-guess-{step.choices.index(step.answer) + 1}").click().run()
    assert any("As you predicted" in text.value for text in finish(app).markdown)


@pytest.mark.parametrize("wrong", [{"lesson": "none"}, {"step": "9"}, {"guess": "7"}])
def test_a_wrong_place_in_a_lesson_falls_back_with_a_notice(open_page, wrong):
    app = open_page("how-pooling-works", **{"lesson": "3-shift", "step": "1"} | wrong)
    assert "cannot be used here" in app.warning[0].value


def outputs(step, name):
    """An operator's output on a step's grid, and on that grid moved by one cell."""
    source, side = step.settings["input"], int(step.settings.get("size", 8))
    edits = grids.read_edits(step.settings.get(f"edit-{source}", ""))
    values = grids.generated(source, side).edited(edits).values
    window = windows.Window(side, 2, 2)
    return [windows.pool(name, x, window).output for x in (values, shifted(values, 1))]


def test_the_answers_on_shifts():
    inside, across, noise = LESSONS["3-shift"].steps
    for step in (inside, across):
        for name in ("max", "avg"):
            assert step.answer == ("No" if np.array_equal(*outputs(step, name)) else "Yes")
    names = dict(zip(noise.choices, noise.settings["ops"].split(","), strict=True))
    assert noise.answer == max(names, key=lambda c: consistency(*outputs(noise, names[c]), 0))


def test_the_answers_on_bpcas_axis():
    spot, stripes = (
        Fit.of(grids.generated(step.settings.get("input", "spot"), 8).values[None], 2, 2).axis
        for step in LESSONS["4-how-bpca-works"].steps[:2]
    )
    np.testing.assert_allclose(spot, 0.5, atol=0.05)
    np.testing.assert_allclose(stripes * np.sign(stripes[0, 0]), [[0.5, -0.5]] * 2, atol=0.05)


def test_the_answers_on_the_photo():
    picture = picker.sample("kitten")
    most, mean, scores = (np.asarray(shrink(picture, n, 2), float) for n in ("max", "avg", "bpca"))
    assert most.mean() > mean.mean()
    assert np.abs(scores - mean).mean() < np.abs(scores - most).mean() / 2
    choices = [
        maps.Choice("same", networks.find("unet-max"), n) for n in ("max", "avg", "subsample")
    ]
    columns = maps.compare(picture, choices).columns
    assert max(columns, key=lambda column: column.blocks[0].kept.structure).name == "avg"
