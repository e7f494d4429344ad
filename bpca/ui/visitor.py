"""Which browser is asking, and what the server keeps for it.

A reload starts a new Streamlit session, so whatever must outlive one belongs here. The store is
in memory only, and drops what was used longest ago: `kept` may return None at any time.
"""

import secrets
import threading
from typing import Any

import cachetools
import streamlit as st

from bpca.errors import BpcaError
from bpca.sizes import weigh

COOKIE = "bpca_browser"
HOURS = 4
"""How long a browser's things outlast its last use of them."""

_MEGABYTES_EACH, _MEGABYTES_IN_ALL = 64, 512

_lock = threading.Lock()
_stores: cachetools.TTLCache[str, cachetools.LRUCache] = cachetools.TTLCache(
    _MEGABYTES_IN_ALL << 20, HOURS * 3600, getsizeof=lambda store: store.currsize
)


def _size(value: object) -> int:
    return weigh(value) + 2**16  # So that tiny values are bounded too.


def new_id() -> str:
    """An identity that nobody can guess."""
    return secrets.token_urlsafe(24)


def browser_id() -> str:
    """The same for all of a browser's tabs and reloads; without cookies, for one session.

    It is the key to that browser's uploads: never show it, or put it in a link.
    """
    cookie = st.context.cookies.get(COOKIE)
    return st.session_state.setdefault("browser", cookie if isinstance(cookie, str) else new_id())


def keep(name: str, value: object) -> None:
    """Keep a value for this browser. `bpca.sizes.weigh` must see what is large in it."""
    browser = browser_id()
    with _lock:
        store = _stores.get(browser, cachetools.LRUCache(_MEGABYTES_EACH << 20, _size))
        if store.getsizeof(value) > store.maxsize:
            raise BpcaError(f"That is too large: a visitor can keep {_MEGABYTES_EACH} MB here.")
        store[name] = value
        _stores[browser] = store  # Weighs it again.


def kept(name: str) -> Any:
    """What this browser keeps under a name, or None. Callers must not change it in place."""
    browser = browser_id()
    with _lock:
        if (store := _stores.get(browser)) is None:
            return None
        _stores[browser] = store  # Starts its hours again.
        return store.get(name)


def drop(name: str) -> None:
    """Forget a value, if this browser keeps it."""
    browser = browser_id()
    with _lock:
        if store := _stores.pop(browser, None):
            store.pop(name, None)
            if store:
                _stores[browser] = store
