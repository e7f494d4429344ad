"""A student watches the networks train."""

from playwright.sync_api import expect

# Every picture of the average's pooled maps and mistakes, and every chart, that is ever drawn.
WATCH = """
window.seen = {maps: new Set(), mistakes: new Set(), curves: new Set()};
new MutationObserver(() => {
  const note = (kind, value) => value && window.seen[kind].add(value);
  note("maps", document.querySelector('img[alt="Test pictures after Average"]')?.src);
  note("mistakes", document.querySelector('img[alt="Mistakes with Average"]')?.src);
  note("curves", document.querySelector(".bp-curves img")?.src);
}).observe(document, {subtree: true, childList: true, characterData: true});
"""


def test_curves_maps_and_mistakes_change_until_the_training_ends(visit):
    page = visit("playground?convolutions=1&ops=avg", size="phone", before=WATCH)
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    for kind in ("maps", "mistakes", "curves"):
        page.wait_for_function(f"seen.{kind}.size > 1")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_lesson_shows_the_pictures_and_hides_the_answer_until_a_guess(visit):
    page = visit("playground?lesson=8-which-pooling-when&step=2")
    reason = page.get_by_text("Max keeps a star at full brightness")
    expect(reason).to_be_attached()
    expect(page.get_by_alt_text("Training pictures of “Stars”")).to_be_visible()
    expect(reason).to_be_hidden()
    page.get_by_role("button", name="Max", exact=True).click()
    expect(reason).to_be_visible()
