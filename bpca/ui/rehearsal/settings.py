"""The settings that a page read, with the values that their controls offer."""

import re
from dataclasses import dataclass, field

from streamlit.runtime.state import SessionState

from bpca.data.samples import SAMPLES
from bpca.errors import BpcaError, listed
from bpca.ui.rehearsal.elements import Element
from bpca.ui.state import Reading, is_view_setting

_MOST_LISTED = 30


@dataclass(frozen=True)
class Setting:
    label: str
    text: str
    """Its value on the page, as a link would give it."""
    has_control: bool
    values: dict[str, str] = field(default_factory=dict)
    """If its control picks one value from a list: each as a link gives it, with its label."""
    refusal: str = ""
    """If the link's value could not be used: a sentence that says what can."""


def _typed(markdown: str) -> str:
    """The text that `text.plain` was given."""
    return re.sub(r"\\(.)", r"\1", markdown).replace("\u2060", "")


def _options(widget: Element, session: SessionState) -> dict[str, str]:
    """A browser is sent only the labels. Their values are with whatever reads its answer."""
    reader = session._new_widget_state.widget_metadata[widget.data.id].deserializer.__self__  # type: ignore[attr-defined]
    as_text = _typed if widget.kind == "button_group" else str
    return {str(option): as_text(reader.format_func(option)) for option in reader.options}


def _offer(widget: Element, session: SessionState) -> tuple[dict[str, str], str]:
    """What a control offers: to pick one from, and in words."""
    message = widget.data
    if widget.kind == "checkbox":
        return {"0": "Off", "1": "On"}, "0 or 1"
    if widget.kind == "opacity":
        return {}, "a number from 0 to 1"
    if widget.kind == "text_input":
        return {}, f"up to {message.max_chars} characters"
    if not getattr(message, "options", None):
        between = f"number from {message.min:g} to {message.max:g}"
        if message.data_type != message.INT:
            return {}, f"a {between}"
        numbers = range(int(message.min), int(message.max) + 1)
        few = {str(n): str(n) for n in numbers} if len(numbers) <= _MOST_LISTED else {}
        return few, f"a whole {between}"
    options = _options(widget, session)
    names = listed(list(options), _MOST_LISTED)
    if widget.kind == "multiselect":
        return {}, f"up to {message.max_selections} of these, with commas between: {names}"
    return options, f"one of {names}"


def describe(
    readings: dict[str, Reading], page: Element, session: SessionState
) -> dict[str, Setting]:
    """Each setting that the page read, by its name in the link."""
    widgets = {element.key: element for element in page.walk()}
    settings = {}
    for name, reading in readings.items():
        if not is_view_setting(name):
            continue
        values: dict[str, str] = {}
        sentences = [str(reading.error)] if isinstance(reading.error, BpcaError) else []
        if name == "picture":
            values = {key: sample.label for key, sample in SAMPLES.items()}
            sentences.append(f"It takes one of {', '.join(values)}, or SET:ITEM from a data set.")
        elif reading.widget in widgets:
            values, words = _offer(widgets[reading.widget], session)
            sentences.append(f"It takes {words}.")
        refusal = " ".join(sentences) if reading.error else ""
        has_control = name == "picture" or reading.widget in widgets
        settings[name] = Setting(_typed(reading.label), reading.text, has_control, values, refusal)
    return settings
