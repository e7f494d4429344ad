"""Choices that take effect in the browser alone still reach figures and links."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

COUNT = """
window.sent = 0;
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (...given) { sent++; return send.apply(this, given); };
"""


def downloaded(page, tap=False):
    button = page.get_by_role("button", name="Figure (PNG)").first
    with page.expect_download() as started:
        button.tap() if tap else button.click()
    return np.asarray(Image.open(started.value.path()))


def shared(page):
    page.get_by_role("button", name="Share").click()
    return page.get_by_role("dialog").locator("pre").inner_text().strip()


def test_opacity_needs_no_server_until_a_download(visit):
    page = visit("robustness", before=COUNT)
    page.get_by_text("More settings").click()
    expect(page.locator("[data-test-script-state=notRunning] .st-key-part-study")).to_be_attached()
    before = page.evaluate("sent")
    page.get_by_role("slider", name="Opacity").press("End")
    expect(page.locator(".bp-overlay").first).to_have_css("opacity", "1")
    page.wait_for_url("**opacity=1")
    assert page.evaluate("sent") == before
    figure = downloaded(page)
    linked = visit("robustness?opacity=1")
    expect(linked.locator(".bp-overlay").first).to_have_css("opacity", "1")
    np.testing.assert_array_equal(figure, downloaded(linked))
    assert not np.array_equal(figure, downloaded(visit("robustness")))
    page.get_by_role("slider", name="Noise σ").press("ArrowLeft")
    expect(page.locator(".bp-sheet")).to_contain_text("Noise σ: 0.05")
    assert "opacity=1" in shared(page)


@pytest.mark.parametrize("size", ["laptop", "phone"])
def test_a_window_chosen_by_touch_or_the_arrows_is_in_the_figure_and_the_link(visit, size):
    page = visit("how-pooling-works", size=size)
    if size == "phone":
        page.locator(".inspector .cell").first.tap()
    else:
        page.get_by_role("button", name="Next window").click()
    number = page.locator(".inspector .status").inner_text().split()[1]
    figure = downloaded(page, tap=size == "phone")
    np.testing.assert_array_equal(figure, downloaded(visit(f"how-pooling-works?at={number}")))
    assert not np.array_equal(figure, downloaded(visit("how-pooling-works")))
    assert shared(page).endswith(f"at={number}")
