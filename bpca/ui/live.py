"""The room's two addresses: a socket for each open page, and the presenter's download.

A vote or a reveal is one small message, so no page runs again for it. A socket takes nothing but
votes: the presenter's commands are widgets, which only the presenter's pages are given.
"""

import asyncio
import json
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from bpca.draw.tables import csv_bytes
from bpca.ui import gate, visitor
from bpca.ui.room import ROOM, Seat

_HEARTBEAT = 5  # Seconds. `line.js` takes a longer silence for a dead connection.


async def _send_views(socket: WebSocket, seat: Seat, changed: asyncio.Event) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # The page has gone.
        while True:
            changed.clear()
            await socket.send_json(ROOM.view(seat))
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT):
                    await changed.wait()


async def _line(socket: WebSocket) -> None:
    if not (browser := socket.cookies.get(visitor.COOKIE)):
        return await socket.close(1008)
    await socket.accept()
    changed, loop = asyncio.Event(), asyncio.get_running_loop()
    presenter = gate.is_presenter(socket.cookies)
    seat = Seat(browser, presenter, lambda: loop.call_soon_threadsafe(changed.set))
    with ROOM.seated(seat):
        sending = asyncio.create_task(_send_views(socket, seat, changed))
        try:
            while (message := await socket.receive())["type"] == "websocket.receive":
                with suppress(ValueError, TypeError, KeyError):  # It is no vote.
                    vote = json.loads(message["text"])
                    ROOM.vote(seat, vote["poll"], vote["choice"])
                changed.set()
        finally:
            sending.cancel()


async def _votes(request: Request) -> Response:
    if not gate.is_presenter(request.cookies):
        return PlainTextResponse("Only the presenter can download the votes.", 403)
    headers = {"Content-Disposition": "attachment; filename=votes.csv", "Cache-Control": "no-store"}
    return Response(csv_bytes(ROOM.rows()), headers=headers, media_type="text/csv")


ROUTES = [WebSocketRoute("/live/line", _line), Route("/live/votes.csv", _votes)]
