"""What happens once for the whole server."""

import gc
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware

from bpca.data.images import MAX_BYTES
from bpca.ui import settings
from bpca.ui.gate import Gate
from bpca.ui.scripts import Scripts

MIDDLEWARE = [Middleware(Gate), Middleware(Scripts)]


def _warm_up() -> None:
    """Load what the first pages need while the browser is still starting."""
    from bpca import devices
    from bpca.analysis import networks
    from bpca.ui import picker

    picker.sample_thumbnails()
    for entry in networks.members(networks.DEFAULT_FAMILY).values():
        with devices.turn():
            networks.load(entry)
    gc.freeze()  # Torch's objects never die; walking them made every collection take 0.3 s.


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    MultiPartParser.spool_max_size = 2 * MAX_BYTES  # Larger uploads would go to a temporary file.
    threading.Thread(target=_warm_up, daemon=True).start()
    if address := settings.current.open_address:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    yield
