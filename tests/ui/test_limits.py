import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import pytest
from streamlit.runtime import Runtime, RuntimeConfig
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager

from bpca.ui import downloads, limits


def run(coroutine):
    """On a thread of its own: Playwright leaves an event loop running on the main one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


@pytest.fixture(autouse=True)
def nothing_arriving(monkeypatch):
    monkeypatch.setattr(limits, "_arriving", {})


def put(read, name, megabytes, status=204):
    async def app(scope, receive, send):
        read.append(name)
        await send({"type": "http.response.start", "status": status})

    headers = [(b"content-length", b"%d" % (megabytes * 10**6))]
    scope = {"type": "http", "method": "PUT", "path": f"/session/{name}", "headers": headers}
    return asyncio.create_task(limits.Limits(app)(scope, None, lambda _: asyncio.sleep(0)))


def test_an_upload_is_not_read_until_a_page_has_taken_the_ones_before():
    async def upload():
        read = []
        first, second, third = (put(read, name, 24) for name in "abc")
        await asyncio.gather(first, second, put(read, "small", 3))
        assert read == ["a", "b", "small"]
        limits.taken("a")
        await asyncio.wait_for(third, 30)

    run(upload())


@pytest.mark.parametrize(("status", "lease"), [(413, 3600), (204, -1)], ids=["refused", "left"])
def test_uploads_that_no_page_takes_block_nobody(monkeypatch, status, lease):
    monkeypatch.setattr(limits, "_LEASE_SECONDS", lease)

    async def upload():
        read = []
        await asyncio.wait_for(asyncio.gather(*(put(read, n, 24, status) for n in "abcde")), 30)
        return read

    assert run(upload()) == list("abcde")


@pytest.fixture
def server(monkeypatch):
    """Streamlit's own runtime, with no socket."""
    monkeypatch.setattr(Runtime, "_instance", None)
    stores = MemoryMediaFileStorage("/media"), MemoryUploadedFileManager("/upload")
    return Runtime(RuntimeConfig("app.py", *stores))


@pytest.mark.parametrize(("present", "absent", "closed"), [(1, 5, 0), (3, 5, 2), (9, 3, 1)])
def test_past_the_limit_the_sessions_that_left_first_are_closed(
    server, monkeypatch, present, absent, closed
):
    monkeypatch.setattr(limits, "MOST_SESSIONS", 6)
    monkeypatch.setattr(limits, "FEWEST_ABSENT", 2)

    async def visit():
        await server.start()
        sessions = [server.connect_session(Mock(), {}) for _ in range(absent + present)]
        for session in sessions[:absent]:
            server.disconnect_session(session)
        await limits.Limits(lambda *_: asyncio.sleep(0))({"type": "websocket"}, None, None)
        left = {each.session.id for each in server._session_mgr.list_sessions()}
        server.stop()
        await server.stopped
        assert left == set(sessions[closed:])

    run(visit())


def test_a_download_outlasts_other_visitors_runs_but_not_many_later_downloads(server):
    files = server.media_file_mgr

    def click(number):
        make = partial(downloads._held, lambda: b"%d" % number, "a.csv", "text/csv")
        url = files.execute_deferred(files.add_deferred(make, "text/csv", "button", "a.csv"))
        for _ in range(3):
            files.remove_orphaned_files()  # As after every run of a page.
        return url.rpartition("/")[2]

    clicked = [click(number) for number in range(17)]
    assert files.read_file(clicked[0]) is None and files.read_file(clicked[1]).content == b"1"
