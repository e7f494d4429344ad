"""A step's link is judged by its own page."""

import threading
from unittest.mock import Mock
from urllib.parse import parse_qsl

import pytest

from bpca import BpcaError, paths
from bpca.data.lessons import Step
from bpca.ui import guide, jobs
from bpca.ui.rehearsal import checker, faults, rehearse

GRID = "how-pooling-works"


def step(link, **named):
    page, _, query = link.partition("?")
    return Step(page, dict(parse_qsl(query)), "Which?", ["A", "B"], None, "So.", **named)


@pytest.fixture
def no_jobs(monkeypatch):
    monkeypatch.setattr(jobs._QUEUE, "submit", lambda *_, **__: pytest.fail("A job was started"))


def test_a_rehearsal_gives_what_the_page_drew():
    found = rehearse(step(f"{GRID}?input=blank&size=4&edit-blank=r1c2v8&ops=max,avg"))
    assert not found.error and found.settings["stride"].text == "2"
    assert found.settings["size"].values["12"] == "12×12"
    assert "**2**" in found.page.parts["size"].find("markdown")[0]
    assert '"texts":["8","0","0","0"]' in found.page.parts["grid"].find("board")[0]["board"]


@pytest.mark.parametrize(
    ("link", "named", "fault"),
    [
        (f"{GRID}?stride=7", {}, "“stride” cannot be “7”. It takes one of 1, 2, 3, 4."),
        (f"{GRID}?view=Shift", {}, "“view” cannot be “Shift”. It takes one of window, "),
        (f"{GRID}?ops=max,mean", {}, "up to 4 of these, with commas between: max, avg, bpca"),
        (f"{GRID}?input=picture&x=101", {}, "“101”. It takes a whole number from 0 to 100."),
        (f"{GRID}?at=17", {}, "“at” cannot be “17”. It takes a window's number, from 1 to 16."),
        (f"{GRID}?edit-spot=3,3,9", {}, "It takes cells such as r1c3v9"),
        (f"{GRID}?strid=1", {}, "“strid” is no setting of this view, which has at, edit-spot, "),
        (f"{GRID}?shift=2", {}, "“shift” is no setting of this view"),
        (GRID, {"show": ("grid", "maps")}, "“show” names “maps”, but here it takes code, grid, "),
        (GRID, {"controls": ("seed",)}, "“controls” names “seed”, but here it takes input, "),
        ("home?picture=dogg", {}, "It takes one of kitten, dog, "),
        ("home?picture=upload-1a2b3c", {}, "“picture” is an upload"),
        ("playground?convolutions=yes", {}, "It takes 0 or 1."),
        ("playground?noise=3", {}, "It takes a number from 0 to 0.5."),
        ("playground?tsak=static", {}, "“tsak” is no setting of this page, which has convol"),
        ("explanations?ops=max", {"show": ("map",)}, "“map”, but here it takes curves, maps, "),
        (f"evolution?view=recurrent&bits={'1' * 99}", {}, "1…”. It takes up to 32 characters."),
    ],
    ids=range(17),
)
def test_a_fault_names_its_setting_and_what_is_allowed(no_jobs, link, named, fault):
    (found,) = faults.check(step(link, **named))
    assert fault in found


@pytest.mark.parametrize(
    ("link", "named"),
    [
        (f"{GRID}?code=abcdefgh&lesson=3-shift&step=2&guess=1&picture=dog&stride=2&at=3", {}),
        (GRID, {"show": ("grid", "consistency"), "controls": ("view", "shift")}),
        ("playground?task=static", {"show": ("curves", "maps"), "controls": ("task",)}),
        ("segmentation?models=vggunet-max", {"show": ("overlays", "scores")}),
        ("evolution?view=elm", {"show": ("charts", "table")}),
    ],
    ids=range(5),
)
def test_a_sound_step_has_no_fault(no_jobs, link, named):
    assert faults.check(step(link, **named)) == []


def test_what_share_keeps_from_another_view_is_no_fault(open_page):
    app = open_page("few-labels", view="policy", labels=20, **{"oak-weight": 3})
    shared = app.session_state["state"].published
    assert "oak-weight" in shared
    assert faults.check(Step("few-labels", shared, "Which?", ["A", "B"], None, "So.")) == []


def test_a_control_that_waits_for_a_job_is_checked_too(random_vgg):
    (found,) = faults.check(step("feature-maps?network=cifar100-max&ops=max&block=6"))
    assert found == "“block” cannot be “6”. It takes one of 0, 1, 2, 3, 4, 5."


@pytest.mark.parametrize(
    ("error", "cause"), [(BpcaError("Too big."), "Too big."), (KeyError(), "Something went wrong")]
)
def test_a_page_that_stops_is_a_fault(monkeypatch, error, cause):
    monkeypatch.setattr("bpca.analysis.grids.generated", Mock(side_effect=error))
    (found,) = faults.check(step(f"{GRID}?stride=1"))
    assert found.startswith(f"its page stops: {cause}")


def test_a_missing_download_is_named_and_is_no_fault(monkeypatch):
    monkeypatch.setattr("bpca.hub.cached_weights", lambda _: None)
    needy = step("feature-maps?network=vgg16&block=3", show=("maps",), controls=("block",))
    assert rehearse(needy).download == "vgg16"
    assert faults.check(needy) == []


def test_a_teachers_faults_reach_the_terminal_and_the_lessons_page(
    tmp_path, monkeypatch, capsys, open_page
):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path))
    monkeypatch.setattr(checker, "_started", threading.Event())
    monkeypatch.setattr(checker, "_checks", {})
    paths.lessons().mkdir()
    (paths.lessons() / "other.toml.txt").write_text("[[step]]")
    source = f'title = "Mine"\n[[step]]\nlink = "{GRID}?stride=7"\nquestion = "Which?"\n'
    source += 'choices = ["A", "B"]\nreveal = "So."'

    def checked():
        (check,) = checker.checks(guide.catalogue()[0])
        assert check.done.wait(120)
        return check

    (paths.lessons() / "mine.toml").write_text(source)
    checker.start()
    assert checked() is checked()
    misnamed, wrong = capsys.readouterr().err.splitlines()
    assert "other.toml.txt" in misnamed
    assert wrong == "Lesson mine.toml, step 1: “stride” cannot be “7”. It takes one of 1, 2, 3, 4."
    app = open_page("lessons")
    assert any("“stride” cannot be “7”" in warning.value for warning in app.warning)
    assert app.button(key="start-mine")
    (paths.lessons() / "mine.toml").write_text(source.replace("=7", "=1"))
    assert checked().faults == []
