import numpy as np
import pytest

from bpca.data.tables import read_table
from bpca.errors import BpcaError
from bpca.labs.evolution import elm, epnet, trainers
from bpca.labs.evolution.dataset import standardise
from bpca.labs.evolution.figures import topology
from bpca.labs.evolution.table import parse

SIZES = [1200.5 + 70 * n for n in range(12)]
LINES = [f"{97 * n % 13},{size},{('red', 'blue')[n % 2]},{n // 6}" for n, size in enumerate(SIZES)]
CLEAN = "\n".join(["patient_id,size,colour,ill", *LINES])


def load(text, **choices):
    return parse(read_table(text.encode()), "own.csv", **choices).dataset


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffWard 3\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").replace(";12", ";1.2"),
        CLEAN.replace("1200.5", '"$1,200.50"').replace("red", "Red ", 1),
        CLEAN.replace(".5", ".5 kg"),
        CLEAN.replace("blue,1", "blue,1.0") + "\nTotal,19026,,",
    ],
    ids=["clean", "semicolons and a title", "points for thousands", "typed", "units", "a total"],
)
def test_saved_tables_give_the_clean_numbers(text):
    data = load(text)
    assert data.columns == ("size", "colour: blue", "colour: red")
    assert data.features.tolist() == [[s, n % 2, 1 - n % 2] for n, s in enumerate(SIZES)]
    assert data.positive.tolist() == [False] * 6 + [True] * 6
    assert "“patient_id”" in data.about


@pytest.mark.parametrize("empty", ["", "?", "N/A"])
def test_an_empty_cell_takes_the_training_rows_mean(empty):
    data = load(CLEAN.replace("1270.5", empty))
    assert "(1 in all)" in data.about
    assert standardise(data.features, np.array([0, 1, 2]))[:4, 0].tolist() == [-1, 0, 1, 2]


def column(cells, name="x", beside="0", **choices):
    """A table of these cells, six times over, and a class."""
    rows = [f"{cell};{beside if n else 1};{'ny'[n % 2]}" for n, cell in enumerate(cells * 6)]
    return load("\n".join([f"{name};other;ill", *rows]), **choices)


@pytest.mark.parametrize(
    ("cells", "choices", "values"),
    [
        (["2.131 €", "950 €"], {}, [2131, 950]),
        (["2.131,50 €", "-950 €"], {}, [2131.5, -950]),
        (["$33,150", "$37,380"], {}, [33150, 37380]),
        (["$3.459", "$3.199"], {}, [3.459, 3.199]),
        (["(1170.00)", "315.00", "12.50-"], {}, [-1170, 315, -12.5]),
        (["($1,170)", "$ (5)", "-$ 7", "$ -"], {}, [-1170, -5, -7, 0]),
        (["1.125", "2.500"], {}, [1.125, 2.5]),
        (["1.125", "950"], {"beside": "0,5"}, [1125, 950]),
        (["1.125", "950"], {"beside": "0.5"}, [1.125, 950]),
        (["1,5", "950"], {"beside": "0.5"}, [1.5, 950]),
        (["1.125", "950"], {"decimal": ","}, [1125, 950]),
        (["1,125", "950"], {"decimal": ","}, [1.125, 950]),
        (["1", "-", "NA", "3"], {}, [1, np.nan, np.nan, 3]),
    ],
)
def test_numbers_as_people_write_them(cells, choices, values):
    np.testing.assert_array_equal(column(cells, **choices).features[: len(cells), 0], values)


@pytest.mark.parametrize("cells", [["2.131", "950"], ["2,131", "950"], ["1,799 €", "2 €"]])
def test_a_separator_that_nothing_settles_is_refused(cells):
    with pytest.raises(BpcaError, match=f"line 2, .*{cells[0]}.* decimals or thousands"):
        column(cells)


@pytest.mark.parametrize(
    ("cells", "kinds"),
    [
        (["+", "-"], ["+", "-"]),
        (["+", "−", "NA"], ["+", "-"]),
        (["x", "-"], ["-", "x"]),
        (["EU", "NA"], ["eu", "na"]),
        (["EU", "NA", "APAC"], ["apac", "eu", "na"]),
        (["$", "$$"], ["$", "$$"]),
        (["YES", "NO", "NA", "-"], ["no", "yes"]),
        (["benign", "malignant", "NA", "?"], ["benign", "malignant"]),
    ],
)
def test_a_dash_or_na_is_a_value_only_where_it_is_meant(cells, kinds):
    assert column(cells).columns[:-1] == tuple(f"x: {kind}" for kind in kinds)
    predicted = column(cells, target="x", positive=kinds[0])
    assert (len(predicted.positive), predicted.positive.sum()) == (6 * len(kinds), 6)


@pytest.mark.parametrize("name", ["Body mass index", "price_index", "Age"])
def test_a_measure_is_not_taken_for_an_identifier_or_row_numbers(name):
    assert column([str(age) for age in range(20, 40)], name).columns == (name, "other")


def test_any_column_can_be_brought_back():
    rows = [f"{n},{97 * n % 23},note {n},7,{n * n},{n % 2}" for n in range(14)]
    text = "\n".join(["row,id,note,same,size,ill", *rows])
    assert load(text).columns == ("size",)
    data = load(text, use=["row", "id", "note", "same"])
    assert data.columns[:3] == ("row", "id", "note: note 0") and len(data.columns) == 18
    assert data.features[2, :2].tolist() == [2, 10] and "left out" not in data.about


def test_the_user_chooses_the_target_its_class_and_the_inputs():
    data = load(CLEAN, target="colour", positive="RED", ignore=["size"])
    assert data.columns == ("ill",) and data.positive.tolist() == [True, False] * 6


@pytest.mark.parametrize(
    ("text", "choices", "cause"),
    [
        (CLEAN.replace("1270.5", "12 cm"), {}, "Line 3 has “12 cm” in the column “size”"),
        (CLEAN.replace("1270.5", "1e999"), {}, "Line 3 has “1e999”"),
        (CLEAN + "\nTotal,19026,,6", {}, "Line 14 has “6” in the column “ill”"),
        (CLEAN.replace(".5", "").replace("1200", '"1,200"'), {}, "decimals or thousands"),
        (CLEAN, {"use": ["ill"]}, "cannot be an input"),
        (CLEAN, {"decimal": "x"}, "decimal mark is"),
        (CLEAN, {"target": "age"}, "no column “age”"),
        (CLEAN, {"target": "size"}, "from 2 to 12 classes"),
        (CLEAN, {"positive": "2"}, "no class “2”"),
        (CLEAN, {"ignore": ["size", "colour"]}, "0 inputs"),
        (CLEAN, {"ignore": ["patient_id", "size", "colour"]}, "0 inputs"),
        ("a,b\n1,x\n2,y", {}, "No column can be predicted"),
        ("a,b\n" + "1,2\n" * 5001, {}, "5,001 rows"),
    ],
    ids=range(13),
)
def test_unusable_tables_name_their_cause(text, choices, cause):
    with pytest.raises(BpcaError, match=cause):
        load(text, **choices)


def test_the_smallest_table_trains_and_its_names_stay_text():
    data = load(CLEAN.replace("size", "<b>size</b>"), ignore=["colour"])
    assert trainers.race(data, 200, splits=20).marks["backprop"][-1].accuracy.mean() >= 0.75
    assert elm.compare_machines(data, splits=4).evolved[1].mean() >= 0.5
    chart = topology.findings(epnet.evolve_topologies(data, splits=2)).charts[0].popitem()[1]
    assert chart.layout.yaxis.ticktext == ("&lt;b&gt;size&lt;/b&gt;",)
