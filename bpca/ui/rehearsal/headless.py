"""A Streamlit session with no browser, in the running server or in a runtime of its own.

Streamlit's `AppTest` swaps the global runtime, which would cut off a live server's visitors.
"""

import asyncio
import threading
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from streamlit import config
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime import Runtime, RuntimeConfig, SessionClient
from streamlit.runtime.fragment import MemoryFragmentStorage
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.pages_manager import PagesManager
from streamlit.runtime.scriptrunner import RerunData, ScriptRunner, ScriptRunnerEvent
from streamlit.runtime.scriptrunner.script_cache import ScriptCache
from streamlit.runtime.state import SessionState

from bpca.paths import APP_DIR

T = TypeVar("T")

_APP = str(APP_DIR / "app.py")


class _NoBrowser(SessionClient):
    def write_forward_msg(self, msg: ForwardMsg) -> None:
        pass


class _OwnComponents(BidiComponentManager):
    def discover_and_register_components(self, **_options: Any) -> None:
        """Searching every installed package is slow, and ours register as they are mounted."""


class Session:
    """Runs scripts one after another, with one session state."""

    def __init__(self, session_id: str) -> None:
        self.id, self.state, self._scripts = session_id, SessionState(), ScriptCache()

    def run(self, script: Callable[[], None], query: str = "", page: str = "") -> list[ForwardMsg]:
        """What a browser would be sent. Streamlit prints any error in `script` to the terminal."""
        sent: list[ForwardMsg] = []
        over = threading.Event()

        def heard(_runner: ScriptRunner, event: ScriptRunnerEvent, **about: Any) -> None:
            if event == ScriptRunnerEvent.SCRIPT_STARTED:
                sent.clear()
            elif event == ScriptRunnerEvent.ENQUEUE_FORWARD_MSG:
                sent.append(about["forward_msg"])
            elif event == ScriptRunnerEvent.SHUTDOWN:
                over.set()

        runner = ScriptRunner(
            session_id=self.id,
            main_script_path=_APP,
            session_state=self.state,
            uploaded_file_mgr=MemoryUploadedFileManager(""),
            script_cache=self._scripts,
            initial_rerun_data=RerunData(query_string=query, page_name=page),
            user_info={},
            fragment_storage=MemoryFragmentStorage(),
            pages_manager=PagesManager(_APP, self._scripts, disable_pages_directory=True),
            event_loop=(loop := asyncio.new_event_loop()),
            on_script_error=lambda _error: True,
            script_entrypoint=script,
        )
        runner.on_event.connect(heard)
        runner.start()
        over.wait()
        loop.close()
        return sent


@contextmanager
def _runtime() -> Iterator[Runtime]:
    """The server's runtime or, outside a server, one that listens nowhere."""
    if Runtime.exists():
        yield Runtime.instance()
        return
    options = tomllib.loads((APP_DIR / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    for section in ("global", "server", "browser", "runner"):
        for name, value in options[section].items():
            config.set_option(f"{section}.{name}", value)
    stores = MemoryMediaFileStorage(""), MemoryUploadedFileManager("")
    runtime = Runtime(RuntimeConfig(_APP, *stores, bidi_component_registry=_OwnComponents()))
    started = threading.Event()

    async def serve() -> None:
        await runtime.start()
        started.set()
        await runtime.stopped

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    started.wait()
    try:
        yield runtime
    finally:
        runtime.stop()
        thread.join()
        Runtime._instance = None


def _on_loop(runtime: Runtime, function: Callable[..., T], *arguments: object) -> T:
    """Call one of a runtime's methods, which are not safe on other threads."""

    async def call() -> T:
        return function(*arguments)

    done: Future[T] = asyncio.run_coroutine_threadsafe(call(), runtime._get_async_objs().eventloop)
    return done.result()


@contextmanager
def session() -> Iterator[Session]:
    """A session that the runtime counts as connected, so that the queue does its jobs."""
    with _runtime() as runtime:
        session_id = _on_loop(runtime, runtime.connect_session, _NoBrowser(), {})
        try:
            yield Session(session_id)
        finally:
            _on_loop(runtime, runtime.close_session, session_id)
