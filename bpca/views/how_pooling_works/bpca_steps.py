"""BPCA step by step: on a grid of numbers, and on a whole picture."""

import numpy as np
from PIL import Image

from bpca.analysis.bpca_steps import Fit
from bpca.analysis.grids import NumberGrid
from bpca.analysis.picture import Picture
from bpca.analysis.windows import PICTURE_SIDE, Window, cut
from bpca.cache import cached
from bpca.draw import sheet
from bpca.draw.board import Bars, Board, BoardPanel, BoardRow, Cloud, Note
from bpca.draw.colours import Scale
from bpca.pooling import POOLINGS
from bpca.views.how_pooling_works import cells
from bpca.views.how_pooling_works.arithmetic import score_note, standardising
from bpca.views.how_pooling_works.cells import number, slope

_COLOUR = POOLINGS["bpca"].colour


def _components(count: int) -> str:
    return f"{count} component{'s' * (count > 1)}"


@cached
def steps_board(source: NumberGrid, kernel: int, keep: int) -> Board:
    """From windows to scores, and back to the grid from the first `keep` components."""
    values, window = source.values, Window(len(source.values), kernel, kernel)
    fit = Fit.of(values[None], kernel, kernel)
    covered = (0, 0, window.outputs * kernel, window.outputs * kernel)
    scores, rebuilt = fit.scores[0, ..., 0], cut(fit.rebuilt(keep)[0], covered)
    error = np.sqrt(np.mean((rebuilt - cut(values, covered)) ** 2))
    grey, signed = cells.value_scale([values]), cells.signed_scale([scores])
    blocks = [
        Note([], standardising(fit, step, cut(values, window.box(step)))) for step in window.steps
    ]
    *photo, numbers = cells.input_panels(
        source, window, grey, "1. Windows", tile=kernel, notes=blocks
    )
    bars = Bars(
        title="3. Variance explained",
        colour=_COLOUR,
        caption=_explained(fit),
        shares=fit.explained.tolist(),
        strong=keep,
    )
    axis = cells.grid(
        "4. The axis as a filter",
        fit.axis,
        Scale(-1, 1, ramp="diverging"),
        slope,
        colour=_COLOUR,
        caption=f"An axis of {slope(1 / kernel)} everywhere acts as the average.",
    )
    output = cells.grid(
        "5. Scores",
        scores,
        signed,
        colour=_COLOUR,
        caption="This is the layer's output.",
        notes=[score_note(fit, step, scores.flat[step]) for step in window.steps],
        **cells.over_output(window),
    )
    again = cells.grid(
        "6. Rebuilt",
        rebuilt,
        grey,
        lambda value: number(value, int(abs(value) < 10)),
        colour=_COLOUR,
        caption=f"From {_components(keep)} of {kernel**2}: the typical error is {number(error)}.",
        tile=kernel,
        **cells.over_input(Window(len(rebuilt), kernel, kernel)),
    )
    arrays = {"input": values, "mean": fit.mean, "deviation": fit.deviation, "axis": fit.axis}
    arrays |= {"standardised": fit.standardised, "explained": fit.explained}
    return Board(
        "BPCA step by step",
        cells.step_names(window),
        [BoardRow([*photo, numbers], [_cloud(fit), bars]), BoardRow([], [axis, output, again])],
        [grey, signed],
        cells.busiest(values, window),
        arrays | {"scores": scores, "rebuilt": rebuilt},
        "across",
    )


def _explained(fit: Fit) -> str:
    if not fit.explained.any():
        return "All windows are alike, so there is nothing to explain."
    return f"The first axis holds {fit.explained[0]:.0%} of the variance."


def _cloud(fit: Fit) -> BoardPanel:
    rows, direction = fit.standardised, fit.axis[0, :2]
    return Cloud(
        title="2. Standardised",
        colour=_COLOUR,
        caption=f"A dot a window, in 2 of its {rows.shape[1]} dimensions. The line is the axis.",
        points=(rows[:, :2] / max(np.abs(rows[:, :2]).max(), 1)).round(3).tolist(),
        direction=(direction / max(np.abs(direction).max(), 1e-3)).round(3).tolist(),
        axes=("top-left value", "the value to its right"),
    )


@cached
def rebuilt_sheet(
    picture: Picture, kernel: int, keep: int
) -> tuple[sheet.Sheet, dict[str, np.ndarray]]:
    """The whole picture, and what its first components give back; with the numbers."""
    small = np.asarray(picture.image.resize((PICTURE_SIDE, PICTURE_SIDE)), np.float64)
    fit, size = Fit.of(small.transpose(2, 0, 1), kernel, kernel), kernel**2

    def panel(values: np.ndarray, title: str, colour: str | None, caption: str) -> sheet.Panel:
        crisp = Image.fromarray(values.round().clip(0, 255).astype(np.uint8)).convert("RGBA")
        return sheet.Panel(crisp, title, f"{picture.name}: {title}", colour, caption)

    panels, arrays = [], {"picture": small, "axis": fit.axis, "explained": fit.explained}
    for count in sorted({1, 2, keep if 2 < keep < size else kernel + 1, size}):
        values = arrays[f"rebuilt-{count}"] = fit.rebuilt(count).transpose(1, 2, 0)
        error = np.sqrt(np.mean((values - small) ** 2))
        caption = (
            f"{fit.explained[:count].sum():.1%} of the variance\nTypical error {error:.1f} of 255"
        )
        panels.append(panel(values, _components(count), _COLOUR, caption))
    axis = ", ".join(number(weight, 3) for weight in fit.axis.flat)
    lead = panel(small, "Picture", None, f"{PICTURE_SIDE}×{PICTURE_SIDE} pixels")
    row = sheet.SheetRow(panels, "The whole picture, rebuilt", f"Its axis is ({axis}).", lead)
    return sheet.Sheet("A picture from its BPCA components", [row], picture.aspect), arrays
