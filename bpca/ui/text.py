"""Showing text and tables that may hold a user's words."""

import html
import re
from collections.abc import Mapping, Sequence

import streamlit as st

from bpca.ui import settings
from bpca.ui.redaction import without_paths

_WORD_JOINER = "\u2060"


def plain(text: str) -> str:
    """`text` for anything that renders Markdown, so that it shows as typed.

    Every error and notice comes this way, so here a visitor's lose the server's paths.
    """
    text = text if settings.is_private() else without_paths(text)
    # Addresses, :directives: and emoji are found after escapes are undone, so they are broken up.
    broken = re.sub(r"([:@])(?=\S)|(?<=www)()(?=\.)", rf"\1{_WORD_JOINER}", text, flags=re.I)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", broken).replace("\n", "  \n")


def error(problem: Exception | str) -> None:
    """Say what went wrong."""
    st.error(plain(str(problem)), icon=":material/error:")


def table(rows: Sequence[Mapping[str, object]], alt: str) -> None:
    """A small table of ready-formatted cells; its first column names the rows."""

    def line(cells: Sequence[object], tag: str) -> str:
        first, *rest = (html.escape("" if cell is None else str(cell)) for cell in cells)
        return f"<tr><th>{first}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in rest)}</tr>"

    header = list(dict.fromkeys(name for row in rows for name in row))
    body = "".join(line([row.get(name) for name in header], "td") for row in rows)
    st.html(
        f'<div class="bp-table"><table aria-label="{html.escape(alt)}">'
        f"<thead>{line(header, 'th')}</thead><tbody>{body}</tbody></table></div>"
    )
