"""A visitor without a browser: it speaks Streamlit's protocol over real connections."""

import base64
import io
import json
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
import requests
from PIL import Image
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

from bpca.data.samples import load_sample

_TIMEOUT = 60


def own_photo(number: int, size: tuple[int, int] = (1200, 900)) -> bytes:
    """A JPEG whose top left corner holds `number`, up to 4,095, as a colour."""
    photo = load_sample(("kitten", "dog", "wool")[number % 3]).resize(size)
    colour = tuple(8 + 16 * (number >> shift & 15) for shift in (0, 4, 8))
    photo.paste(colour, (0, 0, size[0] // 8, size[1] // 8))
    file = io.BytesIO()
    photo.save(file, "JPEG", quality=90)
    return file.getvalue()


class Visitor(ExitStack):
    """One session. Each action returns the seconds until the page had been sent in full."""

    def __init__(self, address: str, code: str) -> None:
        super().__init__()
        self.address, self.page, self.query, self.session = address, "", "", ""
        self.script_hash = ""
        self.elements: list[Any] = []
        self.kept: dict[str, ForwardMsg] = {}
        self.polled: tuple[str, float] | None = None
        """The fragment that shows a job's progress, and how often a browser would ask for it."""
        self.http = self.enter_context(requests.Session())
        self.http.trust_env = False
        self.http.get(f"{address}/_stcore/health?code={code}").raise_for_status()
        cookies = {"Cookie": "; ".join(f"{k}={v}" for k, v in self.http.cookies.items())}
        stream = f"ws{address.removeprefix('http')}/_stcore/stream"
        self.socket = self.enter_context(
            connect(stream, additional_headers=cookies, max_size=None, proxy=None)
        )

    def _receive(self) -> ForwardMsg:
        """The next message. Like a browser, it keeps large ones so that they come only once."""
        message = ForwardMsg.FromString(self.socket.recv(_TIMEOUT, decode=False))
        message = self.kept.get(message.ref_hash, message)
        if message.metadata.cacheable:
            self.kept[message.hash] = message
        return message

    def _run(self, *changed: WidgetState, fragment: str = "") -> float:
        start, request = time.perf_counter(), BackMsg()
        state = request.rerun_script
        state.page_name, state.query_string, state.fragment_id = self.page, self.query, fragment
        state.page_script_hash = self.script_hash  # Without it, every run counts as a new page.
        state.widget_states.widgets.extend(changed)
        state.cached_message_hashes.extend(list(self.kept)[-8:])
        self.socket.send(request.SerializeToString())
        while True:
            message = self._receive()
            match message.WhichOneof("type"):
                case "new_session":
                    self.session = message.new_session.initialize.session_id
                case "navigation":  # Only a run of the whole page sends it.
                    self.elements, self.polled = [], None
                    self.script_hash = message.navigation.page_script_hash
                case "page_info_changed":
                    self.query = message.page_info_changed.query_string
                case "auto_rerun":
                    self.polled = message.auto_rerun.fragment_id, message.auto_rerun.interval
                case "delta" if kind := message.delta.new_element.WhichOneof("type"):
                    element = getattr(message.delta.new_element, kind)
                    if kind == "exception" or (kind == "alert" and element.format != Alert.INFO):
                        raise RuntimeError(f"{self.page} shows: {element}")
                    self.elements.append(element)
                case "script_finished":
                    if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                        return time.perf_counter() - start

    def _widget(self, key: str) -> Any:
        return next(element for element in self.elements if key in getattr(element, "id", ""))

    def open(self, page: str, query: str = "") -> float:
        self.page, self.query, self.script_hash = page, query, ""
        return self._run()

    def change(self, name: str, **value: Any) -> float:
        """Set the widget of a URL parameter. `value` is a field of `WidgetState`."""
        return self._run(WidgetState(id=self._widget(f"--{name}").id, **value))

    def poll(self) -> None:
        """Wait, and ask for a job's progress, as a browser would."""
        if self.polled:
            time.sleep(self.polled[1])
            self._run(fragment=self.polled[0])

    def upload(self, data: bytes) -> float:
        start, request = time.perf_counter(), BackMsg()
        request.file_urls_request.session_id = self.session
        request.file_urls_request.file_names.append("photo.jpg")
        self.socket.send(request.SerializeToString())
        while not (answer := self._receive()).HasField("file_urls_response"):
            pass
        (urls,) = answer.file_urls_response.file_urls
        token = {"X-Xsrftoken": str(self.http.cookies["_streamlit_xsrf"])}
        files = {"file": ("photo.jpg", data, "image/jpeg")}
        self.http.put(self.address + urls.upload_url, files=files, headers=token).raise_for_status()
        state = WidgetState(id=self._widget("upload-picture").id)
        state.file_uploader_state_value.uploaded_file_info.add(
            name="photo.jpg", size=len(data), file_id=urls.file_id, file_urls=urls
        )
        self._run(state)
        return time.perf_counter() - start

    def number_shown(self) -> int:
        """The number in the corner of the picture that the page's results are drawn from."""
        sheet = json.loads(
            next(e for e in self.elements if getattr(e, "component_name", "") == "bpca_sheet").json
        )
        index = sheet["rows"][0]["lead"]["image"] if sheet["picture"] is None else sheet["picture"]
        data = base64.b64decode(sheet["images"][index]["url"].partition(",")[2])
        corner = np.asarray(Image.open(io.BytesIO(data)))[8, 8].astype(int)
        return int((corner // 16) @ (1, 16, 256))
