import asyncio
from types import SimpleNamespace

import pytest

from bpca.ui import limits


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

    asyncio.run(upload())


@pytest.mark.parametrize(("status", "lease"), [(413, 3600), (204, -1)], ids=["refused", "left"])
def test_uploads_that_no_page_takes_block_nobody(monkeypatch, status, lease):
    monkeypatch.setattr(limits, "_LEASE_SECONDS", lease)

    async def upload():
        read = []
        await asyncio.wait_for(asyncio.gather(*(put(read, n, 24, status) for n in "abcde")), 30)
        return read

    assert asyncio.run(upload()) == list("abcde")


@pytest.mark.parametrize(("present", "absent", "closed"), [(5, 60, 0), (60, 25, 5), (90, 12, 2)])
def test_past_the_limit_the_sessions_that_left_first_are_closed(
    monkeypatch, present, absent, closed
):
    sessions = [
        SimpleNamespace(session=SimpleNamespace(id=number), is_active=lambda n=number: n < 0)
        for number in range(-present, absent)
    ]
    gone = []
    manager = SimpleNamespace(list_sessions=lambda: sessions)
    server = SimpleNamespace(_session_mgr=manager, close_session=gone.append)
    monkeypatch.setattr(limits.runtime, "get_instance", lambda: server)
    asyncio.run(limits.Limits(lambda *_: asyncio.sleep(0))({"type": "websocket"}, None, None))
    assert gone == list(range(closed))
