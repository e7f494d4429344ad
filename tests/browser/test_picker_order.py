"""The picker lists test pictures by how two networks differ."""

import shutil
from pathlib import Path

from playwright.sync_api import expect

DISCS = Path(__file__).parents[1] / "fixtures" / "format1" / "discs"


def test_pictures_are_listed_by_disagreement_and_one_can_be_chosen(visit, tmp_path):
    page = visit("segmentation")
    page.get_by_role("button", name="Data sets").click()
    dialog = page.get_by_role("dialog")

    def choose(label, option):
        dialog.get_by_role("combobox", name=label).click()
        page.get_by_role("option", name=option).click()

    choose("Data set", "A folder on this computer")
    folder = shutil.copytree(DISCS, tmp_path / "discs")
    dialog.get_by_role("textbox", name="Folder").fill(str(folder))
    page.keyboard.press("Enter")
    choose("Order", "networks disagree")
    captions = dialog.locator(".bp-gallery span")
    expect(captions).to_have_count(3)
    shares = [float(text.rstrip("%")) for text in captions.all_inner_texts()]
    assert shares == sorted(shares, reverse=True)
    first = dialog.locator(".bp-gallery button").first
    name = first.get_attribute("title")
    first.click()
    expect(page.get_by_text(f"Picture: {name}")).to_be_visible()
