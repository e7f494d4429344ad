"""The controls that choose a grid of numbers, and the board that edits it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import streamlit as st

from bpca.analysis import grids
from bpca.analysis.picture import Picture
from bpca.draw.board import Board
from bpca.ui import board, controls, state


@dataclass(frozen=True)
class Editor:
    """A grid with its edits, which the URL keeps under `parameter`."""

    grid: grids.NumberGrid
    parameter: str
    edits: grids.Edits
    unedited: grids.NumberGrid

    def padded(self, by: int) -> "Editor":
        return replace(self, grid=self.grid.padded(by))

    def show(self, drawn: Board, name: str) -> None:
        """Show a board of this grid."""
        source = f"{hash(self.unedited.key)} {self.grid.padding}"
        board.show(drawn, name, source=source, limit=grids.LIMIT, on_edits=self._take)

    def _take(self, cells: list[list[int]]) -> None:
        with suppress(TypeError, ValueError):
            new = {self.grid.place(index): value for index, value in cells}
            edits = grids.read_edits(grids.write_edits({**self.edits, **new}))
            state.write(**{self.parameter: grids.write_edits(edits)})


def choose_grid(source: str, picture: Picture | None) -> Editor:
    """Draw the controls that go with a source. Each source keeps its own edits."""
    sides = {side: f"{side}×{side}" for side in range(grids.SMALLEST, grids.LARGEST + 1)}
    side = controls.choice("size", "Size", sides, 8, style="menu", width=100)
    if picture:
        across = controls.number("x", "Across (%)", 0, 100, 50, width=130)
        down = controls.number("y", "Down (%)", 0, 100, 50, width=130)
        grid = grids.cropped(picture, side, across / 100, down / 100)
    else:
        grid = grids.generated(source, side, controls.seed() if source == "noise" else 0)
    parameter = f"edit-{source}"
    edits = state.read(parameter, "", grids.read_edits, "Edited cells")
    if edits:
        st.button(
            "Undo edits", icon=":material/undo:", on_click=state.write, kwargs={parameter: None}
        )
    return Editor(grid.edited(edits), parameter, edits, grid)
