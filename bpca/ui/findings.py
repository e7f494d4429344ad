"""Showing an experiment's findings."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import streamlit as st

from bpca.draw.findings import Findings
from bpca.progress import Report
from bpca.ui import charts, downloads, jobs, stage, text

T = TypeVar("T")


def show(found: Findings) -> None:
    """The charts, the table, and both as files."""
    with stage.part("charts"):
        for row in found.charts:
            charts.side_by_side(row)
    with stage.part("table"):
        text.table(found.table, found.title)
        st.caption(text.plain(found.note))
    downloads.offer(st.session_state.page, found.figure, rows=lambda: found.numbers)


def follow(
    key: Hashable, work: Callable[[Report], T], draw: Callable[[T], Findings], label: str
) -> None:
    """Do `work` in the queue, and show its findings as they grow."""
    if (value := jobs.run(key, work, label).value) is not None:
        show(draw(value))
