import io
from collections import OrderedDict
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from bpca import BpcaError, cache
from bpca.sizes import weigh
from bpca.ui import picker, visitor


@pytest.fixture
def be(monkeypatch):
    """`be("ann")` makes the next calls hers. Each browser has 1 MB, and all have 2 MB."""
    monkeypatch.setattr(visitor, "_shelves", OrderedDict())
    monkeypatch.setattr(visitor, "time", SimpleNamespace(monotonic=lambda: be.now))
    monkeypatch.setattr(visitor, "BYTES_EACH", 10**6)
    monkeypatch.setattr(visitor, "BYTES_IN_ALL", 2 * 10**6)

    def be(name):
        monkeypatch.setattr(visitor, "browser_id", lambda: name)

    be.now = 0
    return be


def test_a_value_is_one_browsers_until_it_is_dropped(be):
    be("ann")
    visitor.keep("mask", b"ann's")
    be("bob")
    assert visitor.kept("mask") is None
    visitor.drop("mask")
    be("ann")
    assert visitor.kept("mask") == b"ann's"
    visitor.drop("mask")
    assert visitor.kept("mask") is None


def test_one_browser_pushes_out_only_its_own_things(be):
    be("ann")
    visitor.keep("photo", bytes(400_000))
    be("bob")
    for number in range(20):
        visitor.keep(f"{number}", bytes(400_000))
    assert [n for n in range(20) if visitor.kept(f"{n}")] == [18, 19]
    with pytest.raises(BpcaError, match="too large"):
        visitor.keep("19", bytes(2_000_000))
    assert len(visitor.kept("19")) == 400_000
    be("ann")
    assert visitor.kept("photo")


def fill(be, **kilobytes):
    for browser, sizes in kilobytes.items():
        be(browser)
        for number, size in enumerate(sizes):
            visitor.keep(f"{number}", bytes(1000 * size))


def has(be, browser):
    be(browser)
    return sorted(visitor.all_kept("")), visitor.has_lost_something()


def test_a_full_server_takes_from_who_holds_most_and_says_so(be):
    fill(be, ann=[400], bob=[1, 300, 300, 300])
    visitor.kept("1")
    fill(be, cat=[400], dan=[300])
    assert has(be, "ann") == has(be, "cat") == has(be, "dan") == (["0"], False)
    assert has(be, "bob") == (["0", "1", "3"], True)
    assert not visitor.has_lost_something()


def test_but_first_from_who_has_left(be):
    fill(be, ann=[400])
    be.now = 3600
    fill(be, bob=[900], cat=[700])
    assert has(be, "ann") == ([], True) and has(be, "bob") == (["0"], False)


def test_a_newcomer_who_would_hold_most_is_refused_and_loses_nothing(be):
    fill(be, ann=[600], bob=[600], cat=[100])
    with pytest.raises(BpcaError, match="no room"):
        visitor.keep("table", bytes(800_000))
    assert has(be, "ann") == has(be, "bob") == has(be, "cat") == (["0"], False)


def test_things_expire_after_their_last_use(be):
    be("ann")
    visitor.keep("photo", b"x")
    for be.now in (3 * 3600, 6 * 3600):
        assert visitor.kept("photo")
    be.now = 10.1 * 3600
    assert visitor.kept("photo") is None


@pytest.mark.parametrize("height", [40, 400], ids=["kept as it came", "packed again"])
def test_an_upload_is_the_same_picture_once_the_cache_has_dropped_it(be, monkeypatch, height):
    be("ann")
    monkeypatch.setattr(visitor, "BYTES_EACH", 2 * 10**6)
    monkeypatch.setattr(picker.state, "write", lambda **_: None)
    exif = Image.Exif()
    exif[0x0112] = 6
    noise = np.random.default_rng(0).integers(256, size=(height, 1100, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "PNG", exif=exif)
    picker._take(file.getvalue(), "noise.png")
    _, picture = picker._resolve(picker.UPLOAD)
    first = picture.image
    assert weigh(picture) < len(first.tobytes()) + 10**5
    monkeypatch.setattr(cache, "_store", cache.Store(10**7))
    again = picture.image
    assert again is not first and again == first and again.height == 1024
