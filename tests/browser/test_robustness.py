"""A student makes a picture worse."""

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("size", ["laptop", "phone"])
def test_the_masks_follow_the_slider_which_keeps_its_place(visit, size):
    page = visit("robustness?change=dark&level=1", size=size)
    sheet = page.locator(".bp-sheet")
    expect(sheet).to_contain_text("Light left: 0.5")
    sources = "images => images.map(image => image.src)"
    before = sheet.locator("img").evaluate_all(sources)
    page.get_by_role("slider", name="Light left").press("ArrowRight")
    expect(sheet).to_contain_text("Light left: 0.25")
    assert not set(before) & set(sheet.locator("img").evaluate_all(sources))
    page.get_by_text("Noisier", exact=True).click()
    expect(sheet).to_contain_text("Noise σ: 0.05")
    page.get_by_role("slider", name="Noise σ").press("ArrowLeft")
    expect(sheet).to_contain_text("Noise σ: 0.02")
    assert "level=1" in page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_charts_rule_follows_the_slider(visit):
    page = visit("robustness?change=dark&level=1")
    rules = page.locator(".st-key-part-curves .shapelayer path")
    for level in (1, 2):
        expect(rules.nth(level)).to_have_css("opacity", "1")
        expect(rules.nth(level - 1)).to_have_css("opacity", "0")
        page.get_by_role("slider", name="Light left").press("ArrowRight")
