"""Choosing the Evolution lab's data. An upload stays with its browser, and out of the URL."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from bpca.data.tables import read_table
from bpca.labs.evolution import table
from bpca.labs.evolution.dataset import Dataset, breast_cancer
from bpca.labs.evolution.figures.parsed import column_rows, value_table
from bpca.ui import text, visitor
from bpca.ui.uploads import upload

_KEY = "own-table"
_MARKS = {"As the cells show": None, "Point: 1,234.5": ".", "Comma: 1.234,5": ","}


@dataclass
class _Upload:
    cells: pd.DataFrame
    classes: dict[str, list[str]]
    """Of each column that could be predicted."""
    needless: list[str]
    """The columns that are left out at first."""
    parse: Callable[..., table.Parsed]
    chosen: dict[str, Any] = field(default_factory=dict)
    """Widgets forget their values while another view is open."""


def _take(data: bytes, name: str) -> None:
    cells = read_table(data, name)
    table.check_size(cells)
    classes = {column: table.classes(cells, column) for column in table.targets(cells)}
    needless = list(table.needless(cells, next(iter(classes))))
    parse = lru_cache(1)(partial(table.parse, cells, name))
    visitor.keep(_KEY, _Upload(cells, classes, needless, parse))
    for key in ("target", "positive", "decimal", "ignore"):
        st.session_state.pop(f"{_KEY}-{key}", None)


def _kept(own: _Upload, name: str, is_valid: Callable[[Any], bool], default: object) -> str:
    """A widget's key, holding the user's last choice if that is still on offer."""
    key = f"{_KEY}-{name}"
    value = st.session_state.get(key, own.chosen.get(name, default))
    own.chosen[name] = st.session_state[key] = value if is_valid(value) else default
    return key


def choose() -> table.Parsed | None:
    """An upload button and, once there is a table, how to read it."""
    upload("table", "Your own CSV", _take, titled=True)
    own: _Upload | None = visitor.kept(_KEY)
    if own is None:
        return None

    def pick(name: str, label: str, options: list[str]) -> str:
        key = _kept(own, name, options.__contains__, options[0])
        return st.selectbox(label, options, key=key, width=160)

    target = pick("target", "Predict", list(own.classes))
    positive = pick("positive", "Positive class", own.classes[target])
    decimal = _MARKS[pick("decimal", "Decimal mark", list(_MARKS))]
    columns = list(own.cells)
    key = _kept(own, "ignore", set(columns).issuperset, own.needless)
    listed = st.multiselect("Leave out", columns, key=key, width=260, select_all=False)
    st.button("Remove the file", icon=":material/close:", on_click=visitor.drop, args=(_KEY,))
    use = tuple(name for name in columns if name not in (target, *listed))
    return own.parse(target, positive, tuple(listed), use, decimal)


def dataset(parsed: table.Parsed | None) -> Dataset:
    """The data to learn from. A user's table is shown as it was read, even if it is refused."""
    if parsed is None:
        return breast_cancer()
    with st.expander("Your table, as it was read"):
        text.table(column_rows(parsed), "What each column became")
        st.caption("To bring a column back, remove it from “Leave out”.")
        st.dataframe(value_table(parsed), height=280)
    return parsed.dataset
