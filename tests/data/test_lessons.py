import pytest

from bpca import BpcaError, paths
from bpca.data.lessons import find_lessons, read_lesson
from bpca.ui.routes import ROUTES

PAGES = ["home", "segmentation"]
LESSON = '''title = "Café"

[[step]]
link = "http://localhost:8501/segmentation?picture=dog&opacity=0.2"
question = "Which?"
choices = ["One", "Two"]
answer = "Two"
reveal = """Because
of this."""
'''


@pytest.mark.parametrize(
    "data", [LESSON.encode(), LESSON.encode("utf-8-sig"), LESSON.replace("\n", "\r\n").encode()]
)
def test_a_lesson_reads_alike_however_it_was_saved(tmp_path, data):
    (tmp_path / "a.toml").write_bytes(data)
    lesson = read_lesson(tmp_path / "a.toml", PAGES)
    (step,) = lesson.steps
    assert (lesson.title, step.page, step.answer) == ("Café", "segmentation", "Two")
    assert step.settings == {"picture": "dog", "opacity": "0.2"}
    assert step.reveal == "Because of this."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"Which?"', "“Which?”", "line 5.*straight quotes"),
        ("question", "questoin", "step 1: “questoin” is none of"),
        ('answer = "Two"', 'answer = "Three"', "“Three”, is none of its choices"),
        ('answer = "Two"', "answer = 2", "“answer” needs some text"),
        ('["One", "Two"]', '"One, Two"', "needs a list"),
        ('["One", "Two"]', '["Two", "Two"]', "2 to 6 different"),
        ("/segmentation", "/segment", "“segment”, which is none of home, segmentation"),
        ("[[step]]", "[step]", r"under a line \[\[step\]\]"),
        ('title = "Café"', "", "“title” needs"),
        ("Because", "x" * 100_000, "larger than 100 kB"),
    ],
    ids=range(10),
)
def test_a_faulty_lesson_names_its_cause(tmp_path, old, new, cause):
    (tmp_path / "a.toml").write_text(LESSON.replace(old, new), encoding="utf-8")
    with pytest.raises(BpcaError, match=cause):
        read_lesson(tmp_path / "a.toml", PAGES)


def test_a_teachers_file_replaces_a_bundled_one_and_a_faulty_one_hides_no_other(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path))
    paths.lessons().mkdir()
    (paths.lessons() / "3-shift.toml").write_text(LESSON, encoding="utf-8")
    (paths.lessons() / "old.toml").write_text(LESSON, encoding="cp1252")
    lessons, problems = find_lessons(ROUTES)
    assert set(lessons) == {path.stem for path in (paths.ASSETS / "lessons").iterdir()}
    assert lessons["3-shift"].title == "Café"
    assert problems == ["old.toml: it is not UTF-8 text. Save it as UTF-8."]


def test_a_misnamed_lesson_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path))
    (folder := tmp_path / "lessons").mkdir()
    for name in ("a.toml.txt", "b.tmol", "c.toml~"):
        (folder / name).write_text("[[step]]")
    (folder / "notes.txt").write_text("Bring the adapter.")
    misnamed = [problem for problem in find_lessons([])[1] if "must end in .toml" in problem]
    assert [problem.partition(":")[0] for problem in misnamed] == ["a.toml.txt", "b.tmol"]
