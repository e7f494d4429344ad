"""Showing a board that a user steps through, pins and edits in the browser."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import streamlit as st
from PIL import Image

from bpca.draw.board import Board, BoardStep, board_rows
from bpca.errors import BpcaError
from bpca.ui import downloads, stage, state
from bpca.ui.components import data_url, legend_data, mount, web_file

_encoded: WeakKeyDictionary[Board, str] = WeakKeyDictionary()


def _plain(value: object) -> object:
    if isinstance(value, Image.Image):
        return {"url": data_url(value), "size": value.size}
    return vars(value)


def _encode(board: Board) -> str:
    legends = [legend_data(legend) for legend in board.legends]
    fields = vars(replace(board, numbers={})) | {"legends": legends}
    return json.dumps(fields, default=_plain, ensure_ascii=False, separators=(",", ":"))


def show(
    board: Board,
    name: str,
    *,
    source: str = "",
    limit: int = 0,
    on_edits: Callable[[list[list[int]]], None] | None = None,
) -> None:
    """Show a board, and offer it as files called `name`. The URL's `at` pins a step.

    `on_edits` is given [cell index, value] pairs, with values up to ±`limit`. `source` names what
    is being edited: edits that are still on their way are dropped when it changes.
    """

    def step(text: str) -> int:
        if not (text.isdecimal() and int(text) <= len(board.steps)):
            raise BpcaError(f"It takes a window's number, from 1 to {len(board.steps)}.")
        return int(text)

    def edited() -> None:
        if on_edits and (edits := st.session_state.inspector.get("edits")):
            on_edits(edits)

    def pinned() -> None:
        if (chosen := st.session_state.inspector.get("pin")) is not None:
            state.write(at=str(chosen))

    if board not in _encoded:
        _encoded[board] = _encode(board)
    pin = state.read("at", "0", step, "Pinned window")
    data = {"board": _encoded[board], "pin": pin, "source": source, "limit": limit}
    events: dict[str, Any] = {"on_edits_change": edited, "on_pin_change": pinned}
    with stage.part("grid"):
        mount("board", "panels", css=web_file("board.css"), key="inspector", data=data, **events)
    downloads.offer(
        f"pooling-{name}",
        BoardStep(board, pin - 1 if pin else board.start),
        rows=lambda: board_rows(board),
        arrays=lambda: board.numbers,
    )
