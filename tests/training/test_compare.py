import csv
import json

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from bpca import POOLINGS
from bpca.analysis.comparison import PoolingComparison, Run, read_comparison
from bpca.analysis.paired import UNCLEAR, differences, tally_measure
from bpca.analysis.untrained import score_folder
from bpca.views.results.report import report_files

SMALL = ["--size", 32, "--width", 4, "--batch-size", 8, "--epochs", 1]
LAYER = """
import torch
class Corner(torch.nn.Module):
    def forward(self, maps):
        return maps[..., ::2, ::2]
"""


@pytest.fixture
def layer(tmp_path):
    (tmp_path / "corner.py").write_text(LAYER)
    yield tmp_path / "corner.py"
    POOLINGS.pop("Corner", None)


def against(baseline, other):
    """The difference in accuracy between two (seeds, pictures) arrays of right and wrong."""

    def tallies(right):
        return np.stack([right, np.ones_like(right), np.ones_like(right)], axis=-1)[..., None]

    counts = {"a": tallies(baseline.astype(int)), "b": tallies(other.astype(int))}
    [found] = differences(counts, tally_measure([]))
    return found


def test_intervals_agree_with_scipy():
    generator = np.random.default_rng(1)
    ease = generator.random(400)
    a, b = (generator.random((4, 400)) * 0.3 + ease > level for level in (0.7, 0.6))
    found, gaps = against(a, b), b.mean(axis=0) - a.mean(axis=0)
    assert found.difference == pytest.approx(b.mean() - a.mean())
    paired = stats.ttest_rel(b.mean(axis=1), a.mean(axis=1))
    assert found.over_seeds == pytest.approx(tuple(paired.confidence_interval()))
    normal = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert found.over_pictures == pytest.approx(tuple(normal), abs=0.003)
    assert (found.verdict, against(b, a).verdict) == ("higher", "lower")


def test_a_gain_that_one_lucky_seed_explains_is_not_clear():
    a = np.zeros((3, 200), bool)
    b = a.copy()
    b[0, :100] = True
    found = against(a, b)
    assert found.over_pictures[0] > 0 > found.over_seeds[0]
    assert found.verdict == UNCLEAR


def test_a_gain_that_two_pictures_explain_is_not_clear():
    a = np.zeros((3, 200), bool)
    b = a.copy()
    b[:, :2] = True
    assert against(a, b).over_seeds[0] > 0
    assert against(a, b).verdict == against(a, a).verdict == UNCLEAR


def test_compare_estimates_trains_resumes_and_reports(bpca, own_masks, layer, tmp_path):
    out = tmp_path / "study"
    words = ["compare", "--data", own_masks(count=15), "--out", out, *SMALL]
    words += ["--pooling", f"max,{layer}:Corner", "--pooling", "bpca+unpool"]
    assert "6 of 6 runs to train, in about" in bpca(*words, "--seeds", 2, "--estimate")[1]
    assert not out.exists()
    assert "(one seed)" in bpca(*words, "--seeds", 1)[1]
    first = (out / "max-seed0" / "model.safetensors").stat().st_mtime_ns
    status, _, err = bpca(*words, "--seeds", 2)
    assert status == 0 and "3 of 6 runs" in err
    assert (out / "max-seed0" / "model.safetensors").stat().st_mtime_ns == first

    comparison = read_comparison(out / "comparison.json")
    assert [*comparison.by_pooling] == ["max", "Corner", "bpca+unpool"]
    assert (comparison.pictures, comparison.data["train"]["pictures"]) == (3, 10)
    assert str(tmp_path) not in (out / "comparison.json").read_text()
    rows = list(csv.DictReader((out / "comparison.csv").read_text("utf-8-sig").splitlines()))
    for row in rows:
        result = json.loads(
            (out / f"{row['pooling']}-seed{row['seed']}" / "result.json").read_text()
        )
        assert float(row["mIoU"]) == result["card"]["scores"]["test"]["miou"]
        assert result["card"]["options"].get("unpooling", False) == row["pooling"].endswith(
            "unpool"
        )
    assert len({row["loss"] for row in rows}) == 6

    layer.write_text(LAYER.replace("::2, ::2", "1::2, 1::2"))
    assert "differs in: the layer's code" in bpca(*words, "--seeds", 2)[2]


def test_one_operator_is_no_comparison(bpca):
    status, _, err = bpca("compare", "--pooling", "max,max")
    assert status == 1 and "at least two" in err


def test_pictures_are_scored_without_training(tmp_path):
    generator = np.random.default_rng(0)
    pictures = generator.integers(0, 256, (3, 32, 32), np.uint8)
    for number, grey in enumerate(pictures):
        Image.fromarray(grey).save(tmp_path / f"{number}.png")

    def consistency(grey, reduce):
        views = (grey / 255, np.roll(grey, 1, axis=1) / 255)
        a, b = (reduce(view.reshape(16, 2, 16, 2), axis=(1, 3)).ravel() for view in views)
        return 1 - np.mean((a - b) ** 2) / np.mean((a[:, None] - b) ** 2)  # Lin's own definition.

    for run, reduce in zip(
        score_folder(tmp_path, ["max", "avg"], 32).runs, (np.max, np.mean), strict=True
    ):
        expected = np.mean([consistency(grey, reduce) for grey in pictures])
        assert run.scores["shift consistency"] == pytest.approx(expected, abs=1e-5)
        assert run.scores["milliseconds"] > 0


def test_a_bad_picture_is_reported_and_the_rest_are_scored(bpca, pets, tmp_path):
    (pets / "images" / "Cat_3.jpg").write_text("no picture")
    Image.new("RGB", (40, 40), "teal").save(pets / "images" / "flat.png")
    status, _, err = bpca(
        "compare", "--images", pets / "images", "--size", 32, "--out", tmp_path / "out"
    )
    assert status == 1 and "Cat_3.jpg" in err and "flat.png is one flat colour" in err
    comparison = read_comparison(tmp_path / "out" / "pictures.json")
    assert comparison.pictures == 25
    verdicts = {(d.pooling, d.measure): d.verdict for d in comparison.differences}
    assert verdicts["avg", "structure kept"] == "higher"


def test_names_stay_text_in_every_format():
    run = Run("=my_pool", 0, {"accuracy": 0.5, "IoU a|b & *c*": 0.25})
    files = report_files(PoolingComparison("bpca compare", "CPU", {}, {}, 4, [run], []), "r")
    assert r"| =my\_pool | 50.00 | 0.250 |" in files["r.md"].decode()
    assert r"a\|b \& \*c\*" in files["r.md"].decode()
    assert r"Pooling & Accuracy \% & IoU a\textbar{}b \& *c* \\" in files["r.tex"].decode()
    assert "'=my_pool,0,0.5,0.25" in files["r.csv"].decode()
