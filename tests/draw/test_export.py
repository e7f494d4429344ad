import base64
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from bpca.draw.board import Board, BoardRow, BoardStep, Grid, Note
from bpca.draw.charts import Charts, frame
from bpca.draw.colours import Scale
from bpca.draw.export import export
from bpca.draw.findings import add_runs
from bpca.draw.sheet import Panel, Sheet, SheetRow

AWKWARD = r"$\x{ <b>&amp; $"
MAP = Scale(0, 1).paint(np.random.default_rng(0).random((7, 7)))


def sheet(title):
    return Sheet(title, [SheetRow([Panel(MAP, "Max", "", caption="41 kept")])])


def board(title):
    notes = [Note(["first"]), Note(["41 kept"])]
    grid = Grid(title="Max", columns=2, texts=["−3", "8"], fills=["#000000"] * 2, notes=notes)
    return BoardStep(Board(title, ["one", "two"], [BoardRow([], [grid])]), 1)


def charts(title):
    chart = frame({"type": "log"}, {})
    add_runs(chart, "Max", "#0072B2", np.array([1, 10, 100]), np.arange(12).reshape(3, 4))
    return Charts(title, {"": chart.add_vline(41, label={"text": "41 kept"})})


def svg_elements(drawing, tag):
    return ElementTree.fromstring(export(drawing, "svg")).findall(f".//{{*}}{tag}")


@pytest.mark.parametrize(
    ("make", "own", "images"), [(sheet, "Max", 1), (board, "−3", 0), (charts, "100", 0)]
)
def test_vector_files_hold_text_as_text_and_only_maps_as_pixels(make, own, images):
    texts = {element.text.strip() for element in svg_elements(make(f"{AWKWARD}\x01"), "text")}
    assert {AWKWARD, "Max", "41 kept", own} <= texts and "first" not in texts
    assert len(svg_elements(make("Title"), "image")) == images
    pdf = export(make(AWKWARD), "pdf")
    assert b"/FontFile2" in pdf and b"/ToUnicode" in pdf and b"/Type3" not in pdf
    assert pdf.count(b"/Subtype /Image") == images


def test_a_map_keeps_each_value_as_an_even_block_of_its_colour():
    [image] = svg_elements(sheet(""), "image")
    encoded = image.get("{http://www.w3.org/1999/xlink}href").partition(",")[2]
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))
    zoom = len(pixels) // 7
    assert zoom > 50
    np.testing.assert_array_equal(pixels, np.repeat(MAP.convert("RGB"), zoom, 0).repeat(zoom, 1))


@pytest.mark.parametrize("format", ["svg", "pdf"])
def test_a_drawing_gives_the_same_bytes_on_any_day(format, monkeypatch):
    first = export(sheet("Title"), format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    assert export(sheet("Title"), format) == first
