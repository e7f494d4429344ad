"""A lecturer walks every bundled step on a 1280×720 projector, with a clicker."""

import os
import re

import pytest
from playwright.sync_api import expect

from bpca import paths
from bpca.models.vgg import weights_path
from bpca.ui import guide

LESSONS = guide.catalogue()[0]
SMALLEST_TYPE = 16

STAND_IN = """
from torch import nn

def net():
    blocks = [layer for n in (3, 8, 8) for layer in (nn.Conv2d(n, 8, 3, 1, 1), nn.MaxPool2d(2))]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 1000))
"""

# Each text that can be seen: its words, its type size, and whether it is all on the screen.
TEXTS = """root => {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, range = document.createRange();
    const parent = node.parentElement;
    const isVisible = parent.checkVisibility({visibilityProperty: true, opacityProperty: true});
    if (!node.data.trim() || !isVisible) continue;
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    if (!box.width) continue;
    found.push({
      words: node.data,
      size: parseFloat(getComputedStyle(parent).fontSize),
      isGrid: Boolean(parent.closest(".inspector .stage")),
      isTitle: Boolean(parent.closest(".title, .bp-title, th")),
      isSeen: box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth,
    });
  }
  return found;
}"""
RESULTS = (
    "figure:not(.bp-given) :is(figcaption, .bp-frame > img:last-of-type), .result .stage *,"
    " .note *, td, .main-svg, .bp-curves, [data-testid=stMarkdownContainer]"
)
FITS = "main => main.scrollHeight <= main.clientHeight && main.scrollWidth <= main.clientWidth"


def one_winner(verdict):
    beaten, methods = map(int, re.search(r"beats (\d+) of the (\d+)", verdict).groups())
    assert beaten > methods / 2
    return "No" if "No method wins all" in verdict else "Yes"


def passes(verdict):
    failures, methods = map(int, re.search(r"(\d+) of (12) methods fail", verdict).groups())
    return (
        "Fewer than half"
        if failures > methods / 2
        else "Most of them"
        if failures
        else "All of them"
    )


JUDGES = {"rank": one_winner, "check": passes}
"""For the slow steps. `tests/views/lessons/test_answers.py` judges all the others."""


@pytest.fixture(scope="module")
def projector(serve, tmp_path_factory):
    """Without VGG-16, the swap lesson gets a small classifier in its place."""
    home, options = tmp_path_factory.mktemp("lecturer"), []
    if weights_path() is None:
        (home / "own.py").write_text(STAND_IN)
        (home / "lessons").mkdir()
        [source] = (paths.ASSETS / "lessons").glob("5-*")
        changed = source.read_text().replace("=vgg16", "=own.py:net (untrained)")
        (home / "lessons" / source.name).write_text(changed)
        options = ["--checkpoint", f"{home / 'own.py'}:net", "--size", "64"]
    with serve(*options, env=os.environ | {"BPCA_HOME": str(home)}) as address:
        yield address


def settled(page, step):
    for name in step.show:
        expect(page.locator(f".st-key-part-{name} > *").first).to_be_attached(timeout=300_000)
    expect(page.locator(".st-key-job")).to_have_count(0, timeout=300_000)
    expect(page.locator(".st-key-notices")).to_have_count(0)
    expect(page.locator("[data-stale=true]")).to_have_count(0)
    page.wait_for_function(f"({FITS})(document.querySelector('[data-testid=stMain]'))")
    texts = page.get_by_test_id("stMain").evaluate(TEXTS)
    assert [t["words"] for t in texts if not t["isSeen"]] == []
    assert [t for t in texts if t["size"] < SMALLEST_TYPE and not t["isGrid"]] == []
    return " ".join(t["words"] for t in texts).replace("\u2060", "")


@pytest.mark.parametrize("name", LESSONS)
def test_each_step_asks_and_answers_on_one_screen(visit, projector, name):
    page = visit("lessons?present=1", address=projector)
    page.locator(f".st-key-start-{name} button").click()
    for step in LESSONS[name].steps:
        assert step.show and step.answer
        expect(page.locator(".st-key-lesson")).to_contain_text(step.question[:25])
        expect(page.locator(".bp-veiled")).to_be_attached()
        asked = settled(page, step)
        assert step.question in asked and step.reveal[:25] not in asked
        parts = page.locator(", ".join(f".st-key-part-{name}" for name in step.show))
        given = [t["words"] for p in parts.all() for t in p.evaluate(TEXTS) if not t["isTitle"]]
        assert not re.search(rf"(?i)\b{re.escape(step.answer)}\b", "\n".join(given))
        expect(parts.locator(RESULTS).filter(visible=True)).to_have_count(0)

        page.keyboard.press("PageDown")
        expect(page.locator(".bp-veiled")).to_have_count(0)
        answered = settled(page, step)
        assert step.question in answered and step.reveal[:25] in answered
        if judge := JUDGES.get(step.settings.get("view")):
            assert judge(parts.inner_text()) == step.answer
        for part in parts.all():
            expect(part).to_be_in_viewport(ratio=0.99)
        frames = parts.locator(".bp-panels .bp-frame, .inspector .stage")
        assert min(frames.evaluate_all("all => all.map(f => f.offsetWidth)"), default=999) >= 130
        for control in step.controls:
            key = "st-key-strip" if control == "picture" else f"--{control} "
            expect(page.locator(f"[class*='{key}']")).to_be_in_viewport(ratio=0.99)
        page.keyboard.press("PageDown")
    expect(page.locator(f".st-key-start-{name}")).to_be_visible()


def test_the_results_chart_fits(visit, projector):
    page = visit("results?present=1", address=projector)
    expect(page.locator(".st-key-part-chart .main-svg").first).to_be_in_viewport(ratio=1)
