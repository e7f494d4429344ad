"""Classroom mode, on loopback."""

import os
import re
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

CODE, KEY = "abcd2345", "teachersown1"
LESSON = """
title = "Lines"
[[step]]
link = "how-pooling-works?input=bright-line&ops=max,avg"
question = "Who keeps the <b>bright</b> line?"
choices = ["Max", "=Average"]
answer = "Max"
reveal = "Nines pass."
[[step]]
link = "how-pooling-works?input=dark-line&ops=max,avg"
question = "And the dark one?"
choices = ["Kept", "Erased"]
answer = "Erased"
reveal = "Every window holds a nine."
[[step]]
link = "?times=2"
question = "Which do you like?"
choices = ["Left", "Right"]
reveal = "A matter of taste."
"""
# Keeps every socket, and all that comes through them.
WIRETAP = """
Object.assign(window, { sockets: [], heard: "" });
window.WebSocket = class extends WebSocket {
  constructor(...options) {
    super(...options);
    sockets.push(this);
    this.addEventListener("message", ({ data }) => {
      heard += typeof data === "string" ? data : new TextDecoder().decode(data);
    });
  }
};
"""


@pytest.fixture(scope="module")
def address(serve, tmp_path_factory):
    empty_hub, home = str(tmp_path_factory.mktemp("hub")), tmp_path_factory.mktemp("home")
    (home / "lessons").mkdir()
    (home / "lessons" / "0-lines.toml").write_text(LESSON)
    environment = os.environ | {"HF_HUB_CACHE": empty_hub, "BPCA_HOME": str(home)}
    environment |= {"BPCA_CLASS_CODE": CODE, "BPCA_PRESENTER_KEY": KEY}
    with serve("--classroom", "--host", "127.0.0.1", env=environment) as address:
        yield address


def status(address, path, **headers):
    connection = HTTPConnection(address.removeprefix("http://"), timeout=30)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def test_without_the_code_a_visitor_gets_nothing(address):
    for path in ("/", "/segmentation", "/?code=abcd2346", "/_stcore/health", "/index.html"):
        assert status(address, path) == 403
    socket = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    socket["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
    assert status(address, "/_stcore/stream", **socket) == 403
    assert status(address, "/_stcore/stream", **socket, Cookie=f"bpca_class={CODE}") == 101
    assert status(address, f"/?code={CODE}") == 200


def test_only_the_presenters_key_presents(address):
    student = f"bpca_class={CODE}; bpca_presenter={CODE}"
    assert status(address, f"/?presenter={CODE}", Cookie=student) == 403
    assert status(address, f"/?presenter={KEY}") == 303
    assert status(address, "/live/votes.csv", Cookie=student) == 403
    assert status(address, "/live/votes.csv", Cookie=f"{student}; bpca_presenter={KEY}") == 200


def test_visitors_keep_their_uploads_and_cannot_browse_or_download(address, visit, photo):
    first = visit(f"segmentation?code={CODE}", address=address)
    first.locator("[class*=st-key-upload-picture] input[type=file]").set_input_files(photo)
    expect(first.get_by_text("Picture: photo.jpg")).to_be_visible()
    first.wait_for_url(lambda url: "picture=upload" in url)

    second = visit(first.url.removeprefix(f"{address}/"), size="phone", address=address)
    expect(second.get_by_text("which links never hold")).to_be_visible()
    expect(second.get_by_text("Picture: Ginger kitten")).to_be_visible()

    first.get_by_role("button", name="Share").click()
    expect(first.get_by_alt_text("A QR code of the link")).to_be_visible()
    expect(first.get_by_role("dialog")).to_contain_text(f"code={CODE}")

    second.get_by_role("button", name="Data sets").click()
    expect(second.get_by_text("Its host can run")).to_be_visible()
    second.get_by_role("dialog").get_by_role("combobox").click()
    expect(second.get_by_role("option")).to_have_count(3)
    assert second.get_by_role("button", name="Download").count() == 0


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sees(text, *pages):
    for page in pages:
        expect(page.get_by_text(text)).to_be_visible()


def result(page):
    return page.locator(".inspector .result .cell").first


def tally(page):
    return page.locator(".bp-choice b")


def test_a_class_follows_votes_and_sees_the_result_when_the_presenter_reveals(address, visit):
    teacher = visit(f"lessons?presenter={KEY}&present=1", address=address, before=WIRETAP)
    ana = visit(f"lessons?code={CODE}", size="phone", address=address, before=WIRETAP)
    sees("1 connected", teacher)
    teacher.get_by_role("button", name="Start").first.click()
    sees("Who keeps the <b>bright</b> line?", teacher, ana)
    # A late joiner, whose link says that the step has been answered.
    link = f"how-pooling-works?code={CODE}&lesson=0-lines&step=1&guess=1"
    ben = visit(link, size="phone", address=address, before=WIRETAP)
    press(ana, "Max")
    sees("1 voted", teacher)
    press(ana, "=Average")
    ben.get_by_role("button", name="Max", exact=True).wait_for()
    ben.evaluate("sockets.find((socket) => socket.url.endsWith('/line')).close()")
    press(ben, "Max")
    sees("2 voted", teacher)
    ben.keyboard.press("ArrowRight")
    for page in (teacher, ana, ben):
        expect(result(page)).to_be_attached()
        expect(result(page)).to_be_hidden()
        heard = page.evaluate("heard")
        assert "bright</b> line" in heard and "Nines pass" not in heard and KEY not in heard
        assert KEY not in page.url
    expect(ben.locator(".st-key-lesson .stButton button:visible")).to_have_text(["Leave"])

    teacher.keyboard.press("PageDown")
    for page in (teacher, ana, ben):
        expect(tally(page)).to_have_text(["1", "1"])
        expect(result(page)).to_be_visible()
    sees("You said: =Average", ana)
    sees("As you predicted", ben)

    press(ben, "Leave")
    sees("The class is on “Lines”, step 1.", ben)
    teacher.get_by_role("button", name="Next", exact=True).dblclick(delay=60)
    sees("And the dark one?", teacher, ana)
    sees("The class is on “Lines”, step 2.", ben)
    press(ben, "Join the class")
    press(ben, "Erased")
    teacher.reload()
    sees("1 voted", teacher)
    expect(result(ana)).to_be_hidden()
    assert "input=dark-line" in ana.url

    teacher.keyboard.press("PageUp")
    sees("Nines pass.", teacher, ana, ben)
    expect(tally(ana)).to_have_text(["1", "1"])
    with teacher.expect_download() as download:
        teacher.get_by_role("link", name="Votes (CSV)").click()
    rows = download.value.path().read_text("utf-8-sig").splitlines()
    ends = [row.rpartition("?,")[2] for row in rows[1:]]
    assert ends == ["Max,1,1", "'=Average,1,0", "Kept,0,0", "Erased,1,1"]
    press(teacher, "End lesson")
    sees("The class's lesson has ended.", ana, ben)


def test_alone_the_keys_move_one_step_at_a_time_and_each_step_has_its_own_grid(address, visit):
    link = f"how-pooling-works?code={CODE}&lesson=0-lines&step=1&present=1&input=noise"
    page = visit(link, address=address, before=WIRETAP)
    corner = page.locator(".inspector .cell").first
    expect(corner).to_have_text("0")
    corner.click()
    page.keyboard.press("ArrowRight")  # The grid's own.
    page.keyboard.press("PageDown")
    sees("Nines pass.", page)
    page.keyboard.press("PageUp")
    expect(result(page)).to_be_hidden()

    # A slow network delivers a request from step 1 late, with its URL and its controls' values.
    page.evaluate("""() => {
        sockets[0].send = (message) => {
            delete sockets[0].send;
            sockets[0].send(window.late = message.slice());
        };
    }""")
    page.keyboard.press("PageDown")
    sees("Nines pass.", page)
    for _ in range(5):
        page.keyboard.down("PageDown")
    page.keyboard.up("PageDown")
    expect(corner).to_have_text("9")
    page.evaluate("heard = ''; sockets[0].send(late)")
    page.wait_for_function("heard.includes('And the dark one')")
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    sees("And the dark one?", page)
    expect(corner).to_have_text("9")
    expect(result(page)).to_be_hidden()

    press(page, "Share")
    expect(page.get_by_role("dialog")).to_contain_text("input=dark-line")
    expect(page.get_by_alt_text("A QR code of the link")).to_be_in_viewport(ratio=1)

    # To this page, the server now looks as it would after a restart.
    page.context.add_cookies([{"name": "bpca_class", "value": "oldcode1", "url": address}])
    page.evaluate(f"history.replaceState({{}}, '', location.href.replace('{CODE}', 'oldcode1'))")
    page.evaluate("sockets[0].close()")
    expect(page.get_by_role("heading", name="Scan the new code")).to_be_visible()
    page.get_by_label("class code").fill(CODE.upper())
    press(page, "Join")
    expect(page).to_have_url(re.compile("lesson=0-lines"))
    sees("And the dark one?", page)
