"""What a step shows of its page, as the data that `site.js` draws."""

from collections.abc import Sequence
from importlib import resources
from typing import Any

from markdown_it import MarkdownIt

from bpca.ui.rehearsal.elements import Element
from bpca.ui.site.files import Files
from bpca.ui.text import plain

Node = dict[str, Any]

_MARKDOWN = MarkdownIt("commonmark", {"html": False})
_PROSE = ("markdown", "caption", "heading", "alert")
_GROUPS = ("stack", "row", "column", "expander")
_CREDIT = plain("Picture: ")


def _is_style(element: Element) -> bool:
    body = element.data if element.kind == "html" else ""
    return body.startswith("<style>") and body.endswith("</style>")


def _is_credit(element: Element) -> bool:
    return element.kind == "caption" and element.data.startswith(_CREDIT)


def _needs_a_server(element: Element) -> bool:
    """Toolbars, folds of controls, and the page's opening sentence, which points to them."""
    if element.kind == "expander":
        return any("--" in inner.key for inner in element.walk())
    return element.key == "sentence" or element.key.startswith("controls-")


def _read_only(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    """A component's data, with whatever would call the server turned off."""
    if kind == "board":
        return data | {"board": data["board"].replace('"editable":true', '"locked":true')}
    return data | {"clickable": False}


def _leaf(element: Element, files: Files) -> Node | None:
    """None for a widget."""
    kind, data = element.kind, element.data
    if kind in _PROSE:
        return {"kind": "prose", "style": kind, "html": _MARKDOWN.render(data)}
    if kind in ("code", "html"):
        return {"kind": kind, "text": data}
    if kind == "chart":
        plotly = (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()
        layout = {name: value for name, value in data["layout"].items() if name != "template"}
        chart = {"traces": data["data"], "layout": layout, "alt": element.key}
        return {"kind": kind, "script": files.add(plotly, "js")} | chart
    if element.script:
        body = element.script.replace("export default function", "return function")
        script = files.add_code(f'(() => {{\n"use strict";\n{body}\n}})()')
        data = _read_only(kind, data)
        return {"kind": "component", "script": script, "css": element.style, "data": data}
    return None


def _node(element: Element, shown: Sequence[str], files: Files, in_part: bool) -> Node | None:
    """With parts named in `shown`: those, and the page's notes. Otherwise the whole page."""
    if _needs_a_server(element) or _is_credit(element) or _is_style(element):
        return None
    if shown and element.part and element.part not in shown:
        return None
    is_help = element.kind == "expander" and {c.kind for c in element.children} == {"markdown"}
    if shown and element.kind == "expander" and not (in_part or is_help or element.parts):
        return None
    in_part = in_part or bool(element.part) or is_help
    node: Node | None = None
    if element.kind in _GROUPS:
        children = (_node(child, shown, files, in_part) for child in element.children)
        if kept := [child for child in children if child]:
            node = {"kind": element.kind, "data": element.data, "children": kept}
    elif in_part or not shown or element.kind == "caption":
        node = _leaf(element, files)
    # The veil covers parts. Whatever stands outside them could give the answer away too.
    waits = element.kind == "expander" or not (in_part or element.kind in _GROUPS)
    return node and node | {"key": element.key, "waits": waits}


def _drop_notes_of_others(page: Element, shown: Sequence[str]) -> None:
    """A caption outside the parts is about the part before it. Who labelled a mask always stays."""
    last, within = None, {id(inner) for part in page.parts.values() for inner in part.walk()}
    for element in page.walk():
        last = element.part or last
        if element.kind != "caption" or id(element) in within or last in (None, *shown):
            continue
        if not _is_credit(element) and "model-labelled" not in element.data.replace("\\", ""):
            element.kind = "empty"


def add(page: Element, show: Sequence[str], files: Files) -> str:
    """Store a page's evidence, and return its address."""
    shown = [name for name in show if name in page.parts]
    if shown:
        _drop_notes_of_others(page, shown)
    return files.add_data(
        {
            "page": _node(page, shown, files, in_part=False),
            "styles": "".join(element.data for element in page.walk() if _is_style(element)),
            "credits": "".join(_MARKDOWN.render(e.data) for e in page.walk() if _is_credit(e)),
        }
    )
