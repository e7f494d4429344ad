"""How long the default Explanations page takes in Chromium.

    python -m benchmarks.explanation_page [--photos N]

The opening sample is timed from the click in the menu, once the server has had time to prepare it.
A new photo is timed from its upload until all six maps have a rough form, and until they are done.
"""

import time
from statistics import median

import psutil
import typer
from playwright.sync_api import FilePayload, Page

from benchmarks.serving import DASHBOARD, chromium, serving
from benchmarks.visitor import own_photo
from bpca.ui.idle import QUIET

_PICTURE = ".st-key-part-maps .bp-lead img"
_SHOWS = f"""([before, words]) => {{
  const maps = [...document.querySelectorAll(".st-key-part-maps .bp-panels figure")];
  const ready = (map) => map.querySelector(".bp-overlay") && map.textContent.includes(words);
  const picture = document.querySelector("{_PICTURE}");
  return maps.length === 6 && maps.every(ready) && picture.src !== before;
}}"""


def _shown(page: Page, before: str | None, words: str) -> float:
    """When every map of a picture other than `before` is there, with `words` in its caption."""
    page.wait_for_function(_SHOWS, arg=[before, words], polling=25, timeout=600_000)
    return time.perf_counter()


def _cpu_seconds(server: psutil.Process) -> float:
    return sum(server.cpu_times()[:2])


def _wait_until_idle(server: psutil.Process) -> None:
    while server.cpu_percent(QUIET + 1) > 3:
        pass


def main(photos: int = 3) -> None:
    with serving(*DASHBOARD) as served, chromium() as browser:
        server, page = psutil.Process(served.pid), browser.new_page()
        page.goto(served.address)
        page.locator(".bp-panels img").first.wait_for(timeout=600_000)
        _wait_until_idle(server)
        start = time.perf_counter()
        page.get_by_role("link", name="Explanations").first.click()
        print(f"Opening sample: complete in {_shown(page, None, 'Score') - start:.2f} s")
        laps = []
        for number in range(photos):
            file = FilePayload(name="photo.jpg", mimeType="image/jpeg", buffer=own_photo(number))
            page.wait_for_timeout(1000)
            before, used = page.locator(_PICTURE).first.get_attribute("src"), _cpu_seconds(server)
            start = time.perf_counter()
            page.locator("[class*=st-key-upload-picture] input").last.set_input_files(file)
            rough, done = (_shown(page, before, words) - start for words in ("", "Score"))
            laps.append((rough, done, _cpu_seconds(server) - used))
        words = "New photo: rough maps in {:.2f} s, complete in {:.2f} s ({:.1f} s of server CPU)"
        print(words.format(*map(median, zip(*laps, strict=True))))


if __name__ == "__main__":
    typer.run(main)
