"""`bpca export`, short of a browser."""

import json
import re
import shutil
from pathlib import Path

import pytest

from bpca import paths
from bpca.ui import site

STORED = Path(__file__).parents[1] / "fixtures" / "format1" / "home" / "lessons"
GRID = 'link = "how-pooling-works?ops=max"\ncontrols = ["stride", "ops"]'


@pytest.fixture
def write(tmp_path, monkeypatch):
    """`write("name", step, ...)` stores a teacher's lesson, and there is no bundled one."""
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bpca.data.lessons.paths", _OwnOnly)
    paths.lessons().mkdir(parents=True)

    def store(name, *steps):
        rest = 'question = "Which?"\nchoices = ["A", "B"]\nreveal = "So."'
        tables = "".join(f"[[step]]\n{step}\n{rest}\n" for step in steps)
        (paths.lessons() / f"{name}.toml").write_text(f'title = "{name}"\n{tables}')

    return store


class _OwnOnly:
    ASSETS = Path("nowhere")
    lessons = staticmethod(paths.lessons)


def written():
    index = Path("site/index.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'id="lessons">(.*?)</script>', index)[1])


def views(step):
    return [Path("site", view["file"]) for view in step["views"]]


def test_faults_and_a_missing_download_are_named_and_the_rest_is_written(write, bpca, monkeypatch):
    monkeypatch.setattr("bpca.hub.cached_weights", lambda _: None)
    write("mine", 'link = "feature-maps?network=vgg16"', 'link = "how-pooling-works?stride=7"')
    write("broken", 'link = "nowhere"')
    status, printed, complaints = bpca("export", "--out", "site")
    assert status == 1 and "Wrote 1 lesson" in printed
    assert "left out. broken.toml, step 1" in complaints
    assert "mine.toml needs VGG-16" in complaints and "`bpca download vgg16`" in complaints
    assert "mine.toml, step 2: “stride” cannot be “7”" in complaints
    needy, grid = written()[0]["steps"]
    assert "without VGG-16" in needy["absence"] and views(grid)[0].is_file()
    assert sum(file.stat().st_size for file in Path("site/files").iterdir()) < 200_000  # No Plotly.
    assert "broken.toml, step 1" in bpca("export", "--out", "site", "--lesson", "broken.toml")[2]
    assert "Choose from mine" in bpca("export", "--out", "site", "--lesson", "mien")[2]


def test_a_lesson_that_the_first_release_stored_is_written(write, bpca):
    shutil.copy(STORED / "own-shift.toml", paths.lessons())
    assert bpca("export", "--out", "site")[::2] == (0, "")
    texts = [views(step)[0].read_text() for step in written()[0]["steps"]]
    assert len(set(texts)) == 3 and all("part-grid" in text for text in texts)


def test_a_note_goes_with_its_part_and_the_credit_stays(write, bpca):
    write("mine", 'link = "robustness"\nshow = "masks"', 'link = "robustness"\nshow = "study"')
    assert bpca("export", "--out", "site")[::2] == (0, "")
    masks, study = (views(step)[0].read_text() for step in written()[0]["steps"])
    assert "Gaussian noise" in masks and "Gaussian noise" not in study
    assert "seeds" in study and "seeds" not in masks
    assert "CC BY 2.0" in masks


def test_a_control_without_room_is_left_out_with_its_old_files(write, bpca, monkeypatch):
    write("mine", GRID)
    bpca("export", "--out", "site")
    (step,) = written()[0]["steps"]
    assert [len(control["options"]) for control in step["controls"]] == [4, 1]
    Path("site/files/notes.txt").write_text("Mine")

    monkeypatch.setattr(site, "MOST_BYTES", 1)
    assert "step 1: there is no room to vary stride" in bpca("export", "--out", "site")[2]
    assert len(views(written()[0]["steps"][0])) == 1
    assert [view.exists() for view in views(step)] == [True, False, False, False]
    assert Path("site/files/notes.txt").exists()


def test_a_users_own_page_is_not_replaced(write, bpca):
    Path("index.html").write_text("Mine")
    status, _, complaints = bpca("export", "--out", ".")
    assert status == 1 and "--overwrite" in complaints
    assert Path("index.html").read_text() == "Mine"
