"""The code search page's parts: its data, its model's controls, and the search box."""

from pathlib import Path

import streamlit as st

from bpca.errors import BpcaError
from bpca.labs.code_search.corpus import Corpus, read_corpus
from bpca.labs.code_search.figures.marks import answer_rows, answers_html
from bpca.labs.code_search.search import Index
from bpca.labs.code_search.settings import LIMITS, RULES, Settings, parse_kernels
from bpca.labs.code_search.stdlib import standard_library
from bpca.labs.code_search.sweeps import FILTERS, KERNELS, MARGINS
from bpca.ui import controls, downloads, stage, state, text, visitor
from bpca.ui.components import web_file
from bpca.ui.uploads import upload

_FIRST_QUESTION = "find the median of some numbers"
_LONGEST_QUESTION = 300

_STYLE = Path(__file__).with_name("style.css")


def _use(corpus: Corpus | None) -> None:
    visitor.keep("pairs", corpus)
    state.write(q=None)


def choose_corpus() -> Corpus:
    """The user's own pairs if they gave any, and otherwise the standard library's."""
    own: Corpus | None = visitor.kept("pairs")
    upload(
        "pairs",
        "Your own pairs: CSV or JSON Lines, with the columns question and code",
        lambda data, name: _use(read_corpus(data, name)),
        titled=True,
    )
    if own:
        st.button("Back to the standard library", on_click=_use, args=(None,))
    return own or standard_library()


def choose_settings(encoder: str, pooling: str) -> Settings:
    """The rest of a model. Only a CNN shows the controls that are a CNN's."""
    usual = Settings()
    cnn = usual.filters, usual.kernels, usual.batch_norm, usual.shared
    if encoder == "cnn":
        sizes = [",".join(map(str, each)) for each in KERNELS]
        cnn = (
            controls.choice("filters", "Filters", FILTERS, usual.filters, style="menu", width=110),
            parse_kernels(controls.choice("kernels", "Kernels", sizes, style="menu", width=120)),
            controls.switch("norm", "Batch norm", usual.batch_norm),
            controls.switch("shared", "Shared filters", usual.shared),
        )
    margins = ["auto", *map(str, (*MARGINS, 0.3, 0.5))]
    chosen = controls.choice("margin", "Margin", margins, style="menu", width=110)
    margin = None if chosen == "auto" else float(chosen)
    keep = controls.choice("keep", "Epoch to keep", RULES, style="menu", width=175)
    epochs = controls.number("epochs", "Epochs", 1, int(LIMITS["epochs"][1]), usual.epochs)
    size = controls.choice("dimensions", "Dimensions", (100, 200, 400), style="menu", width=110)
    return Settings(encoder, pooling, size, *cnn, margin, epochs, keep, controls.seed())


def _next_held_out(corpus: Corpus) -> None:
    st.session_state.held_out = turn = st.session_state.get("held_out", -1) + 1
    questions = list(dict.fromkeys(pair.question for pair in corpus.test))
    state.write(q=questions[turn % len(questions)][:_LONGEST_QUESTION])


def ask(corpus: Corpus) -> tuple[str, int]:
    """The question, and how many snippets to show."""
    first = corpus.test[0].question if visitor.kept("pairs") else _FIRST_QUESTION
    question = controls.words(
        "q", "Question", first[:_LONGEST_QUESTION], longest=_LONGEST_QUESTION, width=420
    )
    controls.fold()
    st.button("Try a test question", on_click=_next_held_out, args=(corpus,))
    return question, controls.choice("top", "Snippets", (3, 6, 12))


def answer(index: Index, question: str, count: int, colour: str) -> None:
    """The ranked snippets, with their tokens marked."""
    try:
        hits = index.search(question, count)
    except BpcaError as error:
        st.info(text.plain(str(error)) if question.strip() else "Type a question.")
        return
    with stage.part("snippets"):
        st.html(f"<style>{web_file(_STYLE)}</style>")
        st.html(answers_html(index.read(question), hits, colour))
    st.caption(f"Searched {len(index.pairs):,} snippets.")
    downloads.offer("answers", rows=lambda: answer_rows(question, hits))
