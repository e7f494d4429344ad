"""The Results page, on the bundled result files."""

import re

import numpy as np
import pytest

from bpca.analysis import claims, overview, results, robustness
from bpca.analysis.paired import Difference
from bpca.checkpoints import available_checkpoints
from bpca.data.changes import conditions
from bpca.draw.charts import Charts
from bpca.draw.export import export
from bpca.views.results.overview import chart
from bpca.views.results.result_charts import headline_chart

FAMILIES = ("unet", "unetlike", "vggunet", "cifar100", "food")


def tables(app):
    bodies = (html.proto.body for html in app.get("html") if "<table" in html.proto.body)
    return re.sub(r' data-name="[^"]*"', "", "".join(bodies))


@pytest.mark.parametrize("view", ["when", "verdicts", "runs", "phases", "comparisons"])
def test_each_view_draws_charts_and_tables(open_page, view):
    app = open_page("results", view=view)
    assert not (app.warning or app.error or app.info)
    assert app.get("plotly_chart") and tables(app)


def test_the_charts_download_with_their_gaps():
    runs, studies = results.trainings()[0], results.comparisons()[0]
    bars = headline_chart(claims.headlines(runs, studies))
    gaps = chart(overview.outcomes(runs, studies, [], {}))
    drawn = export(Charts("Both", {"Bars": bars, "Gaps": gaps}), "svg").decode()
    assert "16.1%" in drawn and "Pretrained" in drawn and "nan%" not in drawn


def test_the_scores_shown_are_those_of_the_test_pictures_tallies(open_page):
    run = results.trainings()[0]["unet-bpca"]
    right, true, _ = run.test.tallies.sum(axis=(0, 2))
    assert f"{100 * right / true:.2f}" in tables(open_page("results", view="runs"))


def test_every_family_is_bundled_with_each_pooling():
    names = {f"{family}-{pooling}" for family in FAMILIES for pooling in ("max", "avg", "bpca")}
    assert names <= available_checkpoints().keys()


@pytest.mark.parametrize(
    ("gap", "ends", "claimed", "expected"),
    [
        (-0.2, (-0.3, -0.1), -0.3, "Held"),
        (0.02, (0.01, 0.03), 0, "Held"),
        (-0.02, (-0.03, -0.01), -0.3, "Did not hold"),
        (0.0, (-0.1, 0.1), -0.3, "Did not hold"),
        (0.02, (0.01, 0.03), -0.3, "Did not hold"),
        (-0.02, (-0.03, -0.01), 0, "Did not hold"),
        (-0.1, (-0.19, -0.01), -0.3, "Unclear"),
        (-0.2, (-0.5, 0.1), -0.3, "Unclear"),
        (0.01, (-0.01, 0.03), 0, "Unclear"),
    ],
)
def test_a_claim_holds_if_half_its_gap_is_found_and_falls_if_that_is_ruled_out(
    gap, ends, claimed, expected
):
    narrow = (gap - 0.001, gap + 0.001)
    assert claims.judge(Difference("bpca", "accuracy", gap, narrow, ends, ""), claimed) == expected


def test_the_unet_claims_come_from_the_networks_of_the_bars():
    runs, studies = results.trainings()[0], results.comparisons()[0]
    bars = {h.pooling: h.ours for h in claims.headlines(runs, studies) if h.experiment == "U-Net"}
    ours = [f for f in claims.findings(runs, studies) if f.experiment == "U-Net"]
    contours, accuracy, time = ours
    assert accuracy.evidence.difference == pytest.approx(bars["bpca"] - bars["max"])
    first, second = (
        runs[f"unet-{p}"].card.scores["test"]["iou"]["border"] for p in ("max", "bpca")
    )
    assert contours.evidence.difference == pytest.approx(second - first)
    assert "2.6 times" in time.claim


def test_the_thesis_figures_sit_on_the_layer_that_it_used():
    lines = claims.headlines(results.trainings()[0], results.comparisons()[0])
    cifar = {line.pooling: line.quoted for line in lines if "CIFAR" in line.experiment}
    assert cifar["bpca-published"] == pytest.approx(0.1754)
    assert all(line.quoted is None for line in lines if line.pooling == "bpca")


def made_up(network, pooling, gain, seed=0, augment="colour"):
    """A classifier that gets 50 of 100 pictures right, and `gain` more of them in noise."""
    every = conditions()
    tallies = np.ones((len(every), 100, 3, 1), np.int64)
    for place, condition in enumerate(every):
        tallies[place, 50 + (gain + seed if condition.change == "noise" else 0) :, 0] = 0
    names = tuple(map(str, range(100)))
    return robustness.Curves(network, pooling, "", seed, augment, "", "test", names, every, tallies)


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.setattr(robustness, "BUNDLED", tmp_path)
    return lambda name, curves: (tmp_path / f"{name}.npz").write_bytes(robustness.to_bytes(curves))


def test_the_page_opens_on_which_pooling_when_with_whatever_is_bundled(bundle, open_page):
    shown = tables(open_page("results"))
    runs = results.trainings()[0]
    with_max, with_avg = (runs[f"unet-{p}"].card.scores["test"]["miou"] for p in ("max", "avg"))
    row = shown.replace("−", "-").split("<tr>")[2]
    assert f"<td>{with_avg - with_max:+.3f} (" in row and f"<td>mIoU {with_max:.3f}</td>" in row
    assert all(when in shown for when in ("from scratch", "Pretrained", "Shifted"))
    assert "Noise" not in shown

    gains = {"max": 0, "avg": -20, "bpca": 30}
    bundle("unet", [made_up(f"unet-{name}", name, gain) for name, gain in gains.items()])
    row = "Noise: U-Net (1 seed)</th><td>BPCA beats max; max beats the average</td>"
    assert f"{row}<td>−0.200 (" in tables(open_page("results"))


def test_the_control_study_adds_its_rows_and_says_why(bundle, open_page):
    for half, lead in (("shape", 30), ("light", 0)):
        gains = {"max": 0, "avg": 0, "bpca": lead, "max-std": lead}
        runs = [made_up("", p, gain, seed, half) for p, gain in gains.items() for seed in range(3)]
        bundle(f"study-{half}", runs)
    page = open_page("results")
    plain, augmented = (row for row in tables(page).split("<tr>") if row.startswith("<th>Noise"))
    assert "(3 seeds)</th><td>BPCA beats max<" in plain and "No clear difference" in augmented
    assert any("Standardising" in line.value for line in page.markdown)
