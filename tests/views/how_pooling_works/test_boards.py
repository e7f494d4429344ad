import io

import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from torch import nn

from bpca.analysis import grids
from bpca.analysis.bpca_steps import pool_channels, row_sources
from bpca.analysis.picture import Picture
from bpca.analysis.shift import consistency
from bpca.analysis.windows import Window
from bpca.draw.board import BoardStep, board_rows
from bpca.draw.export import export
from bpca.pooling import POOLINGS, Pooling
from bpca.views.how_pooling_works.bpca_steps import steps_board
from bpca.views.how_pooling_works.channels import channels_board
from bpca.views.how_pooling_works.window_boards import gradient_board, shift_board, window_board

NOISE = grids.NumberGrid(np.random.default_rng(0).integers(-4, 10, (6, 6)))
TILED = Window(6, 2, 2)


def value(text):
    return float(text.replace("−", "-"))


def worked_out(line):
    """What a student would get by typing the left of a line into a calculator."""
    for sign, python in {"−": "-", "×": "*", "÷": "/", "²": "**2", "√": "np.sqrt"}.items():
        line = line.replace(sign, python)
    return eval(line.partition(" = ")[0])


@pytest.mark.parametrize("name", POOLINGS)
@pytest.mark.parametrize("window", [TILED, Window(6, 3, 2)], ids=["tiled", "overlapping"])
def test_the_arithmetic_shown_comes_to_the_layers_output(name, window):
    board = window_board(NOISE, window, [name])
    [panel] = board.rows[0].panels
    assert len(panel.notes) == len(window.steps)
    for note, output in zip(panel.notes, board.numbers[name].flat, strict=True):
        line = note.lines[-1]
        assert value(line.partition(" = ")[2]) == pytest.approx(output, abs=0.0051)
        if line.startswith("sum of"):
            found = np.dot(*([value(text) for text in table.texts] for table in note.tables[-2:]))
            found += worked_out("0" + line.partition(" products")[2])  # A bias, if there is one.
        elif line.startswith("top left"):
            found = value(note.tables[0].texts[0])
        else:
            found = worked_out(line)
        assert found == pytest.approx(output, abs=0.12)


def test_a_standardised_operator_shows_both_of_its_steps():
    blank = grids.generated("blank", 4)
    for source, lines in (
        (blank.edited({(0, 0): 4, (0, 2): 4}), ["max(4, 0, 0, 0) = 4", "(4 − 2) ÷ 2 = 1"]),
        (blank, ["max(0, 0, 0, 0) = 0", "0 − 0 = 0"]),
    ):
        [panel] = window_board(source, Window(4, 2, 2), ["max-std"]).rows[0].panels
        assert panel.notes[0].lines[::2] == lines


def test_a_hand_worked_window():
    source = grids.generated("blank", 5).edited({(0, 2): 6, (1, 3): -2, (9, 9): 1})
    row = window_board(source, Window(5, 2, 2), ["max", "avg", "blurpool"]).rows[0]
    assert [panel.notes[1].lines for panel in row.panels[:2]] == [
        ["max(6, 0, 0, −2) = 6"],
        ["(6 + 0 + 0 + (−2)) ÷ 4 = 1"],
    ]
    [numbers] = row.leads
    assert numbers.steps[:5] == [0, 0, 1, 1, -1] and numbers.marks[3] == [(2, 2, 2, 2)]
    assert numbers.reaches[3] == [((1, 1, 4, 4), POOLINGS["blurpool"].colour)]


def test_local_bpca_shows_its_weights_and_not_its_gradient():
    source = grids.generated("blank", 4).edited({(0, 0): 6, (0, 1): 3, (1, 1): 1})
    [panel] = window_board(source, Window(4, 2, 2), ["bpca-local"]).rows[0].panels
    assert panel.notes[0].lines == ["6×.6 + 3×.3 + 0×0 + 1×.1 = 4.6"]


def test_a_users_layer_is_shown_or_told_why_not(monkeypatch):
    layers = {
        "squashed": lambda k, s: nn.Sequential(nn.AvgPool2d(k, s), nn.Sigmoid()),
        "padded": lambda k, s: nn.MaxPool2d(k, s, padding=1),
        "wide": lambda k, s: nn.Conv2d(8, 8, k, s),
    }
    for name, build in layers.items():
        monkeypatch.setitem(POOLINGS, name, Pooling(name, "", "#123456", build))
    board = window_board(grids.generated("blank", 4), Window(4, 2, 2), list(layers))
    squashed, padded, wide = board.rows[0].panels
    assert squashed.notes[0].lines == ["squashed(0, 0, 0, 0) = 0.5"]
    assert squashed.notes[0].tables[1].texts == [".062"] * 4
    assert "(1, 1, 3, 3)" in padded.caption and "cannot pool one channel" in wide.caption


def test_gradients_go_to_the_winner_to_all_or_everywhere():
    board = gradient_board(NOISE, TILED, ["max", "avg", "bpca"])
    largest, mean, _ = board.rows[0].panels
    row, column = divmod(NOISE.values[:2, :2].argmax(), 2)
    assert {index: text for index, (text, _) in largest.frames[0].items()} == {
        6 * row + column: "1"
    }
    assert [(i, text) for i, (text, _) in mean.frames[0].items()] == [
        (i, ".25") for i in (0, 1, 6, 7)
    ]
    nudge = np.zeros((6, 6))
    nudge[5, 5] = 1e-4
    up, down = (pool_channels("bpca", (NOISE.values + d)[None])[0, 0, 0] for d in (nudge, -nudge))
    assert board.numbers["bpca-gradients"][0, 5, 5] == pytest.approx((up - down) / 2e-4, abs=1e-4)


@pytest.mark.parametrize(("by", "expected"), [(1, "−0.33"), (2, "1")])
def test_a_line_that_crosses_into_the_next_window_is_inconsistent(by, expected):
    board = shift_board(grids.generated("bright-line", 8), Window(8, 2, 2), ["max", "bpca"], by)
    assert board.rows[0].panels[0].caption == f"Consistency {expected}"
    assert board.numbers["max-shifted"][0].tolist() == [0, 0, 9, 0]


def test_consistency_ignores_units_but_not_a_change_of_level():
    a, b = np.random.default_rng(1).random((2, 4, 4))
    assert consistency(5 * a + 3, 5 * b + 3, 0) == pytest.approx(consistency(a, b, 0))
    assert consistency(a, a + 9, 0) < 0.01 and consistency(0 * a, 0 * a, 0) == 1


def test_the_steps_agree_with_scikit_learn_and_all_components_are_exact():
    rows = scale(NOISE.values.reshape(3, 2, 3, 2).swapaxes(1, 2).reshape(9, 4))
    pca, shown = PCA().fit(rows), steps_board(NOISE, 2, 4).numbers
    np.testing.assert_allclose(shown["explained"], pca.explained_variance_ratio_, atol=1e-6)
    np.testing.assert_allclose(abs(shown["axis"].ravel()), abs(pca.components_[0]), atol=1e-6)
    np.testing.assert_allclose(shown["rebuilt"], NOISE.values, atol=1e-6)
    assert np.abs(steps_board(NOISE, 2, 1).numbers["rebuilt"] - NOISE.values).max() > 1


@pytest.mark.parametrize(("name", "channels"), [("bpca", 1), ("bpca-published", 4)])
def test_the_coloured_rows_are_the_ones_that_each_layer_scores(name, channels):
    maps = channels_board().numbers["input"]
    sources = row_sources(name, maps.shape)
    expected = PCA(1).fit_transform(scale(maps.ravel()[sources]))[:, 0]
    np.testing.assert_allclose(abs(pool_channels(name, maps).ravel()), abs(expected), atol=1e-6)
    assert {len(set(row // 16)) for row in sources} == {channels}


@pytest.mark.parametrize("size", [(480, 480), (1, 1), (900, 3)])
def test_a_crop_shows_its_part_of_any_picture(size):
    image = Image.new("RGB", size, "white")
    image.paste("black", (0, 0, size[0] // 2, size[1]))
    picture = Picture.of(image, "halves")
    assert (grids.cropped(picture, 12, 1, 1).values == np.full((12, 12), 255)).all()
    assert grids.cropped(picture, 12, 0, 0).values.max() == (255 if size[0] == 1 else 0)


def test_edits_survive_a_url():
    edits = {(0, 2): 9, (11, 0): -999}
    assert grids.write_edits(edits) == "r1c3v9_r12c1v-999"
    assert grids.read_edits(grids.write_edits(edits)) == edits
    for text in ("r0c1v1", "r13c1v1", "r1c1v1000", "r1c1v1.5", "nine"):
        with pytest.raises(ValueError, match="It takes cells such as"):
            grids.read_edits(text)


def test_a_board_prints_and_lists_its_numbers():
    board = steps_board(NOISE, 2, 1)
    first, second = (Image.open(io.BytesIO(export(BoardStep(board, step)))) for step in (0, 4))
    assert first.width > 1000 and first.tobytes() != second.tobytes()
    cell = {"array": "input", "map": 1, "row": 2, "column": 3, "value": NOISE.values[1, 2]}
    assert cell in board_rows(board)
