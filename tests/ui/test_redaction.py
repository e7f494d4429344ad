"""No notice tells a visitor where things are on the server."""

from pathlib import Path

import pytest

from bpca.ui import settings
from bpca.ui.redaction import without_paths

TOP = "/".join(Path(__file__).resolve().as_posix().split("/")[:2])


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (f"{TOP}/ana/runs/a.json is damaged: 3/4 of it.", "a.json is damaged: 3/4 of it."),
        (f"No such file: '{TOP}/Ana Lima/My runs/a b.png'", "No such file: 'a b.png'"),
        (f"{TOP}/x/a.png and {TOP}/y/b.png differ by 1/2.", "a.png and b.png differ by 1/2."),
        (f"{TOP}/x/a.png is 3/4 empty.", "a.png is 3/4 empty."),
        (r"There is no folder C:\Users\Ana Lima\pets.", "There is no folder pets."),
        (r"Denied: 'D:\\data\\cat.png'", "Denied: 'cat.png'"),
        (r"\\files\staff\ana\cat.png is empty.", "cat.png is empty."),
    ],
)
def test_a_path_is_cut_to_its_last_name(message, shown):
    assert without_paths(message) == shown


@pytest.mark.parametrize(
    "text",
    ["1/2 and/or 3 km/h", "cats/tom.jpg", "12 /s, a / b", f"https://example.org{TOP}/a/b", r"\xe9"],
)
def test_other_slashes_stay(text):
    assert without_paths(text) == text


def test_a_folder_that_the_server_was_given_may_have_any_name(monkeypatch, tmp_path):
    folder = tmp_path / "Lima, Ana (v1.2 final)" / "pets"
    monkeypatch.setattr(settings.current, "folders", {"pets": folder})
    message = f"{folder / 'cats' / 'tom.jpg'} is not in {folder}."
    assert without_paths(message) == "tom.jpg is not in pets."


def test_the_host_is_told_where_a_damaged_result_is_and_a_class_only_its_name(
    open_page, monkeypatch, tmp_path
):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path))
    (folder := tmp_path / "comparisons" / "mine").mkdir(parents=True)
    (folder / "comparison.json").write_text("{")

    def notice():
        return open_page("results").warning[0].value.replace("\\", "")

    assert tmp_path.name in notice()
    monkeypatch.setattr(settings.current, "class_code", "abcd2345")
    assert tmp_path.name not in (shown := notice()) and " comparison.json is damaged" in shown
