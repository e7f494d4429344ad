"""Choosing a zone by clicking, and stopping a long job."""

import re

from playwright.sync_api import expect


def test_a_click_chooses_the_zone_and_stop_keeps_the_rough_map(visit):
    page = visit("explanations?methods=rise&preset=thesis")
    overlay = page.locator(".bp-panels .bp-overlay").first
    expect(page.get_by_text(re.compile(r"RISE, about \d+ \w+ left"))).to_be_visible()
    expect(page.get_by_text("Explaining “pet”")).to_be_visible()

    page.locator(".bp-lead .bp-frame").click(position={"x": 12, "y": 12})
    expect(page.get_by_text("Explaining one piece of “background”")).to_be_visible()
    expect(page).to_have_url(re.compile(r"class=background&zone=piece&at=0\.0\d+%2C0\.0\d+"))
    expect(overlay).not_to_have_attribute("src", overlay.get_attribute("src"))

    page.locator(".st-key-job").get_by_role("button", name="Stop").click()
    expect(page.get_by_text(re.compile(r"Stopped at \d\d?%"))).to_be_visible()
    expect(page.get_by_text("Rough map").first).to_be_visible()
    expect(overlay).to_be_attached()

    page.get_by_role("button", name="Start again").click()
    expect(page.locator(".st-key-job").get_by_role("button", name="Stop")).to_be_visible()

    page.get_by_role("button", name="The whole class").click()
    expect(page.get_by_text("Explaining “background”")).to_be_visible()
