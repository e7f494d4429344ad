"""Home: the comparison at once, and the ways on."""

import streamlit as st

from bpca.data.samples import DEFAULT_SAMPLE
from bpca.ui import controls, downloads, picker, routes, sheet, shell, stage, state
from bpca.views.home.figures import shrink_sheet

WAYS_ON = {
    "lessons": "Follow a lesson",
    "how-pooling-works": "See the arithmetic",
    "feature-maps": "Look inside a network",
    "segmentation": "Segment a pet",
    "robustness": "Make a picture worse",
    "playground": "Train tiny networks",
    "explanations": "Ask a network why",
    "results": "Which pooling, when",
}

shell.heading(
    "Pooling shrinks a map by keeping one value from each 2×2 window. "
    "**Which value** decides what a network gets to see.  \n"
    "BPCA (block principal component analysis) keeps the pattern in which windows vary most. "
    "In a photo that is their brightness, so there it looks like the average.",
    title="BPCA Explorer",
)
picture = picker.pick()
place = stage.part("pictures")
with controls.toolbar():
    times = controls.choice("times", "Rounds of pooling", range(1, 6), 3)
    poolings = controls.poolings()
is_opening = picker.current()[0] == DEFAULT_SAMPLE and "lesson" not in state.last_query()
drawn = shrink_sheet(picture, poolings, times, picker.sample("card") if is_opening else None)
with place:
    sheet.show(drawn, "home")

with st.container(key="controls-ways", horizontal=True):
    for name, invitation in WAYS_ON.items():
        st.page_link(routes.page(name), label=invitation)
downloads.offer("pooled-picture", drawn)
picker.credit(picture)
