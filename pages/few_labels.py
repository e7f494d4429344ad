"""Few labels: a classifier teaches itself a forest, and a selector decides what it may learn."""

from functools import partial

import streamlit as st

from bpca.labs.few_labels import study, widgets
from bpca.labs.few_labels.figures import comparisons, crowns
from bpca.labs.few_labels.forest import FEWEST_LABELS, MOST_LABELS
from bpca.labs.few_labels.reinforce import bundled_policy
from bpca.labs.few_labels.rounds import ROUNDS
from bpca.labs.few_labels.study import SEEDS, SELECTORS, Setup
from bpca.pooling import POOLINGS
from bpca.ui import controls, findings, shell

VIEWS = {"forest": "One forest", "seeds": f"{SEEDS} seeds", "crowns": "Crowns", "policy": "Policy"}
SENTENCES = {
    "forest": "A classifier trains on its own guesses. Drag the **round**, and watch whether "
    "every species keeps its ground.",
    "seeds": "One forest can be luck. With few labels, trusting **confidence alone** does more "
    "harm than good.",
    "crowns": "Leaves fill a crown and blossom is sparse. See how far apart each operator "
    "keeps the **four species**.",
    "policy": "Nobody set these weights: the selector was **rewarded** for accuracy gained on "
    "other forests.",
}
POOLING = (
    "*Pooling here:* in Crowns, it turns a tree's picture into what the classifier learns from."
)
FEATURES = {"traits": "The true traits"} | {n: f"Crowns, {p.label}" for n, p in POOLINGS.items()}

sentence = shell.heading()
bar, usual = controls.toolbar(), Setup()
with bar:
    view = controls.choice("view", "View", VIEWS)
sentence.markdown(f"{SENTENCES[view]}  \n{POOLING}")
if view == "policy":
    findings.show(comparisons.policy_findings(bundled_policy()))
    shell.stop()

with bar:
    if view != "seeds":
        selector = controls.choice(
            "selector", "Selector", SELECTORS, "learned", style="menu", width=135
        )
    if view == "forest":
        number = controls.number("round", "Round", 0, ROUNDS, ROUNDS, width=190)
    controls.fold()
    if view == "crowns":
        poolings = controls.poolings(most=4)
    labels = controls.number(
        "labels", "Labels", FEWEST_LABELS, MOST_LABELS, usual.labels, style="box"
    )
    seed = controls.seed()

result = st.container()
with st.expander("Edit the forest"):
    mixture = widgets.edit_mixture(seed)
with st.expander("Edit the method"), controls.toolbar("method"):
    threshold = controls.number("threshold", "Threshold", 0.3, 0.99, usual.threshold, step=0.01)
    features = "traits"
    if view != "crowns":
        features = controls.choice("features", "Features", FEATURES, style="menu")
    keep = controls.switch("keep", "Keep a pseudo-label once admitted")
    varied = view != "forest" and controls.switch("random", "A random mixture for each seed")

pooling = None if features == "traits" else features
setup = Setup(None if varied else mixture, labels, pooling, threshold, keep, seed)
with result:
    if view == "forest":
        widgets.one_forest(setup, selector, number)
    elif view == "seeds":
        work = partial(study.compare_selectors, setup, SEEDS)
        findings.follow((view, setup), work, comparisons.findings, "Labelling forests")
    else:
        work = partial(study.compare_poolings, setup, selector, poolings, SEEDS)
        findings.follow((view, setup, selector, *poolings), work, crowns.findings, "Pooling crowns")

with st.expander("How to read this"):
    st.markdown("""
Round 0 trains a logistic regression on the given labels, which include every species. In each later
round a **selector** admits some of its guesses as *pseudo-labels*, and it trains again.

- **None** admits nothing: supervised training.
- **Threshold** admits every guess above one confidence.
- **Curriculum** admits the surest 20%, 40%, … of all guesses. A species with few or odd labels is
  seldom among the surest, so it loses ground.
- **Quotas** does the same within each species, up to its true share of the forest.
- **Learned** weighs confidence, margin, distance and the quotas, as reinforcement learning taught
  it. Like Quotas, it is told the species' shares, and the others are not.

After *Classificando Florestas* (Sanches, Pintucci and Treuke, 2023), which proposed the learned
selector, and curriculum labelling (Cascante-Bonilla and others, 2020). The crowns are ours.
""")
