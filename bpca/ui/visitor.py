"""Which browser is asking, and what the server keeps for it.

A reload starts a new Streamlit session, so whatever must outlive one belongs here. The store is
in memory only and bounded, so `kept` may return None at any time. The visitor is then told.
"""

import secrets
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from bpca.errors import BpcaError
from bpca.memory import MB
from bpca.sizes import weigh

COOKIE = "bpca_browser"
HOURS = 4
"""How long a browser's things outlast its last use of them."""
BYTES_EACH, BYTES_IN_ALL = 64 * MB, 200 * MB

_AWAY_SECONDS = 1800
_SMALLEST = 2**14  # Counted for every value and browser, so that tiny ones are bounded too.
_SETTINGS = 2**16  # Values up to this size go last.


@dataclass
class _Shelf:
    """One browser's values with their sizes, the one that was used longest ago first."""

    values: OrderedDict[str, tuple[Any, int]] = field(default_factory=OrderedDict)
    used: float = 0
    has_lost: bool = False

    @property
    def size(self) -> int:
        return _SMALLEST + sum(size for _, size in self.values.values())

    def drop_one(self) -> None:
        large = (name for name, (_, size) in self.values.items() if size > _SETTINGS)
        del self.values[next(large, next(iter(self.values)))]
        self.has_lost = True


_lock = threading.Lock()
_shelves: OrderedDict[str, _Shelf] = OrderedDict()
"""The browser that has been away longest comes first."""


def new_id() -> str:
    """An identity that nobody can guess."""
    return secrets.token_urlsafe(24)


def browser_id() -> str:
    """The same for all of a browser's tabs and reloads; without cookies, for one session.

    It is the key to that browser's uploads: never show it, or put it in a link.
    """
    cookie = st.context.cookies.get(COOKIE)
    return st.session_state.setdefault("browser", cookie if isinstance(cookie, str) else new_id())


def _own_shelf() -> _Shelf:
    """Call it under the lock. It starts this browser's hours again."""
    browser, now = browser_id(), time.monotonic()
    while _shelves and now - next(iter(_shelves.values())).used > HOURS * 3600:
        _shelves.popitem(last=False)
    shelf = _shelves[browser] = _shelves.pop(browser, _Shelf())
    shelf.used = now
    return shelf


def _make_room() -> None:
    """Take from browsers that have left, and then from whichever holds most."""
    while sum(shelf.size for shelf in _shelves.values()) > BYTES_IN_ALL:
        holding = [shelf for shelf in _shelves.values() if shelf.values]
        if not holding or len(_shelves) * _SMALLEST > BYTES_IN_ALL / 4:
            _shelves.popitem(last=False)
        elif time.monotonic() - holding[0].used > _AWAY_SECONDS:
            holding[0].drop_one()
        else:
            max(holding, key=lambda shelf: shelf.size).drop_one()


def keep(name: str, value: object) -> None:
    """Keep a value for this browser. `bpca.sizes.weigh` must see what is large in it."""
    size = weigh(value) + _SMALLEST
    if size + _SMALLEST > BYTES_EACH:
        raise BpcaError(f"That is too large: a visitor can keep {BYTES_EACH // MB} MB here.")
    with _lock:
        shelf = _own_shelf()
        before = shelf.values.copy(), shelf.has_lost
        shelf.values.pop(name, None)
        while shelf.size + size > BYTES_EACH:
            shelf.drop_one()
        shelf.values[name] = value, size
        _make_room()
        if name not in shelf.values and size > _SETTINGS:
            shelf.values, shelf.has_lost = before
            raise BpcaError("The server has no room for so large a file now. Try a smaller one.")


def kept(name: str) -> Any:
    """What this browser keeps under a name, or None. Callers must not change it in place."""
    with _lock:
        values = _own_shelf().values
        if name not in values:
            return None
        values.move_to_end(name)
        return values[name][0]


def all_kept(prefix: str) -> dict[str, Any]:
    """The values whose names start so. Listing them does not count as using them."""
    with _lock:
        values = _own_shelf().values
        return {name: value for name, (value, _) in values.items() if name.startswith(prefix)}


def drop(name: str) -> None:
    """Forget a value, if this browser keeps it."""
    with _lock:
        _own_shelf().values.pop(name, None)


def has_lost_something() -> bool:
    """Whether a value was dropped for lack of room, since this was last asked."""
    with _lock:
        shelf = _own_shelf()
        has_lost, shelf.has_lost = shelf.has_lost, False
        return has_lost
