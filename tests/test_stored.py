"""What users stored in format 1 opens whole. The fixtures are never made again."""

import json
import shutil
from pathlib import Path

import pytest

from bpca import load_checkpoint
from bpca.analysis import results
from bpca.checkpoints import read_card

STORED = Path(__file__).parent / "fixtures" / "format1"
TINY = ["--data", STORED / "discs", "--size", 32, "--width", 1, "--batch-size", 2]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))
    return shutil.copytree(STORED / "home", tmp_path / "home")


def stored(path):
    return json.loads((STORED / "home" / path).read_bytes())


def test_a_finished_run_scores_as_it_did(home, bpca):
    name = "unet-bpca-discs-seed0"
    card = stored(f"runs/{name}/result.json")["card"]
    assert load_checkpoint(name).card.history == card["history"]
    status, printed, _ = bpca("evaluate", "--checkpoint", name, *TINY[:2], "--json")
    assert status == 0
    for key in ("accuracy", "miou", "loss"):
        assert json.loads(printed)[key] == pytest.approx(card["scores"]["test"][key], abs=2e-3)


def test_a_finished_run_is_not_trained_again(home, bpca):
    checkpoint = home / "runs" / "unet-bpca-discs-seed0" / "model.safetensors"
    before = checkpoint.read_bytes()
    status, _, progress = bpca("train", *TINY, "--epochs", 2)
    assert status == 0 and "Epoch" not in progress and checkpoint.read_bytes() == before


def test_a_killed_run_goes_on_from_its_last_epoch(home, bpca):
    run = home / "runs" / "unet-max-discs-seed0"
    before = read_card(run / "state.safetensors").history
    status, _, progress = bpca("train", *TINY, "--epochs", 3, "--pooling", "max")
    assert status == 0 and progress.count("Epoch") == 1
    history = read_card(run / "model.safetensors").history
    assert history[:2] == before and len(history) == 3 and (run / "result.json").exists()


def test_a_comparison_takes_another_operator(home, bpca):
    report = "comparisons/unet-standard-discs/comparison.json"
    options = ["--epochs", 1, "--seeds", 2, "--pooling", "max,bpca,avg"]
    status, _, progress = bpca("compare", *TINY, *options)
    assert status == 0 and "2 of 6 runs to train" in progress
    for new, old in zip(
        json.loads((home / report).read_bytes())["runs"], stored(report)["runs"], strict=False
    ):
        assert {key: new[key] for key in old} == old


def test_the_results_page_lists_them_all(home, open_page):
    (trainings, unread), (comparisons, damaged) = results.trainings(), results.comparisons()
    assert not unread and not damaged
    assert {"unet-bpca-discs-seed0", "unet-max-discs-seed0"} <= set(trainings)
    assert len(comparisons["unet-standard-discs/comparison"].runs) == 4
    assert len(comparisons["images/pictures"].runs) == 3
    assert not open_page("results").error


def test_a_teachers_lessons_open(home, open_page):
    page = open_page("lessons")
    assert not page.error and not page.warning
    for path in (home / "lessons").iterdir():
        assert not open_page("lessons", lesson=path.stem, step=1).error
