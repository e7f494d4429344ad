"""The peak memory of each command that takes pictures, on photos of 100 megapixels.

    python -m benchmarks.large_pictures [segment] [maps] [explain] [evaluate] [compare] [robustness]

The exit status is 1 if a command fails or takes 2 GB.
"""

import io
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from PIL import ExifTags, Image

from benchmarks.visitor import numbered

SIZE = (12000, 8400)
MEGABYTES_LIMIT = 2000
KINDS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "phone.jpg": ("RGB", "JPEG", {}),
    "progressive.jpg": ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
    "plain.png": ("RGB", "PNG", {"compress_level": 1}),
    "clear.png": ("RGBA", "PNG", {"compress_level": 1}),
    "scan.tif": ("RGB", "TIFF", {"compression": "tiff_adobe_deflate"}),
}
COMMANDS = {
    "segment": "segment images --out segmented",
    "maps": "maps images/clear.png --out maps",
    "explain": "explain images --method saliency --no-fidelity --out explained",
    "evaluate": "evaluate --checkpoint unet-bpca --data .",
    "compare": "compare --images images --out compared",
    "robustness": "robustness --checkpoint unet-bpca --data . --change shift --out robustness",
}


def large_photo(number: int, kind: str) -> bytes:
    """A `numbered` photo as a file of one of the `KINDS`. A phone's is stored on its side."""
    mode, format, options = KINDS[kind]
    photo, size, exif = numbered(number, (SIZE[0] // 20, SIZE[1] // 20)), SIZE, Image.Exif()
    if kind == "phone.jpg":
        photo, size = photo.transpose(Image.Transpose.ROTATE_90), SIZE[::-1]
        exif[ExifTags.Base.Orientation] = 6
    file = io.BytesIO()
    enlarged = photo.convert(mode).resize(size, Image.Resampling.NEAREST)
    enlarged.save(file, format, **options, **({"exif": exif} if exif else {}))
    return file.getvalue()


class Peak(threading.Thread):
    """Follows the resident memory of a process, every 20 ms while the `with` block lasts."""

    def __init__(self, pid: int) -> None:
        super().__init__()
        self.process, self.megabytes, self.ended = psutil.Process(pid), 0.0, threading.Event()

    def run(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while not self.ended.wait(0.02):
                self.megabytes = max(self.megabytes, self.process.memory_info().rss / 1e6)

    def __enter__(self) -> "Peak":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()
        self.join()


def write_set(folder: Path) -> None:
    for part in ("images", "masks"):
        (folder / part).mkdir()
    mask = Image.frombytes("L", (3, 1), bytes([1, 3, 2])).resize(SIZE, Image.Resampling.NEAREST)
    for number, kind in enumerate(KINDS):
        (folder / "images" / kind).write_bytes(large_photo(number, kind))
        mask.save((folder / "masks" / kind).with_suffix(".png"), compress_level=1)


def main(*names: str) -> int:
    passed = []
    environment = os.environ | {"OMP_NUM_THREADS": "4"}  # As many pictures at once as ever are.
    with tempfile.TemporaryDirectory() as folder:
        write_set(Path(folder))
        for name in names or COMMANDS:
            start, words = time.perf_counter(), COMMANDS[name].split()
            process = subprocess.Popen(
                [sys.executable, "-m", "bpca", *words],
                cwd=folder,
                env=environment | {"BPCA_HOME": f"{folder}/.home"},
                stdout=subprocess.DEVNULL,
            )
            with Peak(process.pid) as peak:
                status = process.wait()
            seconds = time.perf_counter() - start
            print(f"{name:<12}{peak.megabytes:6.0f} MB{seconds:6.0f} s", flush=True)
            passed.append(status == 0 and peak.megabytes < MEGABYTES_LIMIT)
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
