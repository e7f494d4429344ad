"""Evolution: training networks, their wiring and a pooling rule without gradients."""

from functools import partial
from typing import Any

import streamlit as st

from bpca.labs.evolution import epnet, gnarl, trainers, widgets
from bpca.labs.evolution.experiments import EXPERIMENTS
from bpca.labs.evolution.figures.recurrent import BITS
from bpca.ui import controls, findings, shell

VIEWS = {
    "trainers": "Trainers",
    "elm": "E-ELM",
    "topology": "Topology",
    "recurrent": "Recurrent",
    "autoencoder": "Autoencoder",
    "rule": "Pooling rule",
}
SENTENCES = {
    "trainers": "A genetic algorithm (GA), annealing and backpropagation train one network on "
    "**equal budgets**. Compare their gaps with the spread over splits.",
    "elm": "Evolved input weights should need **fewer hidden units** than random ones.",
    "topology": "Drag the **generation** or replay it, and watch the network thin out.",
    "recurrent": "Networks evolve a **memory**: after each bit, they say whether the string so far "
    "obeys a rule.",
    "autoencoder": "Does breeding help backpropagation, if each has the **same number of steps**?",
    "rule": "Evolution weighs a window's four **positions** and four **ranks**. Does it find max, "
    "the average, or neither?",
}
POOLING = "*Pooling here:* evolution needs no gradient, so in Pooling rule it can design a pooling."
ON_TABLES = ("trainers", "elm", "topology")
BUDGETS = {n: f"{n:,}" for n in (500, 1000, 2000, 5000, 10_000, 20_000, trainers.MOST_BUDGET)}

given: dict[str, Any] = {}  # What the work depends on.
shown: dict[str, Any] = {}  # What changes only the drawing.
sentence = shell.heading()
with controls.toolbar():
    view = controls.choice("view", "View", VIEWS, wrap=True)
    sentence.markdown(f"{SENTENCES[view]}  \n{POOLING}")
    if view == "topology":
        last = epnet.GENERATIONS
        shown["generation"] = controls.number("generation", "Generation", 0, last, last, width=260)
    elif view == "recurrent":
        rules = {name: language.label for name, language in gnarl.LANGUAGES.items()}
        given["language"] = controls.choice("language", "Rule", rules, style="menu", width=240)
    controls.fold()
    if view == "trainers":
        given["budget"] = controls.choice(
            "budget", "Evaluations", BUDGETS, trainers.BUDGET, style="menu", width=130
        )
        given["hidden"] = controls.number(
            "hidden", "Hidden units", 1, trainers.MOST_HIDDEN, trainers.HIDDEN, style="box"
        )
    elif view == "recurrent":
        typed = controls.words("bits", "0s and 1s to try", BITS, longest=32, width=200)
        shown["bits"] = "".join(bit for bit in typed if bit in "01") or BITS
    elif view == "rule":
        given["poolings"] = controls.poolings()
    given["seed"] = controls.seed()
    if view in ON_TABLES:
        parsed = widgets.choose()

if view in ON_TABLES:
    given["data"] = widgets.dataset(parsed)
work, draw = EXPERIMENTS[view]
job, draw = partial(work, **given), partial(draw, **shown)
findings.follow((view, *given.items()), lambda report: job(report=report), draw, "Evolving")

with st.expander("How to read this"):
    st.markdown("""
- **Trainers.** An evaluation is one network's pass over the training rows; backpropagation's also
  gives a gradient. Each split tests on 30% of the rows, which no search sees.
- **E-ELM** (Zhu and others, 2005). An extreme learning machine draws its input weights and solves
  for its output weights. Here differential evolution picks the input weights instead.
- **Topology** is a simplified EPNet (Yao and Liu, 1997). A child trains further, loses a node or
  loses links; only if none of that helps does it gain links or split a node.
- **Recurrent** is a simplified GNARL (Angeline and others, 1994). Weights, links and units mutate,
  and the fitter a parent is, the less.
- **Autoencoder** (David and Greental, 2014). Five copies of a layer train and breed, and the
  fittest five survive. “Best of five” leaves out the breeding.
- **Pooling rule** is ours. Equal weights are the average, all weight on the largest is max, and any
  fixed PCA axis is a set of position weights.
- **Your own CSV** needs column names and a column of classes: up to 5,000 rows and 100 columns. It
  stays in memory, and a shared link leaves it out.
""")
