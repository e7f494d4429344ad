"""Home: the comparison at once, and the ways on."""

import streamlit as st

from bpca.ui import controls, downloads, picker, routes, sheet, shell
from bpca.views.home.figures import shrink_sheet

WAYS_ON = {
    "lessons": "Follow a lesson",
    "how-pooling-works": "See the arithmetic",
    "feature-maps": "Look inside a network",
    "segmentation": "Segment a pet",
    "explanations": "Ask a network why",
    "results": "See who wins",
}

shell.heading(
    "Pooling shrinks a map by keeping one value from each 2×2 block. "
    "**Which value** decides what a network gets to see.",
    title="BPCA Explorer",
)
picture = picker.pick()
place = st.container()
with controls.toolbar():
    times = controls.choice("times", "Rounds of pooling", range(1, 6), 3)
    poolings = controls.poolings()
drawn = shrink_sheet(picture, poolings, times)
with place:
    sheet.show(drawn, "home")

with st.container(key="controls-ways", horizontal=True):
    for name, invitation in WAYS_ON.items():
        st.page_link(routes.page(name), label=invitation)
downloads.offer("pooled-picture", drawn)
picker.credit(picture)
