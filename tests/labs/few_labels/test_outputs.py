import pytest


@pytest.mark.parametrize(
    ("arguments", "name"),
    [(["few-labels"], "few-labels-selectors.csv"), (["few-labels", "train"], "selector.json")],
)
def test_a_users_file_stops_the_lab_before_its_work(stopped_by, arguments, name):
    stopped_by(name, "few_labels", arguments)
