"""Boards that set operators side by side: their arithmetic, a shift, and their gradients."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bpca.analysis import windows
from bpca.analysis.grids import NumberGrid
from bpca.analysis.picture import Picture
from bpca.analysis.shift import consistency, shifted
from bpca.analysis.windows import Pooled, Window, cut
from bpca.cache import cached
from bpca.draw.board import Board, BoardPanel, BoardRow, Grid, Note, fills
from bpca.draw.colours import Scale
from bpca.pooling import find_pooling
from bpca.views.how_pooling_works import cells
from bpca.views.how_pooling_works.arithmetic import arithmetic
from bpca.views.how_pooling_works.cells import number, slope

_FAINT = 5e-4  # a gradient below this would be written as 0
_SHARE = Scale(-1, 1, "gradient, as a share of each operator's largest", "diverging")


class _Scales:
    """One scale for values in the input's units, and one for signed scores."""

    def __init__(self, values: np.ndarray, outputs: Mapping[str, Sequence[np.ndarray]]) -> None:
        signed = [m for name, maps in outputs.items() if find_pooling(name).signed for m in maps]
        plain = [m for name, maps in outputs.items() if not find_pooling(name).signed for m in maps]
        self.values, self.scores = cells.value_scale([values, *plain]), cells.signed_scale(signed)
        self.legends = [self.values, self.scores] if signed else [self.values]

    def output(self, name: str, output: np.ndarray, window: Window, **rest: Any) -> Grid:
        entry = find_pooling(name)
        scale, links = self.scores if entry.signed else self.values, cells.over_output(window)
        return cells.grid(
            entry.untrained_label, output, scale, colour=entry.colour, **links, **rest
        )


def _reaches(pooled: Mapping[str, Pooled], window: Window, step: int) -> list[tuple]:
    """Fields wider than the window. A signed operator's is always the whole map: left out."""
    entries = {name: find_pooling(name) for name in pooled}
    boxes = [(p.reach(window, step), entries[n]) for n, p in pooled.items()]
    return [(box, e.colour) for box, e in boxes if box != window.box(step) and not e.signed]


@cached
def window_board(source: NumberGrid, window: Window, names: Sequence[str]) -> Board:
    """Each operator's output, with the arithmetic of every window."""
    values = source.values
    pooled, refusals = cells.attempt(names, lambda name: windows.pool(name, values, window))
    scales = _Scales(values, {name: [result.output] for name, result in pooled.items()})
    panels = refusals | {
        name: scales.output(name, p.output, window, notes=arithmetic(name, values, window, p))
        for name, p in pooled.items()
    }
    reaches = [_reaches(pooled, window, step) for step in window.steps]
    leads = cells.input_panels(source, window, scales.values, reaches=reaches)
    return Board(
        f"Pooling with a {window.kernel}×{window.kernel} window and stride {window.stride}",
        cells.step_names(window),
        [BoardRow(leads, [panels[name] for name in names])],
        scales.legends,
        cells.busiest(values, window),
        {"input": values} | {name: result.output for name, result in pooled.items()},
    )


@cached
def shift_board(source: NumberGrid, window: Window, names: Sequence[str], by: int) -> Board:
    """Each operator's output before and after the input moves `by` cells to the right."""
    inputs, whole = (source.values, shifted(source.values, by)), by // window.stride
    outputs, refusals = cells.attempt(
        names, lambda name: [windows.pool(name, x, window, gradients=False).output for x in inputs]
    )
    scales = _Scales(source.values, outputs)
    first, second, numbers = dict(refusals), dict(refusals), {"input": inputs[0]}
    numbers["input-shifted"] = inputs[1]
    for name, (before, after) in outputs.items():
        caption = "Too small to compare"
        if whole < window.outputs:
            caption = f"Consistency {number(consistency(before, after, whole))}"
        notes = [
            Note([f"{number(old)} → {number(new)}"])
            for old, new in zip(before.flat, after.flat, strict=True)
        ]
        first[name] = scales.output(name, before, window, caption=caption)
        second[name] = scales.output(name, after, window, notes=notes)
        numbers |= {name: before, f"{name}-shifted": after}
    leads = cells.input_panels(source, window, scales.values)
    moved = cells.grid(f"Moved right by {by}", inputs[1], scales.values, **cells.over_input(window))
    return Board(
        "What a shift does to the output",
        cells.step_names(window),
        [
            BoardRow(leads, [first[name] for name in names]),
            BoardRow([moved], [second[name] for name in names]),
        ],
        scales.legends,
        cells.busiest(source.values, window),
        numbers,
        "stacked",
    )


@cached
def picture_consistency(
    picture: Picture, kernel: int, stride: int, names: Sequence[str]
) -> list[dict[str, Any]]:
    """A row for each operator: its consistency on the whole picture, at shifts of 1 to 4."""
    values, window = windows.grey(picture), Window(windows.PICTURE_SIDE, kernel, stride)
    found, _ = cells.attempt(names, lambda n: windows.consistency_by_shift(n, values, window, 4))
    return [
        {"Operator": find_pooling(name).untrained_label}
        | {f"{by} px": round(score, 3) for by, score in enumerate(scores, 1)}
        for name, scores in found.items()
    ]


@cached
def gradient_board(source: NumberGrid, window: Window, names: Sequence[str]) -> Board:
    """Where one output sends its gradient, and where all of them do."""
    values = source.values
    pooled, refusals = cells.attempt(names, lambda name: windows.pool(name, values, window))
    one = refusals | {name: _one_gradient(name, p.gradients, window) for name, p in pooled.items()}
    every = refusals | {
        name: _all_gradients(name, p.gradients, window) for name, p in pooled.items()
    }
    scale = cells.value_scale([values])
    return Board(
        "Where each operator sends the gradient",
        cells.step_names(window),
        [
            BoardRow(cells.input_panels(source, window, scale), [one[name] for name in names]),
            BoardRow(
                [], [every[name] for name in names], "From all windows together, sizes added up"
            ),
        ],
        [scale, _SHARE],
        cells.busiest(values, window),
        {"input": values} | {f"{name}-gradients": p.gradients for name, p in pooled.items()},
    )


def _frame(gradient: np.ndarray, peak: float) -> dict[int, tuple[str, str]]:
    colours = fills(gradient / peak, _SHARE)
    shown = np.flatnonzero(~(np.abs(gradient) < _FAINT)).tolist()
    return {index: (slope(gradient.flat[index]), colours[index]) for index in shown}


def _peak(values: np.ndarray) -> float:
    return max(float(np.abs(np.nan_to_num(values, posinf=0, neginf=0)).max()), _FAINT)


def _one_gradient(name: str, gradients: np.ndarray, window: Window) -> BoardPanel:
    entry, peak, notes = find_pooling(name), _peak(gradients), []
    for step, gradient in enumerate(gradients):
        inside = cut(gradient, window.box(step))
        within, everywhere = (int((np.abs(g) >= _FAINT).sum()) for g in (inside, gradient))
        line = f"Reaches {within} of the window's {inside.size} cells"
        line += f", and {everywhere - within} beyond it" if everywhere > within else ""
        notes.append(Note([line], [cells.table("∂ output / ∂ input", inside, slope)]))
    frames = [_frame(gradient, peak) for gradient in gradients]
    blank, links = np.zeros_like(gradients[0]), cells.over_input(window)
    return cells.grid(
        entry.untrained_label,
        blank,
        _SHARE,
        slope,
        colour=entry.colour,
        frames=frames,
        notes=notes,
        **links,
    )


def _all_gradients(name: str, gradients: np.ndarray, window: Window) -> BoardPanel:
    entry, total = find_pooling(name), np.abs(gradients).sum(0)
    caption = f"{(total >= _FAINT).sum()} of {total.size} cells get some"
    scale, links = Scale(-_peak(total), _peak(total), ramp="diverging"), cells.over_input(window)
    return cells.grid(
        entry.untrained_label, total, scale, slope, colour=entry.colour, caption=caption, **links
    )


def size_formula(window: Window, padding: int = 0) -> str:
    """The output's side, worked out, in Markdown."""
    side, kernel, stride, outputs = window.side, window.kernel, window.stride, window.outputs
    words, figures = "input", str(side)
    if padding:
        words, figures = "input + 2 × padding", f"{side - 2 * padding} + 2 × {padding}"
    text = (
        f"Output side = ⌊({words} − kernel) ÷ stride⌋ + 1 = "
        f"⌊({figures} − {kernel}) ÷ {stride}⌋ + 1 = **{outputs}**."
    )
    unused = int((window.owners() < 0).sum())
    return f"{text} The {unused} dimmed cells fall in no window." if unused else text


def torch_lines(window: Window, names: Sequence[str], padding: int = 0) -> str:
    """The line of PyTorch that makes each operator."""
    sizes = f"kernel_size={window.kernel}, stride={window.stride}"
    own = {"max": "nn.MaxPool2d(", "avg": "nn.AvgPool2d(", "bpca": "bpca.BPCAPool2d("}
    line = f"nn.Sequential(nn.ReplicationPad2d({padding}), {{}})" if padding else "{}"
    calls = (
        own.get(name, f'bpca.create_pool("{name}", ')
        + f"{sizes}{', channels=1' * find_pooling(name).learns})"
        for name in names
    )
    return "\n".join(map(line.format, calls))
