"""The Explanations page, without a browser."""

import json
import re

import numpy as np
import pytest
from PIL import Image

from bpca import cache
from bpca.analysis import explanations, networks, zones
from bpca.analysis.picture import Picture
from bpca.explain import METHODS, Attribution, Progress
from bpca.models.vgg import weights_path
from bpca.paths import ASSETS
from bpca.progress import silent
from bpca.ui import downloads
from bpca.ui.picker import sample
from bpca.views.explanations.figures import comparison
from bpca.views.explanations.widgets import opening


@pytest.fixture
def finished(open_page, tiny):
    """The page once its jobs have ended."""

    def run(**query):
        app = open_page("explanations", **{"network": f"run:{tiny}"} | query)
        while app.session_state.waiting:
            app.session_state.job.done.wait(60)
            app.run()
        assert not app.exception and not app.warning
        return app

    return run


def rows(app, title):
    sent = (json.loads(component.proto.json) for component in app.get("bidi_component"))
    return next(data["rows"] for data in sent if data.get("title", "").startswith(title))


def test_operators_stand_side_by_side_on_one_scale_and_lime_reports_on_itself(finished):
    lime, gradients = rows(finished(seeds=2), "What the prediction of “pet”")
    for row in (lime, gradients):
        titles = [panel["title"] for panel in row["panels"]]
        assert titles == ["Max", "Average (swapped in)", "BPCA (swapped in)"]
        assert len(row["legends"]) == 1 and None not in [p["overlay"] for p in row["panels"]]
    for panel in gradients["panels"]:
        assert float(re.search(r"Sum \S+ of \S+: (\S+)% off", panel["caption"])[1]) <= 5
    for words in ("superpixels", "Fit: R²", "Over 2 seeds: r"):
        assert all(words in panel["caption"] for panel in lime["panels"])


def test_the_ranking_names_winners_and_the_curves_follow_the_link(finished):
    app = finished(view="rank", curve="random", share=100)
    *bars, curves = (json.loads(chart.proto.spec)["data"] for chart in app.get("plotly_chart"))
    assert len(bars) == 3 and all({"Random map", "RISE"} <= set(chart[0]["y"]) for chart in bars)
    assert sum("is better" in text.value for text in app.markdown) == 3
    [step] = rows(app, "Deletion and insertion by Random map")
    deleted, inserted = (panel["caption"] for panel in step["panels"])
    assert deleted == f"Top 100% blackened: score {curves[2]['y'][0]:#.2g}"
    assert inserted == f"Only the top 100%: score {curves[0]['y'][0]:#.2g}"


def test_the_check_shows_every_method_with_both_sets_of_weights(finished):
    app = finished(view="check")
    shown = rows(app, "Explaining “pet” with trained and random weights")
    random = [panel for row in shown if row["label"] == "Random weights" for panel in row["panels"]]
    assert [panel["title"] for panel in random] == [method.label for method in METHODS.values()]
    assert "\nLikeness " in random[0]["caption"] and "1.00" not in random[0]["caption"]
    failures = [panel["title"] for panel in random if panel["caption"].startswith("Fails")]
    assert any(text.value.startswith(f"**{len(failures)} of ") for text in app.markdown)
    [cases] = (row["panels"] for row in rows(app, "The clearest cases"))
    for before, after in zip(cases[::2], cases[1::2], strict=True):
        assert (
            after["caption"] == next(p for p in random if p["title"] == before["title"])["caption"]
        )


def test_the_class_and_the_point_stay_with_their_picture(finished):
    query = {"ops": "max", "methods": "saliency", "zone": "piece", "at": "0.2,0.2"}
    app = finished(**query, **{"class": "[b]ghost"})
    assert {"class", "at"} <= set(app.run().query_params)
    app.session_state.state.shared["picture"] = "dog"  # As the picker does.
    assert not {"class", "at"} & set(app.run().query_params)


def test_the_command_writes_the_maps_that_the_page_offers(
    finished, bpca, tiny, tmp_path, monkeypatch
):
    offered, names = {}, "occlusion,lime,integrated-gradients"
    monkeypatch.setattr(downloads, "offer", lambda *_, arrays, **__: offered.update(arrays()))
    pooling = networks.find(tiny).pooling
    finished(ops=pooling, methods=names)
    options = ["--checkpoint", tiny, "--method", names, "--preset", "quick", "--no-fidelity"]
    bpca("explain", ASSETS / "samples/kitten.jpg", "--out", tmp_path / "out", *options)
    for name in [*names.split(","), "target"]:
        written = np.load(tmp_path / f"out/kitten_pet_{name}.npy")
        np.testing.assert_array_equal(written, offered[f"{pooling}_{name}"])


def test_the_page_opens_on_what_was_prepared(open_page, monkeypatch):
    """Each stream is cut short, and every one that the page starts was started before."""
    started = []

    def sketch(model, image, targets, methods, seed, **_):
        started.extend(methods)
        maps = dict.fromkeys(methods, Attribution(image[:1]))
        yield Progress(1, next(iter(methods)), maps, True, frozenset(methods))

    monkeypatch.setattr(explanations, "stream", sketch)
    cache.forget()
    try:
        opening.prepare(silent)
        assert len(started) == 6
        app = open_page("explanations")
        if app.session_state.waiting:
            app.session_state.job.done.wait(60)
        assert len(started) == 6 and len(rows(app.run(), "What the prediction")) == 2
    finally:
        cache.forget()


@pytest.mark.parametrize(
    ("view", "title"), [("maps", "What"), ("rank", "Every"), ("check", "Explaining")]
)
def test_an_empty_zone_says_so(finished, view, title):
    app = finished(view=view, ops="max", **{"class": "[b]ghost"})
    panels = [panel for row in rows(app, title) for panel in row["panels"]]
    assert all(p["caption"].startswith("Empty zone") and p["overlay"] is None for p in panels)


def test_a_black_picture_has_an_all_zero_map_that_says_so(tiny):
    black = Picture.of(Image.new("RGB", (32, 32)), "black")
    subject = zones.predict(networks.load(networks.find(tiny)), black)
    found = explanations.explain([subject], [zones.Zone(0)], {"gradient-input": {}})
    [panel] = comparison(black, found, ["gradient-input"], "both").rows[0].panels
    assert panel.caption.startswith("All-zero map") and panel.overlay is None


def test_networks_of_two_sizes_get_patches_of_one_share(tiny):
    subjects = [
        zones.predict(networks.load(networks.find(name)), sample("kitten"))
        for name in ("unet-max", tiny)
    ]
    assert explanations.passes(subjects, {"occlusion": {"patch": 64, "stride": 32}}) == 2 * (1 + 9)


def test_a_request_past_the_limit_is_refused_with_its_estimate(finished):
    app = finished(preset="thesis", methods="rise,sobol", ops="max,avg,bpca,lp,mixed,subsample")
    assert "passes of the model\\, roughly" in app.error[0].value


def test_changing_the_picture_cancels_the_work(open_page):
    app = open_page("explanations", preset="thesis", methods="sobol", ops="max")
    job = app.session_state.job
    app.query_params.update({"picture": "dog", "methods": "saliency"})
    app.run()
    assert job.done.wait(30) and "stopped" in str(job.error) and job.fraction < 0.5


@pytest.mark.skipif(weights_path() is None, reason="VGG-16 is not downloaded.")
def test_a_classifier_offers_its_top_five_and_any_class_by_name(finished):
    query = {"network": "vgg16", "picture": "dog", "ops": "max", "methods": "grad-cam"}
    app = finished(**query, **{"class": "tabby"})
    offered = next(menu for menu in app.selectbox if menu.label == "Class").options
    assert offered[0].startswith("German shepherd (") and len(offered) == 1000
    assert sum(label.endswith("%)") for label in offered) == 5
    assert rows(app, "What the prediction of “tabby”")[0]["panels"][0]["caption"]
