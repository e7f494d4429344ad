import pytest


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["code-search"], "code-search-train.csv"),
        (["code-search", "--ask", "sort"], "code-search-answers.csv"),
    ],
)
def test_a_users_file_stops_the_lab_before_its_work(stopped_by, arguments, name):
    stopped_by(name, "code_search", arguments)
