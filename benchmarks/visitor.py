"""A visitor without a browser: it speaks Streamlit's protocol over real connections."""

import base64
import io
import json
import time
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np
import requests
from PIL import Image
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import ClientConnection, connect

from bpca.data.samples import load_sample

_TIMEOUT = 120
_PHONE_DELAY = 0.5


def numbered(number: int, size: tuple[int, int]) -> Image.Image:
    """A photo whose top left corner holds `number`, up to 4,095, as a colour."""
    photo = _sample(("kitten", "dog", "wool")[number % 3], size).copy()
    colour = tuple(8 + 16 * (number >> shift & 15) for shift in (0, 4, 8))
    photo.paste(colour, (0, 0, size[0] // 8, size[1] // 8))
    return photo


@cache
def _sample(name: str, size: tuple[int, int]) -> Image.Image:
    return load_sample(name).resize(size)


def own_photo(number: int, size: tuple[int, int] = (1200, 900)) -> bytes:
    """A `numbered` photo as a JPEG."""
    file = io.BytesIO()
    numbered(number, size).save(file, "JPEG", quality=90)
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
        page = {"Accept": "text/html"}  # It gets the cookie that tells browsers apart.
        self.http.get(f"{address}/_stcore/health?code={code}", headers=page).raise_for_status()
        self.socket = self._connect()

    def _connect(self) -> ClientConnection:
        cookies = {"Cookie": "; ".join(f"{k}={v}" for k, v in self.http.cookies.items())}
        stream = f"ws{self.address.removeprefix('http')}/_stcore/stream"
        return self.enter_context(
            connect(
                stream,
                additional_headers=cookies,
                max_size=None,
                proxy=None,
                ping_interval=None,
                open_timeout=_TIMEOUT,
            )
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

    def widget(self, key: str) -> Any:
        return next(element for element in self.elements if key in getattr(element, "id", ""))

    def open(self, page: str, query: str = "") -> float:
        self.page, self.query, self.script_hash = page, query, ""
        return self._run()

    def reload(self) -> float:
        """Leave this session behind on the server, and open the page again."""
        self.socket.close()
        self.socket, self.kept = self._connect(), {}
        return self.open(self.page, self.query)

    def change(self, name: str, **value: Any) -> float:
        """Set the widget of a URL parameter. `value` is a field of `WidgetState`."""
        return self._run(WidgetState(id=self.widget(f"--{name}").id, **value))

    def press(self, label: str) -> float:
        button = next(each for each in self.elements if getattr(each, "label", "") == label)
        return self._run(WidgetState(id=button.id, trigger_value=True))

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
        state = WidgetState(id=self.widget("upload-picture").id)
        state.file_uploader_state_value.uploaded_file_info.add(
            name="photo.jpg", size=len(data), file_id=urls.file_id, file_urls=urls
        )
        self._run(state)
        return time.perf_counter() - start

    def download(self, suffix: str) -> float:
        """Click a download button, and fetch its file."""
        start, request = time.perf_counter(), BackMsg()
        asked = request.backend_operation_request
        asked.request_id, asked.session_id = suffix, self.session
        asked.deferred_file.file_id = self.widget(f"{self.page}-{suffix}").deferred_file_id
        self.socket.send(request.SerializeToString())
        while not (answer := self._receive()).HasField("backend_operation_response"):
            pass
        if error := answer.backend_operation_response.error_msg:
            raise RuntimeError(f"{self.page}: {error}")
        time.sleep(_PHONE_DELAY)
        url = answer.backend_operation_response.deferred_file.url
        self.http.get(self.address + url).raise_for_status()
        return time.perf_counter() - start - _PHONE_DELAY

    def number_shown(self) -> int:
        """The number in the corner of the picture that the page's results are drawn from."""
        sheet = json.loads(
            next(e for e in self.elements if getattr(e, "component_name", "") == "bpca_sheet").json
        )
        index = sheet["rows"][0]["lead"]["image"] if sheet["picture"] is None else sheet["picture"]
        data = base64.b64decode(sheet["images"][index]["url"].partition(",")[2])
        corner = np.asarray(Image.open(io.BytesIO(data)))[8, 8].astype(int)
        return int((corner // 16) @ (1, 16, 256))
