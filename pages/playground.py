"""Playground: tiny networks that differ only in their pooling, trained while you watch."""

import streamlit as st

from bpca.pooling import POOLINGS
from bpca.ui import controls, shell, text
from bpca.views.playground import widgets
from bpca.views.playground.network import FILTERS, HIDDEN, NONE, Design, operator
from bpca.views.playground.race import MOST_NOISE, MOST_SHIFT, SEEDS, WINDOWS, Setup
from bpca.views.playground.tasks import SIDE, TASKS, TEST, TRAINING

sentence, usual = shell.heading(), Setup()
with controls.toolbar():
    task = controls.choice("task", "Task", {name: task.label for name, task in TASKS.items()})
    convolutions = controls.switch(
        "convolutions", "Convolutions first", help=f"Learn {FILTERS} filters before the pooling."
    )
with controls.more():
    labels = {name: operator(name).label for name in [*POOLINGS, NONE]}
    poolings = controls.several("ops", "Operators", labels, controls.THREE)
    noise = controls.number("noise", "Noise on pixels", 0.0, MOST_NOISE, usual.noise, step=0.02)
    shift = controls.number("shift", "Shift test pictures", 0, MOST_SHIFT, 0, format="%d px")
    window = controls.choice("window", "Window", {k: f"{k}×{k}" for k in WINDOWS})
    seed = controls.seed()
    global_pooling = controls.switch("global", "Global pooling: keep only each map’s mean")
sentence.markdown(
    f"**{TASKS[task].question}** Tiny networks learn the answer, and differ only in their "
    "*pooling*: how they shrink each window of pixels to one value." + text.terms()
)

design = Design(window, convolutions, global_pooling)
widgets.watch(Setup(task, noise, shift, design, range(seed, seed + SEEDS)), poolings)

with st.expander("How to read this"):
    st.markdown(f"""
- **Pooling** cuts a picture into small windows, and keeps one value of each. **Max** keeps the
  largest, and the **average** keeps the mean. **BPCA** (block principal component analysis)
  fits a small filter to each picture, and *standardises* the result: every picture comes out with
  the same brightness and contrast.
- **A network** pools a {SIDE}×{SIDE} picture, and hands the *pooled map* to {HIDDEN} neurons that
  choose the answer. What the pooling has thrown away, they cannot learn.
- **The curves** show how many of {TEST} test pictures it gets right. It learns from
  {TRAINING:,} others. With two answers to choose from, 50% is guessing.
- **A seed** picks the pictures and the starting weights, the same for every operator. The thin
  lines are {SEEDS} seeds, and the thick one is their mean. The maps are the first seed's.
- **Convolutions first** puts {FILTERS} learned 3×3 filters before the pooling. Each picture then
  gives {FILTERS} maps, which change as the filters learn. Pooling that has weights learns too.
- **Global pooling** forgets *where* things are, so it cannot tell high from low.
""")
