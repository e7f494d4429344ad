import pytest

from bpca.cli.lab import code_search, evolution, few_labels


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["evolution"], "evolution-trainers.png"),
        (["few-labels"], "few-labels-selectors.csv"),
        (["few-labels", "train"], "selector.json"),
        (["code-search"], "code-search-train.csv"),
        (["code-search", "--ask", "sort"], "code-search-answers.csv"),
    ],
)
def test_a_users_file_stops_a_lab_before_its_work(bpca, tmp_path, monkeypatch, arguments, name):
    for command in (code_search, evolution, few_labels):
        monkeypatch.setattr(command, "reporting", lambda _: pytest.fail("The work began."))
    (tmp_path / name).write_text("mine")
    status, _, err = bpca("lab", *arguments, "--out", tmp_path)
    assert status == 1 and name in err and (tmp_path / name).read_text() == "mine"


def test_a_lab_replaces_a_users_file_if_told_to_and_its_own_unasked(bpca, tmp_path):
    (numbers := tmp_path / "evolution-trainers.csv").write_text("mine")
    command = "lab", "evolution", "--budget", 100, "--splits", 2, "--out", tmp_path
    assert bpca(*command, "--overwrite")[0] == 0
    first = numbers.read_bytes()
    assert bpca(*command, "--seed", 1)[0] == 0 and numbers.read_bytes() not in (first, b"mine")
