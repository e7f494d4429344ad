"""`bpca robustness` and `bpca compare --robustness`, on networks and folders of a user's own."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from sklearn.metrics import jaccard_score

from bpca.analysis import robustness, robustness_scoring
from bpca.checkpoints import load_checkpoint
from bpca.data.changes import CHANGES, UNCHANGED, Condition

SMALL = ["--size", 32, "--width", 4, "--batch-size", 8, "--epochs", 1, "--pooling", "max,avg"]


def rows_in(folder):
    with (folder / "robustness.csv").open(encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        assert reader.fieldnames == ["network", "change", "amount", "score", "low", "high"]
        return {
            (r["network"], r["change"], float(r["amount"])): [
                float(r[name]) for name in ("low", "score", "high")
            ]
            for r in reader
        }


def evaluated(bpca, checkpoint, data):
    return json.loads(bpca("evaluate", "--checkpoint", checkpoint, "--data", data, "--json")[1])


def test_a_segmenters_scores_agree_with_evaluate_and_scikit_learn(bpca, run, own_masks, tmp_path):
    data, own = own_masks((0, 128, 255), count=10), str(tmp_path / "run")
    run(data, tmp_path / "run", epochs=6)
    status, printed, complaints = bpca(
        "robustness", "--checkpoint", own, "--data", data, "--out", tmp_path / "out"
    )
    assert status == 0, complaints
    rows = rows_in(tmp_path / "out")
    assert len(rows) == 5 * len(CHANGES) and "dark 0.25" in printed
    assert all(0 <= low <= score <= high <= 1 for low, score, high in rows.values())
    unchanged = {rows[own, name, change.nothing][1] for name, change in CHANGES.items()}
    assert list(unchanged) == [pytest.approx(evaluated(bpca, own, data)["miou"], abs=1e-12)]
    assert Image.open(tmp_path / "out" / "robustness.png").width > 1000

    def stack(kind):
        return np.stack([Image.open(path) for path in sorted((data / kind).iterdir())])

    checkpoint = load_checkpoint(own)
    values = np.array(checkpoint.card.data["mask_values"])
    pictures, masks = torch.tensor(stack("images")).permute(0, 3, 1, 2) / 255, stack("masks")
    for at, changed, truth in [
        (("dark", 0.25), pictures * 0.25, masks),
        (("shift", 8), pictures.roll(8, 3), np.roll(masks, 8, 2)),
    ]:
        predicted = values[checkpoint.model(changed).argmax(1)]
        expected = jaccard_score(truth.ravel(), predicted.ravel(), average="macro")
        assert rows[own, *at][1] == pytest.approx(expected, abs=2e-3)


def test_a_classifier_is_scored_by_accuracy(bpca, run, class_folders, random_vgg, tmp_path):
    own = str(tmp_path / "run")
    run(class_folders, tmp_path / "run", model="vgg16", phase_pictures=0)
    options = ["--data", class_folders, "--change", "dark", "--out", tmp_path / "out"]
    status, printed, complaints = bpca("robustness", "--checkpoint", own, *options)
    assert status == 0 and "accuracy on 6 pictures" in printed, complaints
    score = rows_in(tmp_path / "out")[own, "dark", 1][1]
    assert score == pytest.approx(evaluated(bpca, own, class_folders)["accuracy"])


def test_names_may_follow_one_flag_and_twins_meet_the_same_noise(bpca, run, pets, tmp_path):
    runs = tmp_path / "home" / "runs"
    run(pets, runs / "a")
    shutil.copytree(runs / "a", runs / "=b")
    repeated = ["--checkpoint", "a", "--checkpoint", "=b", "--change", "noise", "--change", "fog"]
    assert bpca("robustness", *repeated, "--data", pets, "--out", tmp_path / "out")[0] == 0
    listed = ["--checkpoint", "a", "=b", "--change", "noise", "fog", "--format", "svg"]
    assert bpca("robustness", *listed, "--data", pets)[0] == 0
    [default] = (tmp_path / "home" / "robustness").iterdir()
    rows = rows_in(default)
    assert rows == rows_in(tmp_path / "out") and len(rows) == 20
    assert rows["a", "noise", 0.2] == rows["'=b", "noise", 0.2]
    assert (default / "robustness.svg").exists()
    assert f"robustness/{default.name}" in robustness.stored()[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--change", "rain"], "no change 'rain'"),
        (["--checkpoint", "unet-max", "nothing"], "no checkpoint 'nothing'"),
        (["--split", "spare"], "no spare split"),
    ],
)
def test_bad_input_is_named_before_any_work(bpca, pets, tmp_path, arguments, cause):
    status, _, complaints = bpca("robustness", *arguments, "--data", pets, "--out", tmp_path / "o")
    assert status == 1 and cause in complaints and "Scoring" not in complaints
    assert not (tmp_path / "o").exists()


def test_a_users_own_table_is_not_replaced(bpca, pets, tmp_path):
    (tmp_path / "robustness.csv").write_text("mine")
    for command in (["robustness"], ["compare", "--robustness", *SMALL]):
        status, _, complaints = bpca(*command, "--data", pets, "--out", tmp_path)
        assert status == 1 and "--overwrite" in complaints
    assert (tmp_path / "robustness.csv").read_text() == "mine"


def test_compare_adds_curves_to_finished_runs_and_keeps_them(bpca, pets, tmp_path, monkeypatch):
    out = tmp_path / "study"
    command = ["compare", "--data", pets, *SMALL, "--seeds", 2, "--out", out]
    assert bpca(*command)[0] == 0 and not list(out.rglob("robustness.*"))
    status, _, complaints = bpca(*command, "--robustness")
    assert status == 0 and "0 of 4 runs to train" in complaints
    rows, runs = rows_in(out), robustness.read_curves(out / "robustness.npz")
    assert [(r.pooling, r.seed) for r in runs] == [("max", 0), ("max", 1), ("avg", 0), ("avg", 1)]
    assert (out / "robustness.png").exists()
    reported = json.loads((out / "comparison.json").read_text())["runs"]
    assert [r.scores([UNCHANGED])[0] for r in runs] == pytest.approx(
        [r["scores"]["mIoU"] for r in reported]
    )
    seeds = [run.scores([Condition("dark", 0.25)])[0] for run in runs[2:]]
    low, score, high = rows["avg", "dark", 0.25]
    margin = stats.t.ppf(0.975, 1) * stats.sem(seeds)
    assert score == pytest.approx(np.mean(seeds))
    assert low <= max(score - margin, 0) + 1e-9 and high >= min(score + margin, 1) - 1e-9

    scored, real = [], robustness_scoring.score
    monkeypatch.setattr(
        robustness_scoring, "score", lambda n, *rest: scored.append(n.entry) or real(n, *rest)
    )
    (out / "max-seed1" / "robustness.npz").write_bytes(b"cut short")
    shutil.copy(out / "max-seed0" / "robustness.npz", out / "avg-seed0")
    assert bpca(*command, "--robustness")[0] == 0
    assert [entry.path.parent.name for entry in scored] == ["avg-seed0", "max-seed1"]
    assert rows_in(out) == rows
