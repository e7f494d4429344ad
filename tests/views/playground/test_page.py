import json

import numpy as np
import pytest

from bpca.pooling import register_pooling
from bpca.ui import guide
from bpca.views.playground import figures
from bpca.views.playground.network import Design
from bpca.views.playground.race import STEPS, Setup, run


def legend(app):
    (chart,) = app.get("plotly_chart")
    return [trace["name"] for trace in json.loads(chart.proto.spec)["data"] if "name" in trace]


def test_the_page_plays_every_step_and_ends_on_the_commands_numbers(finished_page, bpca):
    settings = {"task": "static", "noise": 0.1, "shift": 1, "window": 4, "seed": 5}
    app = finished_page("playground", **settings, ops="max,none", **{"global": 1})
    assert not app.warning
    app.select_slider[0].set_value(STEPS[-1]).run()
    words = [f"--{name}={value}" for name, value in settings.items()]
    _, out, _ = bpca("playground", *words, "--pooling=max", "--global-pooling", "--json")
    mean = np.mean([row["accuracy"] for row in json.loads(out)["runs"]])
    assert legend(app)[0] == f"Max {mean:.0%}" and legend(app)[1].startswith("No pooling")

    app.button(key="play").click().run()
    steps = [app.select_slider[0].value] + [app.run().select_slider[0].value for _ in range(2)]
    assert steps == list(STEPS[:3])
    app.button(key="play").click().run()
    assert app.run().select_slider[0].value == STEPS[2]


def test_the_panels_show_the_pooled_pictures_and_the_mistakes(own_layer):
    setup = Setup("fog", seeds=range(1))
    race = run(setup, ["max", register_pooling(own_layer("Raises"))])
    _, test = setup.examples(0)
    pooled, wrong = figures.networks(race, test).rows

    def tile(panel, row, side):
        grey = np.asarray(panel.image.convert("L")) / 255
        return grey[84 * row : 84 * row + 80 : 80 // side, : 80 : 80 // side]

    for label in (0, 1):
        largest = test.pictures[label].numpy().reshape(8, 2, 8, 2).max((1, 3))
        np.testing.assert_allclose(tile(pooled.panels[0], label, 8), largest, atol=0.01)
    worst = race.scores["max"][-1][0].mistakes[0]
    np.testing.assert_allclose(tile(wrong.panels[0], 0, 16), test.pictures[worst, 0], atol=0.01)
    assert test.labels[worst] == 0 and "It said: Large" in wrong.panels[0].caption
    assert pooled.panels[1].caption == "Raises failed. ValueError: needs *eight* channels"


def test_a_page_whose_only_layer_fails_still_opens(finished_page, own_layer):
    app = finished_page("playground", ops=register_pooling(own_layer("Pair")))
    assert legend(app) == ["Guessing"]


@pytest.mark.parametrize("step", guide.catalogue()[0]["8-which-pooling-when"].steps)
def test_the_lessons_answers(step):
    design = Design(convolutions="convolutions" in step.settings)
    setup = Setup(step.settings.get("task", Setup().task), design=design, seeds=range(1))
    labels = {"max": "Max", "avg": "Average", "bpca": "BPCA"}
    race = run(setup, list(labels))
    solvers = [label for name, label in labels.items() if race.accuracy(name)[-1] > 0.85]
    assert solvers == (list(labels.values()) if step.answer == "All three" else [step.answer])
