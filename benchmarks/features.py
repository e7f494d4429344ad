"""Each feature through the library, the command and the page, at a usual size and at ten times it.

    python -m benchmarks.features [NAME...]

Figures are seconds. A command's include starting Python and torch, and a page's end when its last
result has been sent. Nothing is cached beforehand. The exit status is 1 if ten times the work takes
over twelve times as long.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import timm
from PIL import Image, ImageDraw

from benchmarks.serving import DASHBOARD, serving
from benchmarks.visitor import Visitor, numbered
from bpca import cache, notebook
from bpca.analysis import networks, ranking
from bpca.data.datasets import open_dataset
from bpca.views.playground import race

GROWTH_LIMIT = 12
PICTURES, SIDES, SEEDS, STEPS = (20, 200), (224, 708), (3, 30), (4, 40)
NETWORK = "import timm\n\ndef net():\n    return timm.create_model('resnet18')\n"
STEP = """
[[step]]
link = "how-pooling-works?input=noise&seed={}"
question = "Which?"
choices = ["This", "That"]
reveal = "So."
"""


@dataclass(frozen=True)
class Feature:
    """In `command` and `server`, {} stands for the size."""

    unit: str
    sizes: tuple[int, int]
    library: Callable[[int], object] | None = None
    command: str = ""
    page: Callable[[Visitor], object] | None = None
    server: str = ""


def _finish(visitor: Visitor) -> None:
    while visitor.polled:
        visitor.poll()


def _opens(page: str, query: str = "") -> Callable[[Visitor], object]:
    def visit(visitor: Visitor) -> None:
        visitor.open(page, query)
        _finish(visitor)

    return visit


def _curves(visitor: Visitor) -> None:
    visitor.open("robustness", "models=net.py:segmenter (untrained)")
    _finish(visitor)
    visitor.press("Compute the curves")
    _finish(visitor)


def _resnet(side: int) -> networks.Network:
    return notebook.network(timm.create_model("resnet18"), size=side)


def _maps(mode: str) -> Feature:
    def library(side: int) -> object:
        network = _resnet(side)
        return notebook.feature_maps(network, "photo.jpg", mode=mode)

    own = "--checkpoint net.py:net --size {}"
    command = f"maps photo.jpg --out out --mode {mode} {own}"
    return Feature("px", SIDES, library, command, _opens("feature-maps", f"mode={mode}"), own)


def _figures(side: int) -> None:
    found = notebook.feature_maps(_resnet(side), "photo.jpg")
    for suffix in ("png", "svg", "pdf"):
        found.save(f"figure.{suffix}")


def _order(count: int) -> object:
    dataset = open_dataset(Path(f"set{count}"))
    pair = [networks.find(name) for name in ("unet-max", "unet-bpca")]
    return ranking.by_score(dataset, ranking.held_out(dataset), pair)


FEATURES = {
    "evaluate": Feature(
        "pictures",
        PICTURES,
        lambda count: notebook.evaluate("unet-bpca", f"set{count}"),
        "evaluate --checkpoint unet-bpca --data set{}",
    ),
    "robustness": Feature(
        "pictures",
        PICTURES,
        lambda count: notebook.robustness("unet-bpca", f"set{count}", "noise"),
        "robustness --checkpoint unet-bpca --data set{} --change noise --out out",
        _curves,
        "--data set{} --checkpoint net.py:segmenter --size 128 --classes pet,background,border",
    ),
    "order": Feature("pictures", PICTURES, _order),
    "playground": Feature(
        "seeds",
        SEEDS,
        lambda seeds: race.run(race.Setup(seeds=range(seeds)), ["max", "avg", "bpca"]),
        "playground --task stars --seeds {} --out out",
    ),
    "maps": _maps("same"),
    "swap": _maps("swap"),
    "figures": Feature("px", SIDES, _figures),
    "export": Feature("steps", STEPS, command="export --lesson steps{} --out site"),
}


def _write_inputs() -> None:
    segmenter = "\ndef segmenter():\n    from bpca.models.unet import UNet\n\n    return UNet()\n"
    Path("net.py").write_text(NETWORK + segmenter)
    numbered(0, (1200, 900)).save("photo.jpg")
    mask = Image.new("L", (500, 375), 2)
    ImageDraw.Draw(mask).ellipse((100, 50, 400, 330), 1, 3, 12)
    for count in PICTURES:
        for part in ("images", "masks"):
            Path(f"set{count}/{part}").mkdir(parents=True)
        Path(f"set{count}/classes.txt").write_text("1 pet\n2 background\n3 border\n")
        for number in range(count):
            numbered(number, mask.size).save(f"set{count}/images/{number}.jpg")
            mask.save(f"set{count}/masks/{number}.png")
    Path("home/lessons").mkdir(parents=True)


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _library(feature: Feature, size: int) -> float | None:
    cache.forget()
    return _timed(partial(feature.library, size)) if feature.library else None


def _command(feature: Feature, size: int) -> float | None:
    if not feature.command:
        return None
    lesson = Path(f"home/lessons/steps{size}.toml")
    lesson.write_text('title = "Steps"' + "".join(map(STEP.format, range(size))))
    words = [sys.executable, "-m", "bpca", *feature.command.format(size).split()]
    seconds = _timed(lambda: subprocess.run(words, check=True, capture_output=True))
    lesson.unlink()
    return seconds


def _page(feature: Feature, size: int) -> float | None:
    if not (work := feature.page):
        return None
    options = feature.server.format(size).split()
    fresh = os.environ | {"BPCA_HOME": tempfile.mkdtemp(dir=Path.cwd())}  # No stored curves.
    with serving(*DASHBOARD, *options, env=fresh) as server, Visitor(server.address, "") as visitor:
        visitor.open("lessons")
        return _timed(lambda: work(visitor))


def main(*names: str) -> int:
    growths = []
    print(f"{'':<34}{'library':>14}{'command':>14}{'page':>14}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["BPCA_HOME"] = f"{folder}/home"
        _write_inputs()
        notebook.feature_maps(_resnet(64), "photo.jpg")  # Imports.
        for name in names or FEATURES:
            feature = FEATURES[name]
            line = f"{name}, {' / '.join(map(str, feature.sizes))} {feature.unit}".ljust(34)
            for way in (_library, _command, _page):
                usual, large = (way(feature, size) for size in feature.sizes)
                line += f"{usual:.1f} / {large:.1f}".rjust(14) if usual and large else " " * 14
                growths += [large / usual] if usual and large else []
            print(line, flush=True)
    return int(max(growths) > GROWTH_LIMIT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
