"""The parts that every board of a sliding window is made from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bpca.analysis.grids import NumberGrid
from bpca.analysis.windows import Window
from bpca.draw.board import BoardPanel, Grid, NoteTable, Photo, fills, number
from bpca.draw.colours import Scale
from bpca.errors import BpcaError
from bpca.pooling import find_pooling

_PADDING = "#D9D4F5"


def short(value: float) -> str:
    """A result, as a cell and the arithmetic below it both give it."""
    return number(value, 2 if abs(value) < 10 else 1)


def slope(value: float) -> str:
    """A weight or a gradient, which may be small: no zero before the point."""
    text = number(value, 3 if abs(value) < 0.1 else 2)
    return text.replace("0.", ".", 1) if abs(value) < 1 else text


def table(
    label: str, values: np.ndarray, text: Callable[[float], str] = number, **rest: Any
) -> NoteTable:
    return NoteTable(label, values.shape[1], [text(value) for value in values.flat], **rest)


def value_scale(maps: Iterable[np.ndarray]) -> Scale:
    """Black to white, for the input and for outputs in its units."""
    values = np.nan_to_num(np.concatenate([[0, 1], *map(np.ravel, maps)]), posinf=0, neginf=0)
    return Scale(round(values.min(), 1), round(values.max(), 1), "values", "grey")


def signed_scale(maps: Iterable[np.ndarray]) -> Scale:
    sizes = np.abs(np.nan_to_num(np.concatenate([[0], *map(np.ravel, maps)]), posinf=0, neginf=0))
    high = float(f"{sizes.max():.2g}") if sizes.max() > 1e-4 else 1.0
    return Scale(-high, high, "scores", "diverging")


def grid(
    title: str, values: np.ndarray, scale: Scale, text: Callable[[float], str] = short, **rest: Any
) -> Grid:
    texts = [text(value) for value in values.flat]
    return Grid(
        title=title, columns=values.shape[1], texts=texts, fills=fills(values, scale), **rest
    )


def over_input(window: Window) -> dict[str, Any]:
    """Links a grid of the input's size to the steps."""
    marks = [[window.box(step)] for step in window.steps]
    return {"steps": window.owners().ravel().tolist(), "marks": marks}


def over_output(window: Window) -> dict[str, Any]:
    """Links a grid of the output's size to the steps."""
    marks = [[(*divmod(step, window.outputs), 1, 1)] for step in window.steps]
    return {"steps": list(window.steps), "marks": marks}


def input_panels(
    source: NumberGrid, window: Window, scale: Scale, title: str = "Input", **rest: Any
) -> list[BoardPanel]:
    """The editable input, after the picture that it was cut from."""
    numbers = grid(title, source.values, scale, editable=True, **over_input(window), **rest)
    if source.padding:
        is_own = np.pad(np.ones_like(source.own, bool), source.padding).flat
        tints = [fill if own else _PADDING for fill, own in zip(numbers.fills, is_own, strict=True)]
        numbers = replace(
            numbers, fills=tints, caption="Lilac cells are padding: copies of the edge."
        )
    if source.image is None:
        return [numbers]
    return [Photo(title="Picture", image=source.image, crop=source.crop), numbers]


def step_names(window: Window) -> list[str]:
    return [f"Window {step + 1} of {len(window.steps)}" for step in window.steps]


def busiest(values: np.ndarray, window: Window) -> int:
    """The step to open on: the window whose values differ most."""
    blocks = np.lib.stride_tricks.sliding_window_view(values, (window.kernel,) * 2)
    return int(blocks[:: window.stride, :: window.stride].std((2, 3)).argmax())


def attempt(names: Sequence[str], run: Callable[[str], Any]) -> tuple[dict, dict[str, BoardPanel]]:
    """Each operator's result; and, for one that cannot run, a panel that says why."""
    results, refusals = {}, {}
    for name in names:
        try:
            results[name] = run(name)
        except BpcaError as error:
            entry = find_pooling(name)
            refusals[name] = BoardPanel(title=entry.label, colour=entry.colour, caption=str(error))
    return results, refusals
