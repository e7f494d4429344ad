"""Code search: a question and a snippet each become one vector, by pooling over their tokens."""

from functools import partial

import streamlit as st

from bpca.labs.code_search import study, sweeps, widgets
from bpca.labs.code_search.figures import scores
from bpca.labs.code_search.figures.sweeps import findings as sweep_findings
from bpca.labs.code_search.settings import ENCODERS, POOLS, Settings
from bpca.ui import controls, findings, jobs, shell

VIEWS = {"search": "Search", "poolings": "Poolings", "staqc": "StaQC"}
SENTENCES = {
    "search": "Pooling turns a question, and each snippet, into one vector. The **strongest "
    "marks** are on the tokens that won it.",
    "poolings": "One encoder is trained with each pooling. Where two **intervals** overlap widely, "
    "the test set cannot tell them apart.",
    "staqc": "Our runs on Stack Overflow's questions (**dots**) stand beside the published figures "
    "(**diamonds**), which are quoted.",
}
POOLING = "*Pooling here:* max or the average of a text's word vectors, whatever its length."

sentence = shell.heading()
bar = controls.toolbar()
with bar:
    view = controls.choice("view", "View", VIEWS)
sentence.markdown(f"{SENTENCES[view]}  \n{POOLING}")
if view == "staqc":
    with bar:
        titles = {name: sweep.title for name, sweep in sweeps.SWEEPS.items()}
        sweep = controls.choice("sweep", "Sweep", titles, style="menu", width=240)
    findings.show(sweep_findings(sweeps.read_record(), [sweep]))
    shell.stop()

with bar:
    encoder = controls.choice("encoder", "Encoder", ENCODERS, style="menu", width=145)
    pooling = Settings(encoder).pooling
    if view == "search":
        pooling = controls.choice("pooling", "Pooling", POOLS, pooling, style="menu", width=175)
asking, result = st.container(), st.container()
with st.expander("Edit the model"), controls.toolbar("model"):
    settings = widgets.choose_settings(encoder, pooling)
with st.expander("Use your own pairs"), controls.toolbar("pairs"):
    corpus = widgets.choose_corpus()

if view == "poolings":
    with result:
        work = partial(study.compare, corpus, settings.with_each_pooling())
        findings.follow(("code poolings", corpus, settings), work, scores.findings, "Training")
else:
    with asking, controls.toolbar("question"):
        question, count = widgets.ask(corpus)
    with result:
        work = partial(study.searchable, corpus, settings)
        trained = jobs.run(("code search", corpus, settings), work, "Training").value
        with st.container():
            if trained and trained.index:
                widgets.answer(trained.index, question, count, scores.COLOURS[pooling])
        if trained:
            findings.show(scores.findings(trained))

with st.expander("How to read this"):
    st.markdown("""
- **Encoders.** *Embedding* pools the words' vectors. *Unif* has one table of vectors for questions,
  which it averages, and one for code. *CNN* pools filters' responses to runs of tokens.
- **Marks.** With max pooling, a token's share is the part of the channels that it wins. With the
  others, it is its weight times its vector's length. A word that is struck out was never seen in
  training, and counts for nothing in the vector; snippets that hold it are added *by keyword*.
  Faint code lies past the 150 tokens that are read.
- **1-D BPCA** is our extension, not the source's. It standardises each token's vector, and weighs
  the tokens by the principal axis of their correlations.
- **MRR** is the mean of one over the right snippet's rank among 50: 1 is perfect, and chance is
  0.09. **BM25** only matches keywords, and learns nothing.
- **The hinge loss** asks that a question's cosine with its own snippet exceed that with a wrong one
  by the *margin*.
- **The standard library's** questions are its docstrings' first sentences. Code is never run.

After CoNCRA (Martins and Gerosa, 2020). StaQC is by Yao, Weld, Chen and Sun (2018).
""")
