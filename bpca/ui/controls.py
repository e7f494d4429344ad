"""Widgets whose values live in the URL. `name` is the URL parameter."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar
from urllib.parse import unquote

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bpca.pooling import POOLINGS
from bpca.ui import state
from bpca.ui.components import mount
from bpca.ui.text import plain

T = TypeVar("T")
N = TypeVar("N", int, float)

THREE = ("max", "avg", "bpca")


def toolbar(key: str = "main") -> DeltaGenerator:
    """A row of controls that wraps on a phone, and that presentation mode hides."""
    return st.container(key=f"controls-{key}", horizontal=True, vertical_alignment="bottom")


def fold() -> None:
    """The rest of this toolbar folds away, so that the page opens on its result."""
    st.html('<details class="bp-fold"><summary>More settings</summary></details>', width="content")


def more() -> DeltaGenerator:
    """A toolbar that is folded away as a whole."""
    with (bar := toolbar("more")):
        fold()
    return bar


def _bind(
    name: str, label: str, default: T, encode: Callable[[T], str], decode: Callable[[str], T]
) -> tuple[T, dict[str, Any]]:
    """A setting's value, and the arguments that tie a widget to it.

    The widget needs the value as its default too: a slow browser may mount it a run late.
    """
    value, key = state.read(name, encode(default), decode, label), state.widget_key(name)
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def changed() -> None:
        if key == state.widget_key(name):  # A slow browser may still send another step's values.
            chosen = st.session_state[key]
            state.write(**{name: None if chosen is None else encode(chosen)})

    return value, {"key": key, "on_change": changed}


def _labels(options: Mapping[T, str] | Iterable[T]) -> dict[T, str]:
    return dict(options) if isinstance(options, Mapping) else {o: str(o) for o in options}


def _find(labels: Mapping[T, str], text: str) -> T:
    return list(labels)[[str(option) for option in labels].index(text)]


def choice(
    name: str,
    label: str,
    options: Mapping[T, str] | Iterable[T],
    default: T | None = None,
    *,
    style: Literal["buttons", "menu", "slider"] = "buttons",
    **widget: Any,
) -> T:
    """One of `options`, which may map each value to its label. The default is the first."""
    labels = _labels(options)
    first = default if default is not None and default in labels else next(iter(labels))
    value, bound = _bind(name, label, first, str, lambda text: _find(labels, text))
    if style == "buttons":
        bound |= {"format_func": lambda option: plain(labels[option]), "size": "large"}
        st.segmented_control(label, list(labels), default=value, required=True, **bound | widget)
    else:
        draw: Any = st.selectbox if style == "menu" else st.select_slider
        bound |= {"index": list(labels).index(value)} if style == "menu" else {"value": value}
        draw(label, list(labels), format_func=labels.get, **{"width": 210} | bound | widget)
    return value


def several(
    name: str,
    label: str,
    options: Mapping[T, str] | Iterable[T],
    default: Sequence[T],
    *,
    most: int = 6,
    **widget: Any,
) -> list[T]:
    """From one to `most` of `options`, in the order chosen. With none chosen, the default."""
    labels = _labels(options)
    usual = [option for option in default if option in labels][:most] or list(labels)[:1]

    def encode(chosen: list[T]) -> str:
        return ",".join(str(o).replace("%", "%25").replace(",", "%2C") for o in chosen)

    def decode(text: str) -> list[T]:
        chosen = [_find(labels, unquote(part)) for part in dict.fromkeys(text.split(",")) if part]
        if len(chosen) > most:
            raise ValueError(text)
        return chosen

    value, bound = _bind(name, label, usual, encode, decode)
    bound |= {"format_func": labels.get, "max_selections": most, "select_all": False, "width": 330}
    bound |= {"placeholder": ", ".join(labels[option] for option in usual)}
    st.multiselect(label, list(labels), value, **bound | widget)
    return value or usual


def poolings(default: Sequence[str] = THREE, most: int = 6, **widget: Any) -> list[str]:
    """The operators to compare, as `ops` in the URL."""
    labels = {name: pooling.label for name, pooling in POOLINGS.items()}
    return several("ops", "Operators", labels, default, most=most, **widget)


def _between(low: N, high: N, kind: Callable[[str], N]) -> Callable[[str], N]:
    def decode(text: str) -> N:
        if not low <= (value := kind(text)) <= high:
            raise ValueError(text)
        return value

    return decode


def number(
    name: str,
    label: str,
    low: N,
    high: N,
    default: N,
    *,
    step: N | None = None,
    style: Literal["slider", "box"] = "slider",
    **widget: Any,
) -> N:
    """A whole number if `default` is one, and otherwise a real one."""
    value, bound = _bind(name, label, default, str, _between(low, high, type(default)))
    draw: Any = st.slider if style == "slider" else st.number_input
    draw(
        label,
        low,
        high,
        value,
        step,
        **{"width": 170 if style == "slider" else 130} | bound | widget,
    )
    return value


def opacity(default: float = 0.6) -> float:
    """How strongly overlays cover the picture. It changes in the browser, and we hear later."""
    key = state.widget_key("opacity")

    def changed() -> None:
        if (chosen := st.session_state[key].get("value")) is not None:
            state.write(opacity=f"{float(chosen):g}")

    value = state.read("opacity", str(default), _between(0.0, 1.0, float), "Opacity")
    data = {"value": value, "usual": default}
    mount("opacity", key=key, data=data, width=170, on_value_change=changed)
    return value


def seed() -> int:
    """What makes a sampled result repeat."""
    return number("seed", "Seed", 0, 999_999, 0, style="box")


def switch(name: str, label: str, default: bool = False, **widget: Any) -> bool:
    """On or off, as 1 or 0."""
    value, bound = _bind(
        name, label, default, lambda on: str(int(on)), lambda text: bool(["0", "1"].index(text))
    )
    st.toggle(label, value, **bound | widget)
    return value


def words(name: str, label: str, default: str = "", *, longest: int = 200, **widget: Any) -> str:
    """A line of the user's own text."""

    def decode(text: str) -> str:
        if len(text) > longest:
            raise ValueError(text)
        return text

    value, bound = _bind(name, label, default, str, decode)
    st.text_input(label, value, max_chars=longest, **bound | widget)
    return value
