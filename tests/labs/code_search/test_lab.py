import json

import pytest

from bpca.errors import BpcaError
from bpca.labs.code_search import sweeps
from bpca.labs.code_search.corpus import Corpus, Pair, clean
from bpca.labs.code_search.figures.marks import answers_html
from bpca.labs.code_search.settings import Settings
from bpca.labs.code_search.study import searchable

STALE = {"mrr": [0, 0, 0], "one_answer": [0, 0, 0], "unseen": None}


@pytest.fixture
def table(tmp_path, pairs, as_csv):
    (tmp_path / "pairs.csv").write_bytes(as_csv(pairs))
    return tmp_path / "pairs.csv"


def shown(app):
    return " ".join(element.proto.body for element in app.get("html"))


def test_snippets_are_ranked_by_their_cosine_and_markup_stays_text(corpus):
    odd = Pair("<b>zebra</b>", clean("<script>stripes()</script>\x1b[2J"), "<i>")
    splits = [*corpus.train, odd], corpus.dev, corpus.test
    index = searchable(Corpus.of("toy", splits), Settings()).index
    ranked = index.search("zebra quagga", len(index.pairs))
    asked = index.model.encode("question", index.vocabulary.number([["zebra"]]))[0]
    cosines = dict(zip(index.pairs, (index.vectors @ asked).tolist(), strict=True))
    best_first = pytest.approx(sorted(cosines.values(), reverse=True), abs=1e-6)
    assert [cosines[hit.pair] for hit in ranked] == best_first
    assert [hit.cosine for hit in ranked] == best_first
    hits = [hit for hit in ranked if hit.pair == odd]
    html = answers_html(index.read("<u>zebra quagga"), hits, "#0077BB")
    assert "<s>quagga</s>" in html and "stripes" in html
    assert not any(raw in html for raw in ("<script", "<i>", "<u>", "<b>zebra", "\x1b"))
    with pytest.raises(BpcaError, match="No word"):
        index.search("quagga")


def test_a_word_that_only_a_held_out_pair_has_finds_that_pair(corpus):
    rare = Pair("count the okapis", "def okapi_total(): pass", "zoo.py")
    splits = corpus.train, corpus.dev, [*corpus.test, rare]
    index = searchable(Corpus.of("toy", splits), Settings(epochs=1)).index
    [hit] = index.search("okapi")
    assert (hit.pair, hit.cosine, hit.keywords) == (rare, None, ("okapi",))
    assert "by keyword: okapi" in answers_html(index.read("okapi"), [hit], "#0077BB")
    assert rare in [hit.pair for hit in index.search(f"{corpus.train[0].question} okapi", 1)]


def test_the_command_scores_and_writes_files(bpca, table, tmp_path):
    options = "--data", table, "--epochs", 2, "--out", tmp_path, "--json"
    status, out, _ = bpca("lab", "code-search", "poolings", *options)
    *models, bm25 = json.loads(out)["runs"]
    assert status == 0 and [m["pooling"] for m in models] == ["max", "mean", "attention", "bpca"]
    assert all(model["mrr_low"] > bm25["mrr_high"] for model in models)
    assert (tmp_path / "code-search-poolings.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_answers_questions(bpca, table, pairs):
    options = "--data", table, "--top", 1
    _, out, _ = bpca("lab", "code-search", *options, "--ask", pairs[5].question)
    assert pairs[5].code.splitlines()[1] in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--kernels", "two"], "2,3,5,7"),
        (["--data", "missing.csv"], "missing.csv"),
        (["--filters", 50], "--encoder cnn"),
        (["sweeps", "--margin", 0.1], "set each model"),
    ],
)
def test_the_command_names_bad_input(bpca, arguments, cause):
    status, _, err = bpca("lab", "code-search", *arguments)
    assert status == 1 and cause in err


def test_sweeps_go_on_from_their_record_and_spare_other_files(corpus, table, monkeypatch):
    monkeypatch.setattr(sweeps, "SWEEPS", {"filters": sweeps.SWEEPS["filters"]})
    record, before = table.with_name("record.json"), table.read_bytes()
    first = sweeps.run_sweeps(corpus, 1, most_filters=50, record=record)
    record.write_text(json.dumps(json.loads(record.read_text()) | {"bm25": STALE}))
    more = sweeps.run_sweeps(corpus, 1, most_filters=100, record=record)
    assert [result.settings.filters for result in more.results] == [50, 100]
    assert more.results[0] == first.results[0] and sweeps.read_record(record) == more
    assert more.bm25 == first.bm25
    with pytest.raises(BpcaError, match="other data, epochs or seed"):
        sweeps.run_sweeps(corpus, 2, record=record)
    with pytest.raises(BpcaError, match="not a record"):
        sweeps.run_sweeps(corpus, 1, record=table)
    assert table.read_bytes() == before


def test_the_page_opens_on_the_standard_library(finished_page):
    app = finished_page("code-search")
    assert "statistics.median" in shown(app)
    next(button for button in app.button if "test question" in button.label).click().run()
    assert app.query_params["q"] and shown(app).count("<span>cosine") == 3
    app.text_input[0].input("zzzqqq").run()
    assert "No word" in app.info[0].value


def test_the_page_quotes_the_published_figures_beside_the_record(open_page):
    html, best = shown(open_page("code-search", view="staqc")), sweeps.best(sweeps.read_record())
    assert "Quoted" in html and "0.701" in html and f"{best.test.mrr.mean:.3f}" in html


def test_an_upload_is_searched_by_its_owner_alone(finished_page, finish, pairs, as_csv):
    app = finished_page("code-search")
    app.file_uploader[0].upload("<b>mine.csv", as_csv(pairs)).run()
    assert "&lt;b&gt;mine.csv, line" in shown(finish(app))
    assert "mine.csv" not in shown(finished_page("code-search"))
    app.file_uploader[0].upload("bad.csv", b"a,b\nc,d\n").run()
    assert "no column named" in app.warning[0].value and "mine.csv" in shown(finish(app))
