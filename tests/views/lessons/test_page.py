"""The bundled lessons are listed, and a step asks before it tells."""

import pytest

from bpca.ui import guide

LESSONS, PROBLEMS = guide.catalogue()


def test_every_bundled_lesson_is_listed(open_page):
    assert not PROBLEMS
    assert sum(b.label.startswith("Start") for b in open_page("lessons").button) == len(LESSONS)


@pytest.mark.parametrize(("guess", "verdict"), [(1, "As you predicted"), (3, "You said: 49")])
def test_a_step_asks_and_then_reveals(open_page, guess, verdict):
    app = open_page("how-pooling-works", ops="max,avg", lesson=next(iter(LESSONS)), step=1)
    assert not any("both sides halve" in text.value for text in app.markdown)
    app.button(key=f"lesson-guess-{guess}").click().run()
    assert any(verdict in t.value and "both sides halve" in t.value for t in app.markdown)


@pytest.mark.parametrize("wrong", [{"lesson": "none"}, {"step": "9"}, {"guess": "7"}])
def test_a_wrong_place_in_a_lesson_falls_back_with_a_notice(open_page, wrong):
    app = open_page("how-pooling-works", **{"lesson": "3-shift", "step": "1"} | wrong)
    assert "cannot be used here" in app.warning[0].value
