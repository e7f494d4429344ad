import pandas as pd
import pytest
from PIL import Image

from bpca.views.playground.tasks import TASKS


def test_each_operator_wins_its_task_by_twenty_points(bpca, tmp_path):
    status, out, _ = bpca("playground", "--seed", 4321, "--seeds", 1, "--out", tmp_path)
    assert status == 0 and "designed" in out
    table = pd.read_csv(tmp_path / "playground.csv")
    assert list(table) == ["task", "pooling", "seed", "accuracy"]
    assert set(table.seed) == {4321} and table.accuracy.between(0, 1).all()
    accuracy = table.pivot(index="task", columns="pooling", values="accuracy")
    assert {task.winner for task in TASKS.values()} == set(accuracy) == {"max", "avg", "bpca"}
    for name, task in TASKS.items():
        row = accuracy.loc[name]
        assert row[task.winner] - row.drop(task.winner).max() >= 0.2, name
    with Image.open(tmp_path / "playground.png") as figure:
        assert figure.width > 800


def test_a_failing_layer_is_named_and_the_rest_is_written(bpca, own_layer, tmp_path):
    layers = [f"--pooling={value}" for value in (own_layer("Raises"), own_layer("Strided"), "none")]
    words = ["--task=static", "--seeds=1", "--format=svg", "--out", tmp_path / "out"]
    status, out, err = bpca("playground", *layers, *words)
    assert status == 1 and "Raises failed. ValueError" in err and "failed" in out
    assert list(pd.read_csv(tmp_path / "out" / "playground.csv").pooling) == ["Strided", "none"]
    assert "No pooling" in (tmp_path / "out" / "playground.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--task=moon", "stars"),
        ("--noise=nan", "noise"),
        ("--shift=-1", "shift"),
        ("--window=5", "window"),
        ("--pooling=median", "no pooling named"),
    ],
)
def test_bad_options_give_a_message_and_no_folder(bpca, tmp_path, option, cause):
    status, _, err = bpca("playground", option, "--out", tmp_path / "out")
    assert status == 1 and cause in err
    assert not (tmp_path / "out").exists()
