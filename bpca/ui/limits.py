"""Bounds on what Streamlit itself holds: files on their way in, and closed tabs' sessions."""

import asyncio
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit import runtime

from bpca import memory
from bpca.data.images import MAX_BYTES
from bpca.memory import MB

ARRIVING_BYTES = 100 * MB
MOST_SESSIONS = 80
"""A session holds the results on its page, for their downloads."""
FEWEST_ABSENT = 10

_COPIES = 3  # Of a file, while its request is parsed. So large files leave room for small ones.
_LEASE_SECONDS = 30  # A stalled upload, or one that no page takes, holds others back no longer.

_arriving: dict[str, tuple[int, float]] = {}
"""By file: its size, and until when it counts."""


def taken(file_id: str) -> None:
    """A page has finished with an uploaded file."""
    _arriving.pop(file_id, None)


def _fits(size: int) -> bool:
    for file_id, (_, until) in _arriving.copy().items():
        if until < time.monotonic():
            taken(file_id)
    held = sum(each for each, _ in _arriving.copy().values())
    return held + _COPIES * size <= ARRIVING_BYTES


def _close_absent_sessions() -> None:
    """Past the limit, those that left first. One that comes back starts again from its URL."""
    server = runtime.get_instance()
    sessions = [each.session.id for each in server._session_mgr.list_sessions()]
    absent = [session for session in sessions if not server.is_active_session(session)]
    surplus = min(len(sessions) - MOST_SESSIONS, len(absent) - FEWEST_ABSENT)
    for session in absent[: max(surplus, 0)]:
        server.close_session(session)


class Limits:
    """ASGI middleware. An upload is not read until there is room, so it waits in its browser."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            memory.share_among_visitors()
        elif scope.get("method") == "PUT":
            return await self._upload(scope, receive, send)
        await self.app(scope, receive, send)
        if scope["type"] == "websocket":
            _close_absent_sessions()

    async def _upload(self, scope: Scope, receive: Receive, send: Send) -> None:
        file_id = scope["path"].rpartition("/")[2]
        size = min(int(Headers(scope=scope).get("content-length", MAX_BYTES)), MAX_BYTES)
        while not _fits(size):
            await asyncio.sleep(0.05)
        _arriving[file_id] = size, time.monotonic() + _LEASE_SECONDS

        async def send_answer(message: Message) -> None:
            if message.get("status", 0) >= 400:
                taken(file_id)
            await send(message)

        try:
            await self.app(scope, receive, send_answer)
        except BaseException:
            taken(file_id)
            raise
