"""The Results page, on the bundled result files."""

import pytest

from bpca.analysis import claims, results
from bpca.analysis.paired import Difference
from bpca.checkpoints import available_checkpoints

FAMILIES = ("unet", "unetlike", "vggunet", "cifar100", "food")


def tables(app):
    return "".join(html.proto.body for html in app.get("html") if "<table" in html.proto.body)


@pytest.mark.parametrize("view", ["verdicts", "runs", "phases", "comparisons"])
def test_each_view_draws_charts_and_tables(open_page, view):
    app = open_page("results", view=view)
    assert not (app.warning or app.error or app.info)
    assert app.get("plotly_chart") and tables(app)


def test_the_scores_shown_are_those_of_the_test_pictures_tallies(open_page):
    run = results.trainings()[0]["unet-bpca"]
    right, true, _ = run.test.tallies.sum(axis=(0, 2))
    assert f"{100 * right / true:.2f}" in tables(open_page("results", view="runs"))


def test_every_family_is_bundled_with_each_pooling():
    names = {f"{family}-{pooling}" for family in FAMILIES for pooling in ("max", "avg", "bpca")}
    assert names <= available_checkpoints().keys()


@pytest.mark.parametrize(
    ("gap", "verdict", "claimed", "expected"),
    [
        (-0.2, "lower", -0.3, "Held"),
        (-0.02, "lower", -0.3, "Much smaller"),
        (0.02, "higher", -0.3, "The opposite"),
        (-0.01, "lower", 0, "The opposite"),
        (-0.2, "no clear difference", -0.3, "No clear difference"),
    ],
)
def test_a_claim_holds_only_if_our_gap_is_clear_and_half_as_large(gap, verdict, claimed, expected):
    found = Difference("bpca", "accuracy", gap, None, None, verdict)
    assert claims.judge(found, claimed).verdict == expected
