import json

import pytest
from PIL import Image

from bpca.labs.evolution import trainers
from bpca.labs.evolution.dataset import breast_cancer

TABLE = "x;[red]y;ill\n" + "".join(f"{n % 7},5;{n * n};{'ny'[n > 11]}\n" for n in range(20))


def captions(app):
    return "".join(caption.value for caption in app.caption).replace("\\", "")


def test_an_upload_replaces_the_data_and_stays_out_of_the_link(finished_page, finish):
    app = finished_page("evolution", budget=500)
    assert "Breast cancer: 569 rows" in captions(app) and len(app.get("plotly_chart")) == 3
    assert "Sexton" in captions(app)
    finish(app.file_uploader[0].upload("own.csv", TABLE.encode()).run())
    assert "own.csv: 20 rows, 8 of them positive, and 2 inputs" in captions(app)
    assert "Sexton" not in captions(app) and "Published" not in app.get("html")[-1].proto.body
    finish(app.selectbox(key="own-table-positive").select("n").run())
    assert "12 of them positive" in captions(app) and list(app.query_params) == ["budget"]
    finish(app.file_uploader[0].upload("bad.csv", b"a,b\n1,2").run())
    assert "No column can be predicted" in app.warning[0].value
    assert "12 of them positive" in captions(app)


def test_the_generation_slider_redraws_the_network(finished_page):
    app = finished_page("evolution", view="topology", generation=0)
    assert "Last change: none" in app.get("plotly_chart")[0].proto.spec
    app.slider(key="evolution--generation").set_value(30).run()
    layout = json.loads(app.get("plotly_chart")[0].proto.spec)["layout"]
    assert layout["xaxis"]["title"]["text"].startswith("Generation 30")


def test_the_recurrent_network_reads_the_bits_that_were_typed(finished_page):
    app = finished_page("evolution", view="recurrent", language="ends-101", bits="01 01")
    right, said = json.loads(app.get("plotly_chart")[2].proto.spec)["data"]
    assert right["x"] == said["x"] == [0, 1, 2, 3]


def test_the_command_gives_the_librarys_numbers(bpca):
    _, out, _ = bpca("lab", "evolution", "--budget", 200, "--splits", 2, "--seed", 4, "--json")
    marks = trainers.race(breast_cancer(), 200, splits=2, seed=4).marks
    expected = [value for own in marks.values() for value in own[-1].type_ii]
    assert [run["type_ii"] for run in json.loads(out)["runs"]] == expected


@pytest.mark.parametrize(
    ("experiment", "row"),
    [
        ("topology", "Fully connected"),
        ("elm", "128"),
        ("recurrent", "All mutate alike"),
        ("autoencoder", "GA-assisted"),
        ("rule", "BPCA"),
    ],
)
def test_each_experiment_prints_its_table_and_draws_its_figure(bpca, tmp_path, experiment, row):
    status, out, _ = bpca("lab", "evolution", experiment, "--splits", 2, "--out", tmp_path)
    assert status == 0 and f"\n{row} " in out and "nan" not in out.split()
    assert Image.open(tmp_path / f"evolution-{experiment}.png").width > 1000


def test_the_command_reads_a_table_and_shows_its_names_as_text(bpca, tmp_path):
    (path := tmp_path / "own.csv").write_text(TABLE)
    assert "8 of them positive" in bpca("lab", "evolution", "--data", path, "--budget", 100)[1]
    assert "“[red]y”" in bpca("lab", "evolution", "--data", path, "--target", "z")[2]
    status, _, err = bpca("lab", "evolution", "rule", "--data", path)
    assert status == 1 and "--data is for trainers, elm, topology" in err


PRICES = "id;price;ill\n" + "".join(
    f"{n};{(950, '2.131')[n % 2]};{'ny'[n > 5]}\n" for n in range(12)
)


def test_the_page_shows_a_refused_table_and_brings_a_column_back(finished_page, finish):
    app = finished_page("evolution", budget=500)
    app.file_uploader[0].upload("own.csv", PRICES.encode()).run()
    assert "decimals or thousands" in app.error[0].value
    assert "Left out: identifier" in "".join(html.proto.body for html in app.get("html"))
    finish(app.selectbox(key="own-table-decimal").select("Comma: 1.234,5").run())
    assert app.dataframe[0].value.loc[3].to_dict() == {"price": 2131, "ill": "n"}
    finish(app.multiselect(key="own-table-ignore").unselect("id").run())
    assert list(app.dataframe[0].value) == ["id", "price", "ill"] and "2 inputs" in captions(app)


def test_the_command_shows_a_refused_table_and_brings_a_column_back(bpca, tmp_path):
    (path := tmp_path / "own.csv").write_text(PRICES)
    show = "lab", "evolution", "--data", path, "--show-table"
    status, out, err = bpca(*show)
    assert status == 1 and "Left out: identifier" in out and "--decimal" in err
    status, out, _ = bpca(*show, "--decimal", ",", "--use", "id", "--json", "--out", tmp_path)
    row = {"Line in the file": 3, "id": 1, "price": 2131, "ill": "n"}
    assert status == 0 and json.loads(out)["rows"][1] == row
    assert "3,1.0,2131.0,n" in (tmp_path / "evolution-table.csv").read_text("utf-8-sig")
