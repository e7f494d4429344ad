"""Threads move only when a test lets them, so nothing here depends on the clock."""

import io
import threading
import time

import numpy as np
import pytest
from PIL import Image

from bpca import BpcaError, load_image, memory
from bpca.cli import batch
from bpca.data.batches import batches
from bpca.data.examples import Example, read_each
from bpca.data.mask_key import PET
from bpca.data.masks import MaskFile, mask_png
from bpca.memory import MB, room

WAIT = 30


class Holder(threading.Thread):
    """Takes room, and keeps it until it is released."""

    def __init__(self, megabytes):
        super().__init__(daemon=True)
        self.size, self.has_room, self.release = megabytes * MB, False, threading.Event()
        self.start()
        deadline = time.monotonic() + WAIT
        while not (self.has_room or memory.is_aside(self)) and time.monotonic() < deadline:
            time.sleep(0.001)

    def run(self):
        with room(self.size):
            self.has_room = True
            self.release.wait(WAIT)


def test_large_work_takes_turns_in_order_and_small_work_passes_it():
    holders = [Holder(megabytes) for megabytes in (300, 5000, 120, 10)]
    assert [each.has_room for each in holders] == [True, False, False, True]
    for each in holders:
        each.release.set()
    for each in holders:
        each.join(WAIT)
    assert all(each.has_room for each in holders) and memory._large.taken == 0


def test_room_lasts_until_the_outermost_ends_even_by_an_error():
    with pytest.raises(KeyError), room():
        with room(400 * MB), room(400 * MB):
            pass
        assert memory._large.taken == 400 * MB
        raise KeyError
    assert memory._large.taken == 0


def png(picture):
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_threads_hold_a_pictures_room_while_they_work_on_it(tmp_path):
    (path := tmp_path / "a.png").write_bytes(png(Image.new("RGB", (300, 200))))
    taken = []

    def work(_):
        load_image(path)
        taken.append(memory._small.taken)

    batch.for_each([batch.InputFile(path, "a")], work, "Working")
    list(read_each(work, [path]))
    assert len(taken) == 2 and min(taken) >= 2 * 4 * 300 * 200


@pytest.mark.parametrize(
    ("kind", "options", "fits"),
    [
        ("JPEG", {}, True),
        ("PNG", {}, True),
        ("TIFF", {"compression": "tiff_lzw"}, True),
        ("TIFF", {"compression": "tiff_lzw", "strip_size": 2**30}, False),
        ("JPEG", {"progressive": True, "subsampling": 0}, False),
        ("WEBP", {"method": 0}, False),
    ],
)
def test_an_upload_is_refused_if_its_decoder_needs_more_than_there_is(
    monkeypatch, kind, options, fits
):
    monkeypatch.setattr(memory, "LARGEST_UPLOAD", 5 * MB)
    Image.new("RGB", (1000, 1000)).save(file := io.BytesIO(), kind, **options)
    assert load_image(file.getvalue(), max_side=50).size == (50, 50)
    with memory.room_for_upload():
        if fits:
            assert load_image(file.getvalue(), max_side=50).size == (50, 50)
        else:
            with pytest.raises(BpcaError, match=r"^big has 1000×1000 pixels.*smaller copy"):
                load_image(file.getvalue(), max_side=50, name="big")


@pytest.mark.parametrize(
    "data",
    [png(Image.new("L", (1000, 1000))), b'{"imageWidth": 2000, "imageHeight": 2000, "shapes": []}'],
    ids=["png", "labelme"],
)
def test_so_is_a_mask(monkeypatch, data):
    monkeypatch.setattr(memory, "LARGEST_UPLOAD", 5 * MB)
    with memory.room_for_upload(), pytest.raises(BpcaError, match="has the memory for"):
        MaskFile(data, "mask").read()


def test_large_masks_end_a_batch_early(monkeypatch):
    mask = MaskFile(mask_png(np.eye(10, dtype=np.uint8)), "mask")
    examples = [Example("a", lambda: Image.new("RGB", (10, 10)), mask)] * 10
    assert [len(pictures) for pictures, _ in batches(examples, PET, 4)] == [8, 2]
    monkeypatch.setattr("bpca.data.batches._MASK_BYTES", 250)
    assert [len(truths) for _, truths in batches(examples, PET, 4)] == [3, 3, 3, 1]
