"""Who gets an answer from the server: the same origin only, and in a class only with its code."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from bpca.ui import settings, visitor

_COOKIE = "bpca_class"
_REFUSAL = "This is a class's dashboard. Open the link or the QR code that your teacher shows."


def _matches(given: str | None, code: str) -> bool:
    return secrets.compare_digest((given or "").strip().lower().encode(), code.encode())


class Gate:
    """ASGI middleware. The code comes in the link once, and in a cookie from then on.

    A second cookie tells one browser from another.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request, code = HTTPConnection(scope), settings.current.class_code
        origin = request.headers.get("origin")
        # Streamlit would ask an outside service for our public address to judge a foreign origin.
        foreign = origin is not None and urlsplit(origin).netloc != request.headers.get("host")
        in_link = code is not None and _matches(request.query_params.get("code"), code)
        if foreign or (code and not in_link and not _matches(request.cookies.get(_COOKIE), code)):
            refusal = PlainTextResponse("Another site's request." if foreign else _REFUSAL, 403)
            answer = WebSocketClose(1008) if scope["type"] == "websocket" else refusal
            return await answer(scope, receive, send)

        cookies = {_COOKIE: code} if in_link else {}
        # Only a page gets an identity: a cache on the way may share a script or a font.
        is_page = "text/html" in request.headers.get("accept", "")
        if is_page and visitor.COOKIE not in request.cookies:
            cookies[visitor.COOKIE] = visitor.new_id()

        async def send_with_cookies(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in cookies.items():
                    cookie = f"{name}={value}; Path=/; HttpOnly; SameSite=Lax"
                    MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        await self.app(scope, receive, send_with_cookies)
