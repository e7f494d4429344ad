"""What a student reads adds up, and works by touch."""

import re

from playwright.sync_api import expect


def numbers(line):
    return [float(each.replace("−", "-")) for each in re.findall(r"−?\d+\.?\d*", line)]


def test_the_feature_maps_readout_adds_up(visit):
    page = visit("feature-maps?block=2&differences=1")
    page.locator(".bp-panels .bp-frame").nth(4).hover()
    expect(page.locator(".bp-line")).to_have_count(7)
    window, largest, mean, _, _, gap, _ = map(numbers, page.locator(".bp-line").all_inner_texts())
    assert abs(max(window) - largest[0]) < 0.011 and abs(sum(window) / 4 - mean[0]) < 0.011
    assert abs(mean[1] - largest[1] - gap[0]) < 0.016

    page = visit("feature-maps?block=2&show=mean")
    page.locator(".bp-panels .bp-frame").first.hover()
    expect(page.locator(".bp-reading")).to_contain_text("Each channel is pooled by itself")
    expect(page.locator(".bp-line")).to_have_count(3)


def test_a_phone_closes_its_menu_and_enlarges_a_panel(visit):
    page = visit(size="phone")
    page.get_by_test_id("stExpandSidebarButton").tap()
    page.get_by_test_id("stSidebar").get_by_role("link", name="Feature maps").tap()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    expect(page.get_by_text("Tap a map to read its values")).to_be_visible()
    figure = page.locator(".bp-panels figure").first
    small = figure.bounding_box()["width"]
    figure.locator(".bp-title").tap()
    assert figure.bounding_box()["width"] > 2.5 * small


def test_the_grid_says_why_it_refuses_a_fraction(visit):
    page = visit("how-pooling-works?input=blank")
    page.locator(".inspector .cell").first.dblclick()
    page.get_by_label("The cell's new value").fill("2.5")
    page.get_by_role("heading", name="How pooling works").click()
    expect(page.locator(".inspector .status")).to_contain_text("takes a whole number")
    expect(page.locator(".inspector .cell").first).to_have_text("0")
