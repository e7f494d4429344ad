"""Explanations: which pixels a prediction rests on, and whether to believe the answer."""

import streamlit as st

from bpca.analysis import networks
from bpca.analysis.zones import predict_across
from bpca.explain.methods import METHODS, PAGE_DEFAULT, PRESETS
from bpca.pooling import POOLINGS
from bpca.ui import controls, models, picker, shell, text
from bpca.views.explanations.figures import OPACITY, SIGNS
from bpca.views.explanations.widgets import views, zones

VIEWS = {"maps": "Compare", "rank": "Rank the methods", "check": "Random weights"}
SENTENCES = {
    "maps": "Colour marks the pixels that each network's answer **rests on**.",
    "rank": "A faithful map finds the pixels that move the score: it should **beat a random map**.",
    "check": "A method that explains the model must give **another map** once its weights are "
    "random.",
}

sentence = shell.heading()
picture = picker.pick()
main, more = controls.toolbar(), controls.toolbar("more")
with main:
    view = controls.choice("view", "View", VIEWS)
with more:
    controls.fold()
    family = controls.choice("network", "Network", networks.families(), style="menu", width=180)
    members = networks.members(family)
    swaps = any(entry.can_swap for entry in members.values())
    names = [n for n in (networks.AS_BUILT, *POOLINGS) if n in members or (swaps and n in POOLINGS)]
    operators = {name: networks.operator(name).label for name in names}
    own = [name for name, entry in members.items() if entry.is_users]
    if view == "maps":
        usual = [name for name in operators if name in (*controls.THREE, *own)]
        usual = own if any(entry.module for entry in members.values()) else usual
        poolings = controls.several("ops", "Operators", operators, usual, width=310)
    else:
        one = own[0] if own else "bpca"
        poolings = [controls.choice("op", "Operator", operators, one, style="menu", width=170)]
sentence.markdown(SENTENCES[view])

entries = list(members.values())
subjects = models.compute(
    entries,
    ("predict", picture, tuple(entries), tuple(poolings)),
    lambda report: predict_across(family, poolings, picture, report),
    "Running the networks",
)
with main:
    if view == "maps":
        labels = {name: method.label for name, method in METHODS.items()}
        methods = controls.several("methods", "Methods", labels, PAGE_DEFAULT, most=len(labels))
    chosen = zones.choose(subjects[0])
if chosen.on_click:
    sentence.markdown(f"{SENTENCES[view]} Click a picture to choose what is explained.")
with more:
    preset = controls.choice("preset", "Passes", PRESETS, style="menu", width=115)
    choices = views.Choices(
        picture, subjects, chosen, preset, controls.seed(), controls.opacity(OPACITY)
    )
    if view == "maps":
        sign = controls.choice("sign", "Evidence", SIGNS, style="menu", width=115)
        seeds = 1
        if repeated := [METHODS[name].label for name in methods if METHODS[name].repeated]:
            few = 2 if entries[0].is_slow else 3
            label = f"{', '.join(repeated)} seeds"
            seeds = controls.choice("seeds", label, range(1, 6), few, style="menu", width=90)

if view == "maps":
    views.compare(choices, methods, sign, seeds)
elif view == "rank":
    views.rank(choices)
else:
    views.check(choices)
for note in dict.fromkeys(note for subject in subjects for note in subject.network.notes):
    st.caption(text.plain(note))
picker.credit(picture)

with st.expander("How to read this"):
    st.markdown("""
- **The score** is what every method explains: the mean probability of a class over a zone. Each
  network's zone comes from its own prediction, and is outlined on its map. For a border, the
  score is the contrast between its two sides.
- **LIME** blackens superpixels at random and fits a linear model to the scores. R² says how well
  that model fits, and r how well the maps from different seeds agree. If either is low, take
  more passes, or trust the map less.
- **Integrated Gradients** shares out the score's rise from a black picture, so its map must sum
  to that rise. It takes steps until the sum is within 5%, and shows what is still missing.
- **Rough** marks a map that its own run shows to be unsettled: over a quarter of it is noise, or
  its sum is off. Choose more passes before you read its details.
- **Deletion** blackens the pixels that a map calls most important, so the score should fall fast.
  **Insertion** restores them from black, so it should rise fast. Scattered black pixels upset a
  network whichever they are, which flatters speckled maps in Deletion: compare with the random
  map. **MuFidelity** is the rank correlation between what a map claims for random cells and what
  blackening them does. A lead that is too small to mean anything counts as a tie.
- **Random weights.** ρ is the rank correlation between a method's two maps. A map, or its
  sizes with the sign left out, can stay the same because it follows the picture's edges, or
  merely the zone's place.
""")
