"""Adding our scripts to Streamlit's HTML page, so that they run before its own."""

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bpca.ui import settings
from bpca.ui.components import web_file

_SCRIPTS = ("history.js", "uploads.js", "clipboard.js", "unsent.js", "menu.js", "keys.js")


class Scripts:
    """ASGI middleware. A component would load too late for a first run's change of the URL."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        names = [*_SCRIPTS, "restart.js"] if settings.current.class_code else _SCRIPTS
        blocks = "".join(f"<script>{{\n{web_file(name)}}}</script>" for name in names)
        most_bytes = st.get_option("server.maxUploadSize") << 20
        self.html = f"<script>const MOST_BYTES = {most_bytes};</script>{blocks}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = MutableHeaders(scope=scope) if scope["type"] == "http" else MutableHeaders()
        if "text/html" not in request.get("accept", ""):
            return await self.app(scope, receive, send)
        for name in ("accept-encoding", "if-none-match", "if-modified-since", "range"):
            del request[name]  # The page must come whole and plain, and not from an old cache.
        addition = b""

        async def send_with_scripts(message: Message) -> None:
            nonlocal addition
            if message["type"] == "http.response.start":
                response = MutableHeaders(scope=message)
                if response.get("content-type", "").startswith("text/html"):
                    addition = self.html
                    del response["content-length"]
            elif message["type"] == "http.response.body" and not message.get("more_body"):
                message["body"] = message.get("body", b"") + addition
            await send(message)

        await self.app(scope, receive, send_with_scripts)
