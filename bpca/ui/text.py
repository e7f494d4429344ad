"""Showing text and tables that may hold a user's words."""

import html
import re
from collections.abc import Mapping, Sequence

import streamlit as st

from bpca.ui import settings
from bpca.ui.redaction import without_paths

_WORDY_LETTERS = 70  # A row with more does not fit across a phone.
_WORD_JOINER = "\u2060"


def plain(text: str) -> str:
    """`text` for anything that renders Markdown, so that it shows as typed.

    Every error and notice comes this way, so here a visitor's lose the server's paths.
    """
    text = text if settings.is_private() else without_paths(text)
    # Addresses, :directives: and emoji are found after escapes are undone, so they are broken up.
    broken = re.sub(r"([:@])(?=\S)|(?<=www)()(?=\.)", rf"\1{_WORD_JOINER}", text, flags=re.I)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", broken).replace("\n", "  \n")


def terms(definitions: str = "") -> str:
    """A line to follow a page's sentence, with the words that it uses. Every such page has BPCA."""
    bpca = "*BPCA*, block principal component analysis, fits its own weights to each picture."
    return f"  \n:small[{bpca} {definitions}]"


def error(problem: Exception | str) -> None:
    """Say what went wrong."""
    st.error(plain(str(problem)), icon=":material/error:")


def table(rows: Sequence[Mapping[str, object]], alt: str) -> None:
    """A small table of ready-formatted cells; its first column names the rows."""

    header = list(dict.fromkeys(name for row in rows for name in row))
    names = [html.escape(str(name)) for name in header]
    lines = [["" if row.get(name) is None else str(row[name]) for name in header] for row in rows]

    def line(cells: Sequence[str]) -> str:
        first, *rest = map(html.escape, cells)
        named = zip(names[1:], rest, strict=True)
        others = "".join(f'<td data-name="{name}">{cell}</td>' for name, cell in named)
        return f"<tr><th>{first}</th>{others}</tr>"

    is_wordy = any(len("".join(cells)) > _WORDY_LETTERS for cells in lines)
    st.html(
        f'<div class="bp-table{" bp-wordy" if is_wordy else ""}">'
        f'<table aria-label="{html.escape(alt)}">'
        f"<thead><tr>{''.join(f'<th>{name}</th>' for name in names)}</tr></thead>"
        f"<tbody>{''.join(map(line, lines))}</tbody></table></div>"
    )
