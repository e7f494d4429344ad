import csv
import io

import numpy as np
from PIL import Image

from bpca.draw.colours import Scale, Swatches
from bpca.draw.export import export
from bpca.draw.sheet import Panel, Sheet, SheetRow, flatten
from bpca.draw.tables import csv_bytes


def test_text_in_a_table_never_becomes_a_formula_and_numbers_stay_numbers():
    rows = [{"name": "=1+1", "gap": -0.5}, {"name": ' @a,"b"\né', "extra": None}]
    read = list(csv.reader(io.StringIO(csv_bytes(rows).decode("utf-8-sig"))))
    assert read == [["name", "gap", "extra"], ["'=1+1", "-0.5", ""], ['\' @a,"b"\né', "", ""]]


def test_a_signed_scale_is_symmetric_with_zero_at_its_pale_middle():
    scale = Scale.shared([np.array([[-1.0, 0.0]]), np.full((20, 20), 4.0)])
    assert (scale.low, scale.high) == (-4, 4)
    blue, middle, red = np.asarray(scale.paint(np.array([[-9, 0, 9]])).convert("RGB"))[0]
    assert blue[2] > blue[0] and red[0] > red[2] and middle.min() > 240


def test_an_overlay_is_blended_by_its_alpha_and_the_opacity():
    overlay = Swatches(["clear", "red"], ["#00000000", "#FF0000"]).paint(np.array([[0, 1]]))
    panel = Panel(Image.new("RGB", (2, 1), (0, 0, 200)), "", "", overlay=overlay)
    np.testing.assert_allclose(flatten(panel, 0.5, (2, 1)), [[[0, 0, 200], [127, 0, 100]]], atol=1)


def test_a_figure_holds_every_panel_whatever_its_labels_say():
    colours = [(200, 10, 10), (10, 200, 10), (10, 10, 200)]
    panels = [Panel(Image.new("RGB", (4, 4), c), r"$\broken{ 猫$", "") for c in colours]
    legends = [Scale(0, 1, "$"), Swatches([r"$\x$"], ["#123456"])]
    figure = Image.open(io.BytesIO(export(Sheet("$_$", [SheetRow(panels, legends=legends)]))))
    counts = {colour: count for count, colour in figure.convert("RGB").getcolors(2**20)}
    assert all(counts[colour] > 300**2 for colour in colours)
