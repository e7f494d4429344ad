"""The inspector, by mouse, keyboard and touch."""

import re

from playwright.sync_api import expect

PAGE = "how-pooling-works"


def cell(page, grid, index):
    return page.locator(".inspector .cells").nth(grid).locator(".cell").nth(index)


def note(page, title):
    return page.locator(".inspector .note").filter(has=page.locator(f".name:text-is('{title}')"))


def test_mouse_and_keyboard_inspect_in_the_browser_and_edits_reach_the_url(visit):
    page, sent = visit(f"{PAGE}?input=stripes"), []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.reload()
    status = page.locator(".inspector .status")
    expect(page.get_by_text("How to read this")).to_be_visible()
    expect(status).to_contain_text("Window 1 of 16")
    before = len(sent)

    cell(page, 0, 18).hover()
    expect(status).to_have_text("Window 6 of 16 · Input, row 3, column 3: 8")
    expect(note(page, "Max")).to_contain_text("max(8, 1, 8, 1) = 8")
    for grid in (1, 2, 3):
        mark = page.locator(".inspector .marks").nth(grid).locator(".box").bounding_box()
        assert abs(mark["x"] - cell(page, grid, 5).bounding_box()["x"]) < 1
    page.get_by_role("button", name="Play").click()
    expect(status).to_contain_text(re.compile(r"Window ([89]|1\d) "))
    cell(page, 2, 0).click()
    cell(page, 2, 15).hover()
    page.keyboard.press("ArrowDown")
    expect(status).to_have_text("Window 5 of 16 · Average, row 2, column 1: 4.5")
    expect(page).to_have_url(re.compile("at=5"))
    assert 0 < before == len(sent)

    cell(page, 0, 0).click()
    for key in ("-", "3", "Tab", "2", "0", "Enter"):
        page.keyboard.press(key)
    expect(note(page, "Average")).to_contain_text("((−3) + 20 + 9 + 0) ÷ 4 = 6.5")
    expect(page).to_have_url(re.compile("edit-stripes=r1c1v-3_r1c2v20"))
    cell(page, 1, 1).click()
    page.get_by_role("button", name="Share").click()
    link = page.get_by_role("dialog").locator("code").first.inner_text()
    page.goto(link)
    expect(cell(page, 1, 0)).to_have_text("20")
    expect(status).to_contain_text("Window 2 of 16")


def test_a_phone_keeps_three_operators_abreast_and_edits_by_touch(visit):
    page = visit(f"{PAGE}?input=blank", size="phone", theme="dark")
    cell(page, 0, 9).tap()
    cell(page, 0, 9).tap()
    page.get_by_label("The cell's new value").fill("8")
    page.keyboard.press("Enter")
    expect(cell(page, 2, 0)).to_have_text("2")
    cell(page, 3, 15).tap()
    expect(page.locator(".inspector .status")).to_contain_text("Window 16 of 16 · BPCA")
    boxes = [page.locator(".inspector .cells").nth(grid).bounding_box() for grid in (1, 2, 3)]
    assert len({box["y"] for box in boxes}) == 1 and boxes[2]["x"] + boxes[2]["width"] <= 390


def test_an_operators_gradients_stand_in_one_column(visit):
    page = visit(f"{PAGE}?view=gradient")
    titles = page.locator(".inspector .title:text-is('Average')")
    expect(titles).to_have_count(2)
    upper, lower = (title.bounding_box() for title in titles.all())
    assert upper["x"] == lower["x"] and upper["y"] < lower["y"]


WEBKIT_LIMIT = """
const [calls, replace] = [[], history.replaceState.bind(history)];
history.replaceState = (...given) => {
  calls.push(performance.now());
  if (calls.at(-101) > calls.at(-1) - 10_000) throw new Error("More than 100 times per 10 seconds");
  replace(...given);
};
"""


def test_a_held_key_stays_within_webkits_limit_and_the_last_pin_reaches_the_url(visit):
    page = visit(PAGE, before=WEBKIT_LIMIT)
    cell(page, 1, 0).click()
    next_window = page.get_by_role("button", name="Next window")
    next_window.evaluate("button => { for (let n = 0; n < 150; n++) button.click(); }")
    expect(page).to_have_url(re.compile(f"at={150 % 16 + 1}$"))
