import pytest

from bpca import BpcaError
from bpca.ui import visitor


@pytest.fixture
def be(monkeypatch):
    """`be("ann")` makes the next calls hers. Each browser has 1 MB, and all have 2 MB."""
    stores = type(visitor._stores)(2 << 20, 60, lambda: be.now, visitor._stores.getsizeof)
    monkeypatch.setattr(visitor, "_stores", stores)
    monkeypatch.setattr(visitor, "_MEGABYTES_EACH", 1)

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


def test_the_browser_that_has_been_away_longest_goes_first(be):
    for name in ("ann", "bob", "cat"):
        be("ann")
        visitor.kept("photo")
        be(name)
        visitor.keep("photo", bytes(900_000))
    assert set(visitor._stores) == {"ann", "cat"}


def test_things_expire_after_their_last_use(be):
    be("ann")
    visitor.keep("photo", b"x")
    for be.now in (50, 100):
        assert visitor.kept("photo")
    be.now = 161
    assert visitor.kept("photo") is None
