"""The dashboard in Chromium, beside an empty Streamlit page with the same server settings.

    python -m benchmarks.dashboard

An interaction lasts from the click or key press until the new page is painted. The exit status
is 1 if a target is missed.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median

from playwright.sync_api import Browser, FilePayload, Page

from benchmarks.serving import DASHBOARD, chromium, serving
from benchmarks.visitor import own_photo

EMPTY = (
    *("streamlit", "run", "benchmarks/empty_page.py", "--server.port={port}"),
    *("--server.headless=true", "--logger.hideWelcomeMessage=true"),
)
ROUNDS, STARTS = 6, 3
INTERACTION_LIMIT, START_LIMIT = 2.0, 1.5
SLIDER_MILLISECONDS = 300
IDLE_SECONDS = 12  # In which a new server prepares the Explanations page.

# A lap ends with the frame after the last message or change, once all has been still for 0.5 s.
_STOPWATCH = """
let start, end, answered, timer, finish;
const stir = () => requestAnimationFrame(() => setTimeout(() => {
  end = performance.now();
  clearTimeout(timer);
  if (answered) timer = setTimeout(() => finish?.(end - start), 500);
}));
window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", () => { answered = start; stir(); });
  }
};
new MutationObserver(stir).observe(document, { subtree: true, childList: true, attributes: true });
for (const kind of ["click", "keydown", "change"]) {
  addEventListener(kind, () => (start ??= performance.now()), true);
}
addEventListener("input", ({ target }) => {
  if (target.closest(".bp-opacity")) { answered = start; stir(); } // it needs no answer
}, true);
window.arm = () => {
  clearTimeout(timer);
  start = answered = undefined;
  window.lap = new Promise((resolve, reject) => {
    finish = resolve;
    setTimeout(() => reject(new Error("The page did not run.")), 30000);
  });
};
"""


def _widget(name: str) -> str:
    return f":is(.st-key-{name}, [class*='--{name} '], [class$='--{name}'])"


def block(page: Page, round_: int) -> None:
    page.locator(f"{_widget('block')} button").nth(1 + (round_ + 1) % 4).click()


def channel(page: Page, round_: int) -> None:
    page.locator(_widget("channel")).get_by_role("slider").press("ArrowRight")


def opacity(page: Page, round_: int) -> None:
    page.locator(_widget("opacity")).get_by_role("slider").press("ArrowRight")


def level(page: Page, round_: int) -> None:
    page.locator(_widget("level")).get_by_role("slider").press("ArrowRight")


def operator(page: Page, round_: int) -> None:
    if round_ % 2:
        page.get_by_role("option", name="BPCA", exact=True).click()
    else:
        page.locator(_widget("ops")).get_by_role("combobox").press("Backspace")


def _milliseconds(page: Page, act: Callable[[Page, int], None], rounds: int = ROUNDS) -> float:
    laps = []
    for round_ in range(rounds):
        if act is operator and round_ % 2:
            page.locator(_widget("ops")).get_by_role("combobox").click()
        page.locator("[data-test-script-state=notRunning]").wait_for()
        page.wait_for_timeout(150)
        page.evaluate("arm()")
        act(page, round_)
        laps.append(page.evaluate("window.lap"))
        page.keyboard.press("Escape")
    return median(laps)


@contextmanager
def _started(browser: Browser, command: tuple[str, ...]) -> Iterator[tuple[Page, str, float]]:
    """A new server's first page, its address, and the seconds from launch to its content."""
    with browser.new_context() as context:
        context.add_init_script(_STOPWATCH)
        page, start = context.new_page(), time.perf_counter()
        with serving(*command) as server:
            page.goto(server.address)
            page.locator(".bp-panels img, [data-testid=stText]").first.wait_for()
            yield page, server.address, time.perf_counter() - start


def _open(page: Page, link: str) -> Page:
    page.goto(link)
    page.locator("[data-test-script-state=notRunning] :is(.bp-sheet, .stText)").first.wait_for()
    for fold in page.locator(".bp-fold summary").all():
        fold.click()
    return page


def _line(label: str, ours: float, bare: float, limit: float) -> bool:
    print(f"{label:<26}{ours:7.0f} ms{bare:7.0f} ms{ours / bare:7.2f}×  (limit {limit}×)")
    return ours / bare <= limit


def _upload_milliseconds(page: Page, size: tuple[int, int], first: int) -> float:
    photos = [own_photo(first + number, size) for number in range(5)]

    def upload(page: Page, round_: int) -> None:
        file = FilePayload(name="photo.jpg", mimeType="image/jpeg", buffer=photos[round_])
        # The input that took the last file may linger beside its successor.
        page.locator("[class*=st-key-upload-picture] input").last.set_input_files(file)

    return _milliseconds(page, upload, len(photos))


def main() -> int:
    met, starts = [], []
    print(f"{'Median':<26}{'dashboard':>10}{'empty':>10}")
    with chromium() as browser:
        for _ in range(STARTS - 1):
            for command in (DASHBOARD, EMPTY):
                with _started(browser, command) as (_, _, seconds):
                    starts.append(1000 * seconds)
        with (
            _started(browser, DASHBOARD) as (page, address, ours),
            _started(browser, EMPTY) as (empty, empty_address, bare),
        ):
            starts += [1000 * ours, 1000 * bare]
            met.append(_line("cold start", median(starts[::2]), median(starts[1::2]), START_LIMIT))
            page.wait_for_timeout(1000 * IDLE_SECONDS)
            maps = "feature-maps?show=one&block=1"
            links = {block: maps, channel: maps, operator: maps, opacity: "segmentation"}
            for act, link in links.items():
                ours = _milliseconds(_open(page, f"{address}/{link}"), act)
                bare = _milliseconds(_open(empty, empty_address), act)
                met.append(_line(act.__name__, ours, bare, INTERACTION_LIMIT))
            ours = _milliseconds(_open(page, f"{address}/robustness?level=0"), level, rounds=4)
            print(f"{'robustness slider':<26}{ours:7.0f} ms  (limit {SLIDER_MILLISECONDS} ms)")
            met.append(ours <= SLIDER_MILLISECONDS)
            for first, size in ((0, (1200, 900)), (10, (4000, 3000))):
                ours = _upload_milliseconds(page, size, first)
                print(f"{f'upload, {size[0]}×{size[1]}':<26}{ours:7.0f} ms to three segmentations")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
