"""How pooling works: the arithmetic, on numbers that a user can change."""

import streamlit as st

from bpca.analysis.grids import SOURCES
from bpca.analysis.windows import PICTURE_SIDE, Window
from bpca.ui import board, controls, downloads, picker, sheet, shell, stage, text
from bpca.views.how_pooling_works import widgets, window_boards
from bpca.views.how_pooling_works.bpca_steps import rebuilt_sheet, steps_board
from bpca.views.how_pooling_works.channels import channels_board, channels_sheet
from bpca.views.how_pooling_works.purpose import purpose_rows, purpose_sheet

VIEWS = {
    "window": "Arithmetic",
    "why": "Why pool?",
    "shift": "Shift",
    "gradient": "Gradient",
    "bpca": "BPCA",
    "published": "Published",
}
SENTENCES = {
    "window": "Point at a cell, or press Play: **each window becomes one output**, and each "
    f"operator shows how.{text.terms()}",
    "why": "Each *block* is two convolutions. With pooling between them, a cell soon **sees the "
    "whole picture**, and smaller maps **cost far less**.",
    "shift": "Move the input a little. An operator that **ignored small shifts** would give the "
    "same output, with a consistency of 1.",
    "gradient": "Earlier layers learn only from **the gradient that gets through**. Point at a "
    "window to see where its output sends it.",
    "bpca": "BPCA (block principal component analysis) finds the **direction in which the windows "
    "differ most**, and keeps each window's place along it.",
    "published": "Each value has the colour of its **channel**, one filter's map. The master's "
    "thesis that tried BPCA in networks keeps channels apart, but its published code mixes them.",
}

sentence = shell.heading()
with controls.toolbar("views"):
    view = controls.choice(
        "view", "Section", VIEWS, label_visibility="collapsed", size="small", wrap=True
    )
sentence.markdown(SENTENCES[view])

picture = None
if view == "published":
    board.show(channels_board(), view)
elif view != "why":
    bar, more = controls.toolbar("grid"), controls.more()
    with bar:
        source = controls.choice("input", "Input", SOURCES, style="menu", width=170)
        if view == "shift":
            by = controls.choice("shift", "Shift", (1, 2, 3, 4))
    picture = picker.pick() if source == "picture" else None
    with more:
        editor = widgets.choose_grid(source, picture)
    with bar if view in ("window", "bpca") else more:
        kernel = controls.choice("kernel", "Kernel", (2, 3, 4), help="The window's side")
        if view == "bpca":
            keep = controls.number("keep", "Components to keep", 1, kernel**2, 1)
        else:
            stride = controls.choice("stride", "Stride", (1, 2, 3, 4), kernel, help="Its step")
    with more:
        if view == "window":
            editor = editor.padded(controls.choice("padding", "Padding", range(kernel // 2 + 1)))
        if view != "bpca":
            window = Window(len(editor.grid.values), kernel, stride)
            poolings = controls.poolings(most=4)

if view == "window":
    editor.show(window_boards.window_board(editor.grid, window, poolings), view)
    with stage.part("size"):
        st.markdown(window_boards.size_formula(window, editor.grid.padding))
    with stage.part("code"):
        st.code(window_boards.torch_lines(window, poolings, editor.grid.padding), wrap_lines=True)
elif view == "why":
    drawn = purpose_sheet(picture := picker.pick())
    with stage.part("reach"):
        sheet.show(drawn, "reach")
    st.caption("The bright square is a cell's *receptive field*. Costs are multiplications.")
    downloads.offer("why-pool", drawn, rows=purpose_rows)
elif view == "gradient":
    editor.show(window_boards.gradient_board(editor.grid, window, poolings), view)
elif view == "shift":
    editor.show(window_boards.shift_board(editor.grid, window, poolings, by), view)
    st.subheader("Consistency on a whole picture", anchor=False)
    picture = picture or picker.pick()
    scores = window_boards.picture_consistency(picture, kernel, stride, poolings)
    figures = [{k: v if k == "Operator" else f"{v:.3f}" for k, v in row.items()} for row in scores]
    with stage.part("consistency"):
        text.table(figures, f"Consistency at each shift, on the picture at {PICTURE_SIDE} pixels")
    downloads.offer("picture-consistency", rows=lambda: scores)
else:
    if view == "bpca":
        editor.show(steps_board(editor.grid, kernel, keep), view)
    st.subheader("The same with pictures", anchor=False)
    picture = picture or picker.pick()
    drawn, arrays = (
        rebuilt_sheet(picture, kernel, keep) if view == "bpca" else channels_sheet(picture)
    )
    with stage.part("pictures"):
        sheet.show(drawn, "whole")
    downloads.offer(f"{view}-pictures", drawn, arrays=lambda: arrays)
if picture:
    picker.credit(picture)

with st.expander("How to read this"):
    st.markdown(f"""
- **Pointing.** A click or a tap pins a window, and a second one changes an input. With the
  keyboard, Tab goes to a grid, the arrows move, Space plays, Enter pins, Esc lets go, and typing
  a number replaces an input. A dashed frame is a receptive field that is wider than the window.
- **Padding** adds cells round the input, so that windows also centre on its edge. Here they repeat
  the edge. `nn.MaxPool2d(padding=1)` gives the same outputs; `nn.AvgPool2d` would add zeros.
- **BPCA's outputs are scores**, not the input's units. Each position in the window is standardised
  over all windows, and the axis is fitted to all of them, so changing one number moves every
  output a little. That is also why its gradient reaches beyond the window.
- **Consistency** is Lin's concordance between the outputs before and after the shift: 1 if they
  are equal, 0 if they are unrelated, and negative if they are opposed. A shift by a whole stride
  should move the output by one cell, so that move is undone first. Cells that leave on the right
  come back on the left. The whole picture is taken in grey, at {PICTURE_SIDE}×{PICTURE_SIDE}.
- **The published layer** reads a window pixel by pixel, with all of a pixel's channels together,
  and cuts that into rows of four. On one channel it equals BPCA.
""")
