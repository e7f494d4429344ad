"""Whose pages go with the class, and what they are sent. The browser tests cover the voting."""

import json

import pytest

from bpca.data.lessons import Lesson, Step
from bpca.ui import ballot, guide, launch, settings, step_banner
from bpca.ui.room import Place, Room

PAGE = "how-pooling-works"


def lesson(title, *inputs):
    steps = [Step(PAGE, {"input": i}, f"On {i}?", ["A", "B"], "B", "A secret.") for i in inputs]
    return Lesson(title, "", steps, "")


LESSONS = {"ours": lesson("Ours", "stripes", "noise"), "own": lesson("Own", "blank", "dark-line")}
FIRST, SECOND = (Place("ours", LESSONS["ours"], number) for number in (1, 2))


@pytest.fixture(autouse=True)
def room(monkeypatch):
    opened = Room()
    for module in (ballot, guide, step_banner):
        monkeypatch.setattr(module, "ROOM", opened)
    monkeypatch.setattr(guide, "catalogue", lambda: (LESSONS, []))
    monkeypatch.setattr(settings.current, "presenter_key", "teachersown1")
    monkeypatch.setattr(ballot, "is_presenter", lambda: False)
    return opened


def where(app):
    shared = app.session_state.state.shared
    return shared.get("lesson"), shared.get("step"), app.session_state.state.pages[PAGE]["input"]


def labels(app):
    return [button.label for button in app.button if button.key.startswith("lesson-")]


def sent(app):
    (component,) = (e.proto for e in app.get("bidi_component") if "ballot" in e.proto.id)
    return json.loads(component.json)["view"]


def test_with_no_presenter_a_lesson_is_taken_alone(open_page):
    app = open_page(PAGE, lesson="ours", step=2)
    assert where(app) == ("ours", "2", "noise") and "Just show me" in labels(app)


def test_a_link_to_another_step_of_the_classs_lesson_joins_the_class(open_page, room):
    room.start(FIRST)
    app = open_page(PAGE, lesson="ours", step=2, guess=1, input="noise")
    assert where(app) == ("ours", "1", "stripes") and labels(app) == ["Leave"]
    assert sent(app)["question"] == "On stripes?" and "answer" not in sent(app)


def test_a_student_in_their_own_lesson_stays_there_and_is_offered_the_class(open_page, room):
    app = open_page(PAGE, lesson="own", step=2, guess=1, input="dark-line")
    room.start(FIRST)
    assert where(app.run()) == ("own", "2", "dark-line") and sent(app)["title"] == "Ours"


def test_the_classs_open_question_is_not_answered_for_one_who_came_to_it_alone(open_page, room):
    app = open_page(PAGE, lesson="ours", step=1)
    room.start(FIRST)
    app.button(key="lesson-guess-0").click().run()
    assert not any("secret" in text.value for text in app.markdown)
    assert labels(app) == ["Leave", "Next"] and "answer" not in sent(app)


def test_leaving_lasts_until_the_next_run(open_page, room):
    room.start(FIRST)
    app = open_page(PAGE)
    app.button(key="lesson-leave").click().run()
    room.show(SECOND)
    assert where(app.run()) == (None, None, "stripes")
    room.start(SECOND)
    assert where(app.run()) == ("ours", "2", "noise")


def test_a_presenters_other_page_follows_and_does_not_drag_the_class_back(
    open_page, room, monkeypatch
):
    monkeypatch.setattr(ballot, "is_presenter", lambda: True)
    laptop, phone = (open_page(PAGE, lesson="ours", step=1) for _ in range(2))
    for label in ("Reveal", "Next"):
        next(button for button in phone.button if button.label == label).click().run()
    assert where(laptop.run()) == ("ours", "2", "noise") and room.poll().place == SECOND


def test_the_terminal_prints_the_presenters_link_apart_from_the_classs(bpca, monkeypatch):
    monkeypatch.setattr(settings, "current", settings.Settings())
    monkeypatch.setattr(launch, "serve", lambda *_, **__: None)
    command = "dashboard", "--classroom", "--host", "127.0.0.1"
    _, out, _ = bpca(*command)
    code, key = settings.current.class_code, settings.current.presenter_key
    (line,) = (line for line in out.splitlines() if key in line)
    assert line.endswith(f"/?presenter={key}") and code not in line and f"/?code={code}" in out
    for name in ("BPCA_CLASS_CODE", "BPCA_PRESENTER_KEY"):
        monkeypatch.setenv(name, "abcd2345")
    status, _, err = bpca(*command)
    assert status and "must differ" in err
