"""What a page drew, as plain data."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from streamlit.proto.Block_pb2 import Block
from streamlit.proto.Element_pb2 import Element as ElementProto
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.Markdown_pb2 import Markdown
from streamlit.runtime.state.common import is_element_id, user_key_from_element_id

_PART = "part-"
_COMPONENT = "bpca_"


@dataclass
class Element:
    """One thing on a page. What `data` holds depends on the `kind`:

    - `markdown`, `caption`, `title`, `heading`, `alert`: the Markdown; `code`, `html`: the text;
    - `chart`: Plotly's figure, as a dict;
    - `sheet`, `board` and our other components: what their scripts are given;
    - `stack`, `row`: nothing; `column`: its weight; `expander`: its label;
    - any other kind, under Streamlit's name for it: its protocol message.
    """

    kind: str
    key: str = ""
    data: Any = None
    children: list["Element"] = field(default_factory=list)
    script: str = ""
    style: str = ""
    """A component's JavaScript and CSS."""

    def walk(self) -> Iterator["Element"]:
        """This element and all within it, in the page's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def find(self, kind: str) -> list[Any]:
        """The data of every element of a kind."""
        return [element.data for element in self.walk() if element.kind == kind]

    @property
    def part(self) -> str | None:
        """Its name, if it is a part that a step can show."""
        return self.key.removeprefix(_PART) if self.key.startswith(_PART) else None

    @property
    def parts(self) -> dict[str, "Element"]:
        return {element.part: element for element in self.walk() if element.part}


def _key(message: Any) -> str:
    name = getattr(message, "id", "")
    return (user_key_from_element_id(name) or "") if is_element_id(name) else ""


def _block(block: Block) -> Element:
    kind = block.WhichOneof("type") or "vertical"
    if kind == "flex_container":
        is_row = block.flex_container.direction == Block.FlexContainer.HORIZONTAL
        return Element("row" if is_row else "stack", _key(block))
    if kind == "column":
        return Element("column", data=block.column.weight)
    if kind == "expandable":
        return Element("expander", data=block.expandable.label)
    return Element("stack" if kind in ("vertical", "transparent") else kind, _key(block))


def _leaf(element: ElementProto) -> Element:
    kind = element.WhichOneof("type") or "empty"
    message = getattr(element, kind)
    if kind == "markdown" and message.element_type == Markdown.CAPTION:
        return Element("caption", data=message.body)
    if kind == "heading" and message.tag == "h1":
        return Element("title", data=message.body)
    if kind in ("markdown", "heading", "alert", "html"):
        return Element(kind, data=message.body)
    if kind == "code":
        return Element(kind, data=message.code_text)
    if kind == "plotly_chart":
        return Element("chart", _key(message), json.loads(message.spec))
    if kind == "bidi_component":
        name, data = message.component_name.removeprefix(_COMPONENT), message.json or "null"
        code = {"script": message.js_content, "style": message.css_content}
        return Element(name, _key(message), json.loads(data), **code)
    return Element(kind, _key(message), message)


def assemble(messages: Iterable[ForwardMsg]) -> Element:
    """The page that a run's messages build. A later message replaces what stood in its place."""
    placed: dict[tuple[int, ...], Element] = {}
    for message in messages:
        path = tuple(message.metadata.delta_path)
        if message.delta.HasField("add_block"):
            placed[path] = _block(message.delta.add_block)
        elif message.delta.HasField("new_element"):
            placed[path] = _leaf(message.delta.new_element)
    page = Element("stack")
    for path in sorted(placed):
        placed.get(path[:-1], page).children.append(placed[path])
    return page
