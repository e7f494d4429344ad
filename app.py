"""The dashboard's entry point: `streamlit run app.py`, or `bpca dashboard`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware

from bpca.progress import Report
from bpca.ui import idle, live, server, shell
from bpca.ui.limits import Limits
from bpca.ui.rehearsal import checker


def prepare(report: Report) -> None:
    """Make ready what is slow on a first visit. Even its imports must not delay the start."""
    from bpca.views.explanations.widgets import opening

    opening.prepare(report)


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    async with server.lifespan(app):
        checker.start()
        idle.start(prepare)
        yield


app = st.App(
    shell.main,
    lifespan=lifespan,
    routes=live.ROUTES,
    middleware=[*server.MIDDLEWARE, Middleware(Limits)],
    on_script_error=shell.on_error,
)
