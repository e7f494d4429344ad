"""Back, a reload and a lost connection lose nothing."""

import os
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import DASHBOARD, serving
from bpca.data.samples import load_sample

PICKER = "[class*=st-key-upload-picture]"


def upload(page, file, control=PICKER):
    page.locator(f"{control} input[type=file]").set_input_files(file)


def shows(page, picture):
    expect(page.get_by_text(f"Picture: {picture}")).to_be_visible()
    settle(page)


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def is_on(page, title):
    expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()
    settle(page)


def move_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
    is_on(page, title)


def entries(page):
    return page.evaluate("history.length")


def choose(page, label, option):
    page.get_by_role("combobox", name=re.compile(label)).click()
    page.get_by_role("option", name=option).click()


def test_a_page_change_is_one_history_entry_and_back_keeps_the_picture(visit):
    page = visit("?times=9")
    shows(page, "Ginger kitten")
    first = entries(page)
    page.get_by_role("button", name="German shepherd").click()
    shows(page, "German shepherd")
    page.get_by_role("radio", name="2", exact=True).click()
    expect(page).to_have_url(re.compile("times=2"))
    assert entries(page) == first == 2  # A new tab's blank page is the other.

    move_to(page, "Feature maps")
    shows(page, "German shepherd")
    assert entries(page) == first + 1
    page.go_back()
    is_on(page, "BPCA Explorer")
    shows(page, "German shepherd")
    expect(page.get_by_role("radio", name="2", exact=True)).to_be_checked()
    page.go_forward()
    is_on(page, "Feature maps")
    shows(page, "German shepherd")
    assert entries(page) == first + 1


def test_back_to_a_page_seen_before_the_upload_brings_the_upload_along(visit, photo):
    page = visit()
    move_to(page, "Feature maps")
    upload(page, photo)
    shows(page, "photo.jpg")
    page.go_back()
    is_on(page, "BPCA Explorer")
    shows(page, "photo.jpg")
    page.go_forward()
    is_on(page, "Feature maps")


def test_each_step_of_a_lesson_is_one_history_entry(visit):
    page = visit("lessons")
    page.get_by_role("button", name="Start").first.click()
    expect(page.locator(".inspector")).to_be_attached()
    settle(page)
    page.get_by_role("button", name="Just show me").click()
    expect(page.locator(".bp-veiled")).to_have_count(0)
    settle(page)
    page.get_by_role("button", name="Next", exact=True).click()
    expect(page.get_by_text(re.compile(r"· 2 of \d"))).to_be_visible()
    settle(page)
    assert entries(page) == 4
    page.go_back()
    expect(page.get_by_text(re.compile(r"· 1 of \d"))).to_be_visible()
    expect(page.get_by_role("button", name="Next", exact=True)).to_be_visible()
    page.go_back()
    is_on(page, "Lessons")
    assert page.url.endswith("/lessons")


def test_a_reload_keeps_each_tabs_upload_and_its_mask_for_that_browser_only(visit, photo, tmp_path):
    mask = np.full((200, 300), 2, np.uint8)
    mask[50:150, 100:200] = 1
    Image.fromarray(mask).save(tmp_path / "mask.png")
    load_sample("dog").save(tmp_path / "other.png")
    page = visit("segmentation")
    upload(page, photo)
    shows(page, "photo.jpg")
    upload(page, tmp_path / "mask.png", "[class*=st-key-upload-mask]")
    scores = page.get_by_role("table").first
    before = scores.inner_text()

    tab = page.context.new_page()
    tab.goto(page.url.partition("segmentation")[0])
    upload(tab, tmp_path / "other.png")
    shows(tab, "other.png")
    page.reload()
    shows(page, "photo.jpg")
    expect(scores).to_have_text(before, use_inner_text=True)

    stranger = visit(page.url.rpartition("/")[2])
    expect(stranger.get_by_text("which links never hold")).to_be_visible()
    shows(stranger, "Ginger kitten")
    assert stranger.get_by_alt_text("photo.jpg").count() == 0


def test_a_reload_keeps_a_typed_folders_picture(visit, tmp_path):
    load_sample("dog").save(tmp_path / "rex.png")
    page = visit()
    page.get_by_role("button", name="Data sets").click()
    choose(page, "Data set", "A folder on this computer")
    page.get_by_role("textbox", name="Folder").fill(str(tmp_path))
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="rex").click()
    shows(page, "rex")
    page.reload()
    shows(page, "rex")


def test_a_reload_on_how_pooling_works_keeps_what_is_shown_and_what_is_hidden(visit):
    page = visit("?picture=dog&times=2")
    shows(page, "German shepherd")
    move_to(page, "How pooling works")
    corner = page.locator(".inspector .cell").first
    corner.click()
    page.keyboard.type("-7\n")
    expect(page).to_have_url(re.compile("edit-spot=r1c1v-7"))
    page.get_by_role("radiogroup", name="Kernel").get_by_role("radio", name="3").click()
    expect(page).to_have_url(re.compile("kernel=3"))
    settle(page)
    page.reload()
    expect(corner).to_have_text("−7")
    expect(page.get_by_text("nn.MaxPool2d(kernel_size=3")).to_be_visible()

    page.get_by_role("radio", name="Published").click()
    shows(page, "German shepherd")
    assert "edit-spot" not in page.url
    page.reload()
    shows(page, "German shepherd")
    page.get_by_role("radio", name="Arithmetic").click()
    expect(corner).to_have_text("−7")
    move_to(page, "Lessons")
    page.reload()
    is_on(page, "Lessons")
    page.get_by_test_id("stTopNavLink").filter(has_text="Home").first.click()
    shows(page, "German shepherd")
    expect(page.get_by_role("radio", name="2", exact=True)).to_be_checked()


# The dashboard, with the networks' passes as a job that lasts until a file appears.
HELD_JOBS = """
import pathlib, time
from bpca.cli import main
from bpca.ui import jobs, models, shell

def compute(entries, key, work, label):
    def held(report):
        while not pathlib.Path(__file__).with_name("go").exists():
            report(0.5)
            time.sleep(0.05)
        return work(report)

    outcome = jobs.run(key, held, label)
    return outcome.value if outcome.done else shell.stop()

models.compute = compute
main()
"""


def test_a_reload_during_a_job_keeps_every_setting(visit, tmp_path):
    (tmp_path / "held_jobs.py").write_text(HELD_JOBS)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    settings = {"picture=dog", "block=2", "scale=raw", "show=grid", "channel=3", "differences=1"}
    with serving("held_jobs", *DASHBOARD[1:], env=environment) as server:
        page = visit(f"feature-maps?{'&'.join(settings)}", address=server.address)
        for _ in range(2):
            expect(page.get_by_text("Running the networks")).to_be_visible()
            settle(page)
            assert set(page.url.partition("?")[2].split("&")) == settings
            page.reload()
        page.get_by_role("radio", name="Swapped in").click()
        expect(page).to_have_url(re.compile("mode=swap"))
        page.reload()
        (tmp_path / "go").touch()
        shows(page, "German shepherd")
        assert set(page.url.partition("?")[2].split("&")) == settings | {"mode=swap"}
        expect(page.get_by_role("radio", name="2", exact=True)).to_be_checked()
        page.get_by_text("More settings").click()
        expect(page.get_by_role("combobox", name="Scale")).to_have_value("Raw values")


# A line that can be cut. A "silent" one swallows what is sent, as before a browser notices.
LINE = """
const Real = WebSocket;
window.WebSocket = class extends Real {
  constructor(address, ...rest) {
    super(window.line === "down" ? address.replace("stream", "nothing") : address, ...rest);
    window.socket = this;
  }
  send(data) {
    if (window.line !== "silent") super.send(data);
  }
};
"""


def open_picker(page):
    with page.expect_file_chooser() as chooser:
        page.locator(PICKER).get_by_text("Upload", exact=True).tap()
    return chooser.value


def cut(page):
    page.evaluate("line = 'down'; socket.close()")
    app = page.get_by_test_id("stApp")
    expect(app).not_to_have_attribute("data-test-connection-state", "CONNECTED")


@pytest.mark.parametrize("noticed", [True, False])
def test_a_photo_picked_while_the_connection_is_down_arrives(visit, photo, noticed):
    page = visit(size="phone", before=LINE)
    shows(page, "Ginger kitten")
    picker = open_picker(page)
    if noticed:
        cut(page)
        picker.set_files(photo)
    else:
        page.evaluate("line = 'silent'")
        picker.set_files(photo)
        cut(page)
    expect(page.locator(PICKER).get_by_text("Waiting for the connection")).to_be_in_viewport()
    page.evaluate("line = 'up'")
    shows(page, "photo.jpg")
    expect(page.get_by_text("Waiting for the connection")).to_have_count(0)


@pytest.mark.parametrize("earlier", [False, True])
def test_a_photo_arrives_though_its_session_has_expired(visit, photo, earlier):
    # Streamlit names its old session in the third subprotocol.
    page = visit(before=LINE.replace("address, ...rest);", "address, rest[0].slice(0, 2));"))
    if earlier:
        upload(page, {"name": "old.jpg", "mimeType": "image/jpeg", "buffer": photo.read_bytes()})
    shows(page, "old.jpg" if earlier else "Ginger kitten")
    cut(page)
    upload(page, photo)
    page.evaluate("line = 'up'")
    shows(page, "photo.jpg")


def test_a_photo_that_cannot_be_sent_is_asked_for_again(visit, photo):
    page = visit(size="phone")
    page.route("**/upload_file/**", lambda route: route.abort())
    open_picker(page).set_files(photo)
    expect(page.locator(PICKER).get_by_text("Please pick it again")).to_be_in_viewport()
    page.unroute("**/upload_file/**")
    open_picker(page).set_files(photo)
    shows(page, "photo.jpg")

    open_picker(page)
    page.reload()  # As when a phone discards the page behind its picker.
    expect(page.locator(PICKER).get_by_text("Please pick it again")).to_be_in_viewport()


@pytest.mark.parametrize("size", ["laptop", "phone"])
def test_a_refused_upload_says_why_beside_its_control(visit, size, tmp_path):
    page = visit("segmentation", size=size)
    shows(page, "Ginger kitten")
    expect(page.locator(".bp-sheet").first).to_be_visible()
    for name in ("mask", "picture"):
        control = f"[class*=st-key-upload-{name}]"
        page.locator(control).evaluate("node => node.scrollIntoView({ block: 'center' })")
        upload(page, {"name": f"{name}.png", "mimeType": "image/png", "buffer": b"no"}, control)
        message = page.get_by_test_id("stAlert").filter(has_text=f"{name}.png")
        expect(message).to_be_in_viewport(ratio=1)
        settle(page)
        assert 0 < message.bounding_box()["y"] - page.locator(control).bounding_box()["y"] < 130
    (tmp_path / "huge.png").write_bytes(bytes(26 << 20))
    upload(page, tmp_path / "huge.png")
    expect(page.locator(PICKER).get_by_text("huge.png is larger than 25 MB")).to_be_in_viewport()


@pytest.mark.parametrize("size", ["laptop", "phone"])
def test_share_copies_its_link_without_the_clipboard_of_https(visit, size):
    hide = "window.real = navigator.clipboard; delete Navigator.prototype.clipboard"
    page = visit("?times=2", size=size, before=hide)
    page.context.grant_permissions(["clipboard-read"])
    shows(page, "Ginger kitten")
    page.get_by_role("button", name="Share").click()
    page.get_by_role("dialog").get_by_role("button", name="Copy to clipboard").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("real.readText()") == page.url
