"""Who gets an answer from the server: the same origin only, and in a class only with its code."""

import html
import secrets
from collections.abc import Mapping
from string import Template
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from bpca.ui import settings, visitor
from bpca.ui.components import web_file

_CLASS_COOKIE, _PRESENTER_COOKIE = "bpca_class", "bpca_presenter"

_NO_CODE = "This is a class's dashboard", "Scan the QR code that your teacher shows."
_OLD_CODE = (
    "Scan the new code",
    "That class code does not work here. The code changes whenever the server starts again, so "
    "scan the QR code that your teacher shows now.",
)
_OLD_KEY = (
    "Open the new presenter's link",
    "The link changes whenever the server starts again. The server's terminal has the new one, "
    "and the new code for the class to scan.",
)


def _matches(given: str | None, secret: str | None) -> bool:
    typed = (given or "").strip().lower()
    return secret is not None and secrets.compare_digest(typed.encode(), secret.encode())


def is_presenter(cookies: Mapping[str, str]) -> bool:
    return _matches(cookies.get(_PRESENTER_COOKIE), settings.current.presenter_key)


def _view(request: HTTPConnection) -> dict[str, str]:
    """A link's settings, without its code or key."""
    return {k: text for k, text in request.query_params.items() if k not in ("code", "presenter")}


def _refusal(request: HTTPConnection) -> HTMLResponse:
    """A page that says how to get in, and then leads to the view that was asked for."""
    if "presenter" in request.query_params or _PRESENTER_COOKIE in request.cookies:
        heading, advice = _OLD_KEY
    elif "code" in request.query_params or _CLASS_COOKIE in request.cookies:
        heading, advice = _OLD_CODE
    else:
        heading, advice = _NO_CODE
    fields = "".join(
        f'<input type="hidden" name="{html.escape(name)}" value="{html.escape(text)}">'
        for name, text in _view(request).items()
    )
    page = Template(web_file("refusal.html"))
    return HTMLResponse(page.substitute(heading=heading, advice=advice, settings=fields), 403)


class Gate:
    """ASGI middleware. The code comes in the link once, and in a cookie from then on.

    So does the presenter's key, which leaves the address bar before any page is shown.
    A third cookie tells one browser from another.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        answer, cookies = self._judge(request)
        if scope["type"] == "websocket" and answer is not self.app:
            return await WebSocketClose(1008)(scope, receive, send)

        async def send_with_cookies(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in cookies.items():
                    cookie = f"{name}={value}; Path=/; HttpOnly; SameSite=Lax"
                    MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        await answer(scope, receive, send_with_cookies)

    def _judge(self, request: HTTPConnection) -> tuple[ASGIApp, dict[str, str]]:
        """What answers a request, and the cookies to set."""
        code, key = settings.current.class_code, settings.current.presenter_key
        origin, link = request.headers.get("origin"), request.query_params
        # Streamlit would ask an outside service for our public address to judge a foreign origin.
        if origin is not None and urlsplit(origin).netloc != request.headers.get("host"):
            return PlainTextResponse("Another site's request.", 403), {}
        if code and key and "presenter" in link:
            if not _matches(link["presenter"], key):
                return _refusal(request), {}
            onwards = RedirectResponse(f"?{urlencode(_view(request) | {'code': code})}", 303)
            return onwards, {_PRESENTER_COOKIE: key}
        cookies = {}
        if code and _matches(link.get("code"), code):
            cookies[_CLASS_COOKIE] = code
        elif code and not _matches(request.cookies.get(_CLASS_COOKIE), code):
            return _refusal(request), {}
        # Only a page gets an identity: a cache on the way may share a script or a font.
        is_page = "text/html" in request.headers.get("accept", "")
        if is_page and visitor.COOKIE not in request.cookies:
            cookies[visitor.COOKIE] = visitor.new_id()
        return self.app, cookies
