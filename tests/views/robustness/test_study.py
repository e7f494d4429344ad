"""Intervals and verdicts, on made-up results of every kind."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bpca import BpcaError
from bpca.analysis import robustness, robustness_curves
from bpca.analysis.paired import differences, tally_measure
from bpca.analysis.robustness_study import arrange, judge
from bpca.data.changes import UNCHANGED, Condition

DARK = Condition("dark", 0.25)
LUCKY = [0.45, 0.7, 0.95]


def in_poor_light(runs):
    return {each.setting: each for each in judge(arrange(runs))}["in poor light"]


@pytest.mark.parametrize(
    ("bpca", "control", "lead", "cause"),
    [
        (0.7, 0.7, "leads", "standardising"),
        (0.7, 0.8, "leads", "standardising"),
        (0.7, 0.62, "leads", "both"),
        (0.7, 0.5, "leads", "pca"),
        (0.7, 0.4, "leads", "pca"),
        (0.7, LUCKY, "leads", "unclear"),
        (0.3, 0.7, "trails", None),
        (0.5, 0.7, "unclear", None),
        (LUCKY, 0.7, "unclear", None),
    ],
)
def test_the_lead_and_its_cause(made_up, bpca, control, lead, cause):
    found = in_poor_light(made_up("shape", max=0.5, bpca=bpca, max_std=control, avg_std=0.5))
    assert (found.lead.verdict, found.cause and found.cause.verdict) == (lead, cause)
    assert found.augmentation is None
    assert found.gaps["shape"]["bpca"].difference == pytest.approx(np.mean(bpca) - 0.5)


@pytest.mark.parametrize(
    ("bpca", "verdict"),
    [(0.7, "erases"), (0.6, "erases"), (0.78, "shrinks"), (0.9, "keeps"), (LUCKY, "unclear")],
)
def test_what_augmentation_does(made_up, bpca, verdict):
    runs = made_up("shape", max=0.5, bpca=0.7) + made_up("light", max=0.7, bpca=bpca)
    found = in_poor_light(runs)
    assert (found.lead.verdict, found.cause, found.augmentation.verdict) == ("leads", None, verdict)


def test_each_setting_is_judged_on_its_own_conditions(made_up):
    runs = made_up("shape", max=0.5, bpca=0.7)
    noisy = [at for at, each in enumerate(runs[0].conditions) if each.change == "noise"]
    for run in runs[3:]:
        run.tallies[noisy, 100:, 0] = 0
    assert [each.lead.verdict for each in judge(arrange(runs))] == ["unclear", "leads", "trails"]


def test_seeds_are_paired_by_number_and_one_seed_is_not_judged(made_up):
    runs = made_up("shape", max=[0.2, 0.5, 0.8], bpca=[0.3, 0.6, 0.9])
    assert in_poor_light(runs[:3] + runs[:2:-1]).lead.verdict == "leads"
    assert [run.seed for run in arrange(runs[:5])["shape"]["max"]] == [0, 1]
    assert judge(arrange(runs[:4])) == judge(arrange(runs[:3])) == judge({}) == []
    with pytest.raises(BpcaError, match="different pictures"):
        arrange([*runs[:5], replace(runs[5], pictures=runs[5].pictures[::-1])])


def test_intervals_agree_with_scipy(made_up):
    runs = made_up("shape", max=[0.6], bpca=[0.5, 0.6, 0.8])
    one, several = (
        next(p for p in robustness_curves.points({"a": group}) if p[1:3] == DARK)
        for group in (runs[:1], runs[1:])
    )
    binomial = stats.binomtest(240, 400).proportion_ci(method="wilson")
    assert one[3:] == pytest.approx((0.6, *binomial), abs=0.006)
    student = stats.ttest_1samp([0.5, 0.6, 0.8], 0).confidence_interval()
    assert several[3:] == pytest.approx((1.9 / 3, student.low, 1))


def test_a_gap_in_miou_is_the_one_that_compare_reports(made_up):
    generator, runs = np.random.default_rng(0), []
    for run in made_up("shape", max=[0, 0], bpca=[0, 0]):
        hits = generator.integers(50, size=(1, 30, 1, 3))
        tallies = np.concatenate([hits, hits + 9, hits + generator.integers(9, size=hits.shape)], 2)
        tallies[..., 2] = 0  # A class that no picture has.
        few = {"pictures": run.pictures[:30], "conditions": (UNCHANGED,), "tallies": tallies}
        runs.append(replace(run, **few))
    counts = {"max": runs[:2], "bpca": runs[2:]}
    counts = {name: np.stack([run.tallies[0] for run in each]) for name, each in counts.items()}
    expected = next(d for d in differences(counts, tally_measure("abc")) if d.measure == "mIoU")
    found = robustness.gap(runs[2:], runs[:2], [UNCHANGED])
    assert found.over_pictures == pytest.approx(expected.over_pictures)
    assert found.over_seeds == pytest.approx(expected.over_seeds)


def test_a_file_keeps_everything_and_a_damaged_one_is_named(made_up, tmp_path):
    [run] = made_up("light", max=[0.5])
    run = replace(run, network="né, “x”", tallies=run.tallies * 5_000_000_000)
    data = robustness.to_bytes([run])
    (tmp_path / "whole").write_bytes(data)
    [read] = robustness.read_curves(tmp_path / "whole")
    assert np.array_equal(read.tallies, run.tallies)
    assert vars(read) | {"tallies": 0} == vars(run) | {"tallies": 0}
    for number, damaged in enumerate([b"", b"text", data[:300], data[:99] + b"x" + data[100:]]):
        (tmp_path / str(number)).write_bytes(damaged)
        with pytest.raises(BpcaError, match="damaged"):
            robustness.read_curves(tmp_path / str(number))
