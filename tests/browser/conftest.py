"""A real server on loopback, and Chromium."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from benchmarks.serving import DASHBOARD, chromium, serving

SIZES = {"laptop": (1280, 720), "phone": (390, 844)}

expect.set_options(timeout=60_000)


@contextmanager
def _serve(*arguments, **options):
    with serving(*DASHBOARD, *arguments, **options) as server:
        yield server.address


@pytest.fixture(scope="session")
def serve():
    """`with serve("--classroom", ...) as address` runs a server of a test's own."""
    return _serve


@pytest.fixture(scope="session")
def server(private_home):
    with _serve() as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser, request):
    """`visit("segmentation?picture=dog", size="phone")` opens a page as a new visitor.

    `before` is a script that runs before the page's own, to stand in for another browser.
    The test fails if the page throws in the browser, or asks any other host for anything.
    """
    contexts, faults = [], []

    def open_(path="", size="laptop", theme="light", address=None, before=None):
        address = address or request.getfixturevalue("server")
        width, height = SIZES[size]
        context = browser.new_context(
            viewport={"width": width, "height": height},
            has_touch=size == "phone",
            color_scheme=theme,
        )
        contexts.append(context)
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        own = (address, "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        if before:
            page.add_init_script(before)
        page.goto(f"{address}/{path}")
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not faults
