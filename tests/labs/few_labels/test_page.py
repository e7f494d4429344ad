import csv
import json

import pytest
from PIL import Image

from bpca.labs.few_labels import reinforce, study
from bpca.labs.few_labels.forest import Mixture
from bpca.labs.few_labels.study import Setup


def shown(app):
    return "".join(element.proto.body for element in app.get("html"))


def test_the_round_drives_the_flow_and_all_three_charts(open_page):
    app = open_page("few-labels", selector="curriculum", round=1)
    before = [chart.proto.spec for chart in app.get("plotly_chart")][:3]
    assert "198 guesses" in shown(app)
    app.slider(key="few-labels--round").set_value(4).run()
    assert "790 guesses" in shown(app) and app.query_params["round"] in ("4", ["4"])
    assert not set(before) & {chart.proto.spec for chart in app.get("plotly_chart")}


def test_a_link_holds_the_edited_forest_and_reset_drops_it(open_page):
    app = open_page("few-labels", **{"oak-leaf": 6.5})
    edited = Mixture.parse("6.5" + str(Mixture())[3:])
    assert f"{study.run(Setup(edited)).accuracies[-1]:.1%}" in shown(app)
    next(button for button in app.button if button.label == "Reset the forest").click().run()
    assert "oak-leaf" not in app.query_params
    assert f"{study.run(Setup()).accuracies[-1]:.1%}" in shown(app)


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ({"view": "seeds", "random": 1}, "scikit-learn"),
        ({"view": "crowns", "ops": "bpca"}, "BPCA"),
        ({"view": "policy"}, "Deficit"),
    ],
)
def test_each_view_ends_in_its_table(finished_page, query, row):
    assert f"<th>{row}" in shown(finished_page("few-labels", **query))


def test_the_command_prints_and_writes_the_librarys_numbers(bpca, tmp_path):
    status, out, _ = bpca(
        "lab", "few-labels", "--seeds", 2, "--seed", 5, "--json", "--out", tmp_path
    )
    expected = study.run(Setup(seed=6), "quotas").accuracies[-1]
    assert status == 0 and json.loads(out)["runs"][1]["quotas"] == expected
    with (tmp_path / "few-labels-selectors.csv").open(encoding="utf-8-sig") as file:
        assert float(list(csv.DictReader(file))[1]["quotas"]) == expected
    assert Image.open(tmp_path / "few-labels-selectors.png").width > 1000


def test_train_compares_with_the_new_policy_and_saves_it(bpca, tmp_path, monkeypatch):
    refuses = reinforce.Policy([[0, 0, 0, 0, 0, -1]] * 2, [0], [0], 0, 0)
    monkeypatch.setattr(reinforce, "train_policy", lambda *_, **__: refuses)
    _, out, _ = bpca("lab", "few-labels", "train", "--seeds", 2, "--json", "--out", tmp_path)
    assert all(run["learned"] == run["none"] for run in json.loads(out)["runs"])
    assert (tmp_path / "selector.json").read_bytes() == refuses.to_json()


def test_bad_options_end_in_one_message(bpca):
    status, out, err = bpca("lab", "few-labels", "timeline", "--forest", "[red]oak")
    assert (status, out) == (1, "") and "20 numbers" in err
