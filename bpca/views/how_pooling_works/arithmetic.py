"""An operator's arithmetic, written out for each window. The result is always the layer's own.

An operator with no entry in `_WRITTEN` is explained through its gradient.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bpca.analysis.bpca_steps import Fit, local_block_weights
from bpca.analysis.windows import Pooled, Window, cut, pool
from bpca.draw.board import Note, NoteTable
from bpca.pooling import find_pooling
from bpca.views.how_pooling_works.cells import number, short, slope, table

_MOST_TERMS = 4  # a longer sum of products is left to its two tables
_STANDARDISED = {"max-std": "max", "avg-std": "avg"}


@dataclass(frozen=True)
class _Step:
    block: np.ndarray
    gradient: np.ndarray
    result: str
    layer: Any

    def table(self, strong: Iterable[int] = ()) -> NoteTable:
        return table("window", self.block, strong=[int(index) for index in strong])

    def used(self) -> np.ndarray:
        """The window's cells that the layer took."""
        return np.flatnonzero(self.gradient)


def _term(value: float, text: Callable[[float], str] = number) -> str:
    return f"({text(value)})" if text(value).startswith("−") else text(value)


def _listed(values: np.ndarray) -> str:
    return ", ".join(map(number, values.flat))


def _mean(values: np.ndarray, power: str = "") -> str:
    return f"({' + '.join(_term(value) + power for value in values.flat)}) ÷ {values.size}"


def _products(values: np.ndarray, weights: np.ndarray) -> str:
    if values.size > _MOST_TERMS:
        return f"sum of the {values.size} products"
    pairs = zip(values.flat, weights.flat, strict=True)
    return " + ".join(f"{_term(value)}×{_term(weight, slope)}" for value, weight in pairs)


def _weighted(step: _Step, weights: np.ndarray, label: str, plus: str = "") -> Note:
    tables = [step.table(), table(label, weights, slope, before="×")]
    return Note([f"{_products(step.block, weights)}{plus} = {step.result}"], tables)


def _mixed(step: _Step) -> Note:
    share, block = step.layer.logit.sigmoid().item(), step.block
    parts = f"{slope(share)}×{_term(block.max())} + {slope(1 - share)}×{_term(block.mean())}"
    return Note(["A blend of the max and the mean:", f"{parts} = {step.result}"], [step.table()])


def _softpool(step: _Step) -> Note:
    powers = np.exp(step.block - step.block.max())
    return _weighted(step, powers / powers.sum(), "softmax")


def _stochastic(step: _Step) -> Note:
    sizes = step.block.clip(0) + (step.block.max() <= 0)
    return _weighted(step, sizes / sizes.sum(), "chances")


def _convolved(step: _Step) -> Note:
    bias = _term(step.layer.bias.item(), slope)
    return _weighted(step, step.gradient, "untrained weights", f" + {bias}")


_WRITTEN: dict[str, Callable[[_Step], Note]] = {
    "max": lambda s: Note([f"max({_listed(s.block)}) = {s.result}"], [s.table(s.used())]),
    "avg": lambda s: Note([f"{_mean(s.block)} = {s.result}"], [s.table(s.used())]),
    "subsample": lambda s: Note([f"top left = {s.result}"], [s.table(s.used())]),
    "lp": lambda s: Note([f"√({_mean(s.block, '²')}) = {s.result}"], [s.table()]),
    "avg-topk": lambda s: Note(
        [f"{_mean(s.block.flat[s.used()])} = {s.result}"], [s.table(s.used())]
    ),
    "bpca-local": lambda s: _weighted(s, local_block_weights(s.block), "weights"),
    "mixed": _mixed,
    "softpool": _softpool,
    "stochastic": _stochastic,
    "strided-conv": _convolved,
}


def arithmetic(name: str, values: np.ndarray, window: Window, pooled: Pooled) -> list[Note]:
    """A note for each step of the window."""
    if name in ("bpca", "bpca-published"):  # on one channel they are the same
        fit = Fit.of(values[None], window.kernel, window.stride)
        return [
            _scored(fit, step, cut(values, window.box(step)), pooled.output.flat[step])
            for step in window.steps
        ]
    if name in _STANDARDISED:
        return _standardised(_STANDARDISED[name], values, window, pooled.output)
    notes = []
    for index in window.steps:
        box, result = window.box(index), pooled.output.flat[index]
        field = pooled.reach(window, index)
        near = max(field[2:]) <= window.kernel + 2
        block, gradient = (
            cut(a, field if near else box) for a in (values, pooled.gradients[index])
        )
        step = _Step(block, gradient, short(result), pooled.layer)
        if name in _WRITTEN:
            notes.append(_WRITTEN[name](step))
        elif np.isclose((block * gradient).sum(), result, rtol=1e-4, atol=1e-4):
            notes.append(_weighted(step, gradient, "weights"))
        else:
            call = f"{find_pooling(name).label}({_listed(block) if block.size < 10 else '…'})"
            lines = [] if near else ["It also uses cells beyond the window."]
            tables = [step.table(), table("gradient", gradient, slope)]
            notes.append(Note([*lines, f"{call} = {step.result}"], tables))
    return notes


def _standardised(name: str, values: np.ndarray, window: Window, output: np.ndarray) -> list[Note]:
    """A plain operator's notes, each with the line that standardises its result."""
    plain, notes = pool(name, values, window), []
    mean, deviation = plain.output.mean(), plain.output.std()
    for step, note in enumerate(arithmetic(name, values, window, plain)):
        words = "Less the mean of all windows"
        formula = f"{number(plain.output.flat[step])} − {_term(mean)}"
        if np.ptp(plain.output):
            words, formula = f"{words}, over their deviation", f"({formula}) ÷ {slope(deviation)}"
        lines = [*note.lines, f"{words}:", f"{formula} = {short(output.flat[step])}"]
        notes.append(replace(note, lines=lines))
    return notes


def standardising(fit: Fit, step: int, window: np.ndarray) -> list[NoteTable]:
    """A window, less the mean of all windows at each position, over their deviation."""
    return [
        table("window", window),
        table("mean", fit.mean, before="less"),
        table("deviation", fit.deviation, before="over"),
        table("standardised", fit.square(fit.standardised[step]), before="="),
    ]


def _scored(fit: Fit, step: int, window: np.ndarray, result: float) -> Note:
    note = score_note(fit, step, result)
    tables = [*standardising(fit, step, window), *note.tables[1:]]
    return replace(note, tables=tables) if note.tables else note


def score_note(fit: Fit, step: int, result: float) -> Note:
    """A standardised window times the axis."""
    if not fit.deviation.any():
        return Note(["All windows are alike, so there is no axis to find.", f"= {short(result)}"])
    block = fit.square(fit.standardised[step])
    tables = [table("standardised", block), table("axis", fit.axis, slope, before="×")]
    return Note([f"{_products(block, fit.axis)} = {short(result)}"], tables)
