"""What a visitor sees in Chromium."""

import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from bpca.analysis import networks, segmentation
from bpca.data.images import load_image
from bpca.draw.colours import class_colours
from bpca.models.masks import most_likely


def upload(page, file):
    page.locator("[class*=st-key-upload-picture] input[type=file]").set_input_files(file)


def pixels(image):
    encoded = image.get_attribute("src").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"), float)


def move_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
    expect(page.get_by_role("heading", name=title)).to_be_visible()


def test_an_upload_gives_real_maps_masks_and_overlays_on_all_three_pages(visit, photo):
    page = visit("feature-maps")
    credit = page.get_by_text("Picture: photo.jpg")
    upload(page, photo)
    expect(credit).to_be_visible()
    maps = [pixels(page.get_by_alt_text(f"Block 1, {name}:")) for name in ("Max", "BPCA")]
    assert maps[0].shape == (64, 64, 3)
    assert 0 < np.abs(maps[0] - maps[1]).mean() < maps[0].std()

    move_to(page, "Segmentation")
    expect(credit).to_be_visible()
    shown = pixels(page.get_by_alt_text("BPCA: the predicted mask", exact=True))
    network = networks.load(networks.find("unet-bpca"))
    output = segmentation.probabilities(network, load_image(photo))
    mask = most_likely(output, 200, 300)
    assert mask[100, 150] == 0 and mask[0, 0] == 1  # The kitten, and the background.
    painted = np.asarray(class_colours(network.classes).paint(mask).convert("RGB"))
    assert (shown == painted).mean() > 0.999

    move_to(page, "Explanations")
    expect(credit).to_be_visible()
    overlays = page.locator(".bp-panels .bp-overlay")
    expect(overlays.nth(2)).to_be_attached()
    assert all(pixels(overlays.nth(index)).std() > 1 for index in range(3))


def test_a_damaged_upload_names_its_cause_and_the_picture_stays(visit, photo):
    page = visit("segmentation?picture=dog")
    cut = {"name": "![a](b).jpg", "mimeType": "image/jpeg", "buffer": photo.read_bytes()[:4000]}
    upload(page, cut)
    expect(page.get_by_test_id("stAlert")).to_contain_text("![a](b).jpg")
    expect(page.get_by_text("Picture: German shepherd")).to_be_visible()


def test_a_tap_on_a_phone_marks_every_map_and_the_operators_stay_side_by_side(visit):
    page = visit("feature-maps?block=2&show=one&channel=3", size="phone")
    frames = page.locator(".bp-panels .bp-frame")
    expect(frames).to_have_count(3)
    boxes = [frame.bounding_box() for frame in frames.all()]
    assert len({box["y"] for box in boxes}) == 1 and boxes[2]["x"] + boxes[2]["width"] <= 390
    frames.first.tap()
    expect(page.locator(".bp-place")).to_contain_text("Block 2 · channel 3 · row")
    expect(page.locator(".bp-panels .bp-box:visible")).to_have_count(3)
    expect(page.locator(".bp-field")).to_be_visible()
    column = int(page.locator(".bp-place").inner_text().rpartition(" ")[2])
    frames.first.press("ArrowRight")
    expect(page.locator(".bp-place")).to_contain_text(f"column {column + 1}")
    frames.first.press("Escape")
    expect(page.locator(".bp-panels .bp-box:visible")).to_have_count(0)


def test_a_lesson_hides_each_result_until_the_prediction(visit):
    page = visit("lessons")
    page.get_by_role("button", name="Start").first.click()
    output = page.locator(".inspector .result .cell").first
    expect(output).to_be_attached()
    expect(output).to_be_hidden()
    page.get_by_role("button", name="32", exact=True).click()
    expect(page.get_by_text("You said: 32")).to_be_visible()
    expect(output).to_be_visible()

    page.get_by_role("button", name="Next", exact=True).click()
    pooled = page.get_by_alt_text("Ginger kitten after 4 rounds of pooling with Max")
    expect(pooled).to_be_attached()
    expect(pooled).to_be_hidden()
    page.get_by_role("button", name="Leave").click()
    expect(pooled).to_be_visible()
    page.wait_for_url(lambda url: url.endswith("?times=4"))


def test_a_comparison_downloads_as_a_figure(visit):
    page = visit("segmentation")
    with page.expect_download() as started:
        page.get_by_role("button", name="Figure (PNG)").click()
    assert Image.open(started.value.path()).width >= 1200
    page.get_by_role("button", name="SVG, PDF").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="Figure (PDF)").click()
    assert started.value.suggested_filename == "segmentation.pdf"
    assert started.value.path().read_bytes().startswith(b"%PDF")
