"""Explanations: which pixels a prediction rests on, and whether to believe the answer."""

import streamlit as st

from bpca.analysis import networks
from bpca.analysis.zones import predict_across
from bpca.explain.methods import METHODS, PAGE_DEFAULT, PAGE_PRESET, PRESETS
from bpca.pooling import POOLINGS
from bpca.ui import controls, models, picker, shell, text
from bpca.views.explanations.overlays import OPACITY, SIGNS
from bpca.views.explanations.widgets import views, zones

VIEWS = {"maps": "Compare", "rank": "Rank the methods", "check": "Random weights"}
SENTENCES = {
    "maps": "Colour marks the pixels that each network's answer **rests on**.",
    "rank": "A faithful map should **beat a random map** in three tests. Blackening its top pixels "
    "must lower the score (Deletion), showing only those must raise it (Insertion), and it must "
    "foretell what blackening other squares does (MuFidelity).",
    "check": "A method passes if it gives **another map** once the network's weights are random. "
    "Likeness (ρ) is 1 for the same map, and 0 for an unrelated one.",
}

sentence = shell.heading()
picture = picker.pick()
main, more = controls.toolbar(), controls.more()
with main:
    view = controls.choice("view", "View", VIEWS)
with more:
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
if view != "maps":
    with main:
        one = own[0] if own else "bpca"
        poolings = [controls.choice("op", "Operator", operators, one, style="menu", width=170)]
spelled = text.terms() if "bpca" in poolings else ""
sentence.markdown(SENTENCES[view] + spelled)

entries = list(members.values())
subjects = models.compute(
    entries,
    ("predict", picture, tuple(entries), tuple(poolings)),
    lambda report: predict_across(family, poolings, picture, report),
    "Running the networks",
)
if view == "maps":
    with main:
        labels = {name: method.label for name, method in METHODS.items()}
        methods = controls.several("methods", "Methods", labels, PAGE_DEFAULT, most=len(labels))
chosen = zones.choose(subjects[0], main, more)
if chosen.on_click and view == "maps":
    sentence.markdown(f"{SENTENCES[view]} Click or tap a thing to explain it alone.{spelled}")
with more:
    preset = controls.choice("preset", "Effort", PRESETS, PAGE_PRESET, style="menu", width=125)
    choices = views.Choices(
        picture, subjects, chosen, preset, controls.seed(), controls.opacity(OPACITY)
    )
    if view == "maps":
        sign = controls.choice("sign", "Evidence", SIGNS, style="menu", width=115)
        seeds = 1
        if repeated := [METHODS[name].label for name in methods if METHODS[name].repeated]:
            hint = "Runs it again with other random choices, to show how far its maps agree."
            label = f"{', '.join(repeated)} seeds"
            seeds = controls.choice("seeds", label, range(1, 6), style="menu", width=115, help=hint)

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
- **The score** is what every method explains: the mean probability of a class over a **zone**.
  Each network's zone comes from its own prediction, and has a white outline on its map.
- **Red** pixels speak for the answer, and **blue** ones against it. **Yellow** ones matter, but
  the method cannot say which way.
- **Gradient methods** give each pixel a value of its own, which looks like speckle. Their maps are
  drawn smoothed; the tests and the arrays use every pixel's own value.
- **LIME** cuts the picture into superpixels, blackens them at random and fits each one's effect on
  the score. R² says how much of the score's change that fit explains. If it is low, the
  superpixels matter together, which no map can show.
- **Integrated Gradients** shares out the score's rise from a black picture, so its map must sum
  to that rise. It takes steps until the sum is within 5%, and shows what is still missing.
- **Grad-CAM** reads only a network's coarsest maps. A U-Net also carries detail around those, and
  Grad-CAM sees none of that.
- **Rough** marks a map that its own run shows to be unsettled: over a quarter of it is noise, or
  its sum is off. Choose more Effort, under More settings, before you read its details.
- **In the ranking**, Deletion and Insertion are the mean score along their curves. MuFidelity is
  the rank correlation between what a map claims for random squares and what blackening them does.
  A lead that is too small to mean anything counts as a tie.
- **With random weights**, ρ is the rank correlation between a method's two maps, and a method fails
  from 0.3. “ρ of sizes” leaves out the signs. A map can stay the same because it follows the
  picture's edges, or merely the zone's place.
""")
