import pytest


@pytest.mark.parametrize(("arguments", "name"), [(["evolution"], "evolution-trainers.png")])
def test_a_users_file_stops_the_lab_before_its_work(stopped_by, arguments, name):
    stopped_by(name, "evolution", arguments)


def test_a_lab_replaces_a_users_file_if_told_to_and_its_own_unasked(bpca, tmp_path):
    (numbers := tmp_path / "evolution-trainers.csv").write_text("mine")
    command = "lab", "evolution", "--budget", 100, "--splits", 2, "--out", tmp_path
    assert bpca(*command, "--overwrite")[0] == 0
    first = numbers.read_bytes()
    assert bpca(*command, "--seed", 1)[0] == 0 and numbers.read_bytes() not in (first, b"mine")
