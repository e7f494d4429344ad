import base64
import json
import re
from xml.etree import ElementTree

import numpy as np

from bpca.draw.charts import frame
from bpca.pooling import register_pooling
from bpca.views.playground import figures, live_chart
from bpca.views.playground.race import STEPS, Setup, run


def curves(app):
    (chart,) = (part.proto.body for part in app.get("html") if '"bp-curves"' in part.proto.body)
    return chart


def legend(app):
    return re.findall(r">([^<]+)</span>", curves(app))


def drawing(chart):
    return ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]+)', chart)[1]))


def stages_drawn(app):
    return len(drawing(curves(app)).find("{*}polyline").get("points").split())


def test_a_curve_meets_the_grid_line_of_its_value():
    chart = frame({"title": "x", "range": [0, 200]}, {"title": "y", "range": [0.38, 1.02]})
    chart.add_scatter(x=[0, 200], y=[0.6, 1], name="<b>", line={"color": "red", "width": 1})
    page = live_chart.as_html(chart, "")
    svg = drawing(page)
    labels = [text.text for text in svg.findall("{*}text") if text.text.endswith("%")]
    lines = dict(zip(labels, (path.get("d") for path in svg.findall("{*}path")), strict=True))
    (left, low), (right, high) = (
        p.split(",") for p in svg.find("{*}polyline").get("points").split()
    )
    assert lines["60%"] == f"M{float(left):g} {low}H{float(right):g}"
    assert f" {high}H" in lines["100%"] and float(high) < float(low)
    assert "<b>" not in page


def test_the_page_plays_every_step_and_ends_on_the_commands_numbers(finished_page, bpca):
    settings = {"task": "static", "noise": 0.1, "shift": 1, "window": 4, "seed": 5}
    app = finished_page("playground", **settings, ops="max,none", **{"global": 1})
    assert not app.warning
    while app.button(key="play").label == "Pause":
        app.run()
    words = [f"--{name}={value}" for name, value in settings.items()]
    _, out, _ = bpca("playground", *words, "--pooling=max", "--global-pooling", "--json")
    mean = np.mean([row["accuracy"] for row in json.loads(out)["runs"]])
    assert legend(app)[0] == f"Max {mean:.0%}" and legend(app)[1].startswith("No pooling")

    app.select_slider[0].set_value(STEPS[1]).run()
    assert stages_drawn(app) == 2
    assert stages_drawn(app.button(key="play").click().run()) == 3
    assert stages_drawn(app.run()) == 4
    app.button(key="play").click().run()
    assert stages_drawn(app.run()) == 4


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
