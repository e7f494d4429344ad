"""A teacher's lesson, exported and opened from a folder with the network refused."""

import numpy as np
import pytest
from playwright.sync_api import expect

from bpca.analysis import grids, maps, networks
from bpca.ui import picker

QUESTION = "Is </script><img src=x onerror=alert(1)> **this** $text?"
LESSON = f"""title = "My <b>own</b>"

[[step]]
link = "how-pooling-works?input=noise&ops=max,avg"
show = ["grid"]
controls = ["stride", "kernel"]
question = "{QUESTION}"
choices = ["<i>Yes</i>", "No"]
answer = "No"
reveal = "It is [text](here)."

[[step]]
link = "http://localhost:8501/feature-maps?block=2&show=one&channel=3&ops=max,avg&scale=raw"
question = "Which is larger?"
choices = ["Max", "Average"]
reveal = "Point at a cell."

[[step]]
link = "few-labels?view=policy"
show = ["charts"]
question = "Which weight leads?"
choices = ["Confidence", "Margin"]
reveal = "See the bars."
"""


@pytest.fixture
def page(browser, bpca, tmp_path, monkeypatch):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path))
    (tmp_path / "lessons").mkdir()
    (tmp_path / "lessons" / "mine é.toml").write_text(LESSON, encoding="utf-8")
    assert bpca("export", "--out", tmp_path / "site", "--lesson", "mine é")[::2] == (0, "")
    moved = (tmp_path / "site").rename(tmp_path / "week #3")
    faults = []
    with browser.new_context(viewport={"width": 390, "height": 844}, offline=True) as context:
        opened = context.new_page()
        opened.set_default_timeout(60_000)
        own = (moved.as_uri(), "data:")
        opened.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        opened.on("requestfailed", lambda sent: faults.append(sent.url))
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.goto((moved / "index.html").as_uri())
        yield opened
    assert not faults


def numbers(cells):
    return [float(text.replace("−", "-")) for text in cells.all_text_contents()]


def walk_the_grid(page):
    expect(page.locator("h1")).to_have_text(QUESTION)
    maxima = page.locator(".result .cells").first.locator(".cell")
    expect(maxima).to_have_count(16)
    expect(maxima.first).to_be_hidden()
    page.get_by_role("button", name="<i>Yes</i>").click()
    expect(page.locator(".site-reveal")).to_have_text(
        "You said: <i>Yes</i> No. It is [text](here)."
    )
    expect(maxima.first).to_be_visible()

    page.get_by_role("group", name="Stride").get_by_role("button", name="1").click()
    expect(maxima).to_have_count(49)
    page.get_by_role("group", name="Kernel").get_by_role("button", name="3").click()
    expect(maxima).to_have_count(36)
    windows = np.lib.stride_tricks.sliding_window_view(grids.generated("noise", 8).values, (3, 3))
    assert numbers(maxima) == windows.max((2, 3)).ravel().tolist()
    page.locator(".inspector .stage").first.click(position={"x": 5, "y": 5}, click_count=2)
    expect(page.locator(".editor")).to_have_count(0)
    page.get_by_role("button", name="Next window").click()
    expect(page.locator(".inspector .status")).to_have_text("Window 2 of 36")


def point_at_a_map(page):
    expect(page.get_by_text("GalgenTX, CC BY 2.0")).to_be_visible()
    page.get_by_role("button", name="Just show me").click()
    frame = page.locator(".bp-panels .bp-frame").first
    side = frame.bounding_box()["width"] / 32
    frame.hover(position={"x": 12.5 * side, "y": 8.5 * side})
    expect(page.locator(".bp-place")).to_contain_text("row 9, column 13")
    choice = maps.Choice("same", networks.find("unet-max"), "max")
    before = maps.compare(picker.sample("kitten"), [choice]).columns[0].blocks[1].before
    window = np.asarray(before[3, 16:18, 24:26]).ravel()
    assert window.max() > 0.1
    expected = [*window, window.max(), window.mean()]
    assert numbers(page.locator(".bp-values span")) == pytest.approx(expected, abs=0.0051)


def test_a_student_walks_a_lesson_at_home(page):
    page.get_by_role("link", name="My <b>own</b>").click()
    walk_the_grid(page)
    page.get_by_role("link", name="Next").click()
    point_at_a_map(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.goto(page.url.replace("step=2", "step=3"))
    bar = page.locator(".site-chart .trace.bars .point path").first
    expect(bar).to_be_attached()
    expect(bar).to_be_hidden()
    page.get_by_role("button", name="Margin").click()
    expect(bar).to_be_visible()
    page.get_by_role("link", name="Finish").click()
    expect(page.locator(".site-card")).to_have_count(1)
