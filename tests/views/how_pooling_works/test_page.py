import json

import pytest
import torch
from torch import nn

PAGE = "how-pooling-works"


def board(app):
    sent = (json.loads(component.proto.json) for component in app.get("bidi_component"))
    return json.loads(next(data["board"] for data in sent if "board" in data))


@pytest.mark.parametrize("view", ["window", "shift", "gradient", "bpca", "published"])
@pytest.mark.parametrize(
    "query",
    [{}, {"input": "blank", "size": 4, "kernel": 4}, {"input": "picture", "size": 7, "kernel": 3}],
    ids=["default", "one window", "crop"],
)
def test_every_section_shows_finite_numbers(open_page, view, query):
    app = open_page(PAGE, view=view, **query)
    assert not app.error and not app.warning
    panels = [panel for row in board(app)["rows"] for panel in row["panels"]]
    assert len(panels) >= 3 and all(panel["kind"] != "message" for panel in panels)
    assert "nan" not in json.dumps(panels).lower()


def test_a_link_holds_the_edited_grid_and_undo_drops_it(open_page):
    app = open_page(PAGE, input="blank", size=5, stride=1, ops="avg", **{"edit-blank": "r1c2v-8"})
    assert board(app)["rows"][0]["panels"][0]["texts"][:4] == ["−2", "−2", "0", "0"]
    assert any("⌊(5 − 2) ÷ 1⌋ + 1 = **4**" in text.value for text in app.markdown)
    assert app.code[0].value == "nn.AvgPool2d(kernel_size=2, stride=1)"
    next(button for button in app.button if button.label == "Undo edits").click().run()
    assert "edit-blank" not in app.query_params
    assert set(board(app)["rows"][0]["panels"][0]["texts"]) == {"0"}


def test_wrong_values_in_a_link_fall_back_with_notices(open_page):
    app = open_page(PAGE, kernel=9, at=17, **{"edit-spot": "r1c1v1e9"})
    assert len(app.warning) == 3 and board(app) == board(open_page(PAGE))


def test_padding_gives_max_poolings_own_outputs_and_the_code_that_repeats_them(open_page):
    app = open_page(PAGE, input="noise", size=6, kernel=3, stride=2, padding=1, ops="max,avg")
    [row] = board(app)["rows"]
    given, largest, mean = (
        torch.tensor([float(t.replace("−", "-")) for t in grid["texts"]]).view(
            1, grid["columns"], -1
        )
        for grid in (*row["leads"], *row["panels"])
    )
    own = given[:, 1:-1, 1:-1]
    assert largest.equal(nn.MaxPool2d(3, 2, 1)(own))
    torch.testing.assert_close(
        eval(app.code[0].value.splitlines()[1])(own), mean, atol=0.006, rtol=0
    )
    assert any("⌊(6 + 2 × 1 − 3) ÷ 2⌋ + 1 = **3**" in text.value for text in app.markdown)


def test_a_cell_and_its_arithmetic_give_one_number(open_page):
    [row] = board(open_page(PAGE, input="picture", ops="avg,bpca"))["rows"]
    for panel in row["panels"]:
        assert [note["lines"][-1].rpartition("= ")[2] for note in panel["notes"]] == panel["texts"]
    labels = [table["label"] for table in panel["notes"][0]["tables"]]
    assert labels == ["window", "mean", "deviation", "standardised", "axis"]
