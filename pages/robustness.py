"""Robustness: what each pooling keeps as the picture gets worse."""

import streamlit as st

from bpca.analysis import robustness_picture, segmentation
from bpca.data.changes import CHANGES, condition
from bpca.ui import controls, downloads, models, picker, sheet, shell, stage, text
from bpca.views.robustness import widgets
from bpca.views.robustness.figures import response_sheet

shell.heading(
    "Networks that differ only in their pooling meet a worse picture than they were trained on. "
    "**Move the slider**, and see whose answer holds."
    + text.terms("*mIoU* is a mask's overlap with the true one, from 0 to 1.")
)
picture = picker.pick()
with st.container(horizontal=True, vertical_alignment="bottom"):  # It stays while presenting.
    change, slider = widgets.choose_change(), st.container(width=320)
with controls.toolbar():
    controls.fold()
    opacity = controls.opacity(0.5)
    entries = models.trained()


def respond() -> float:
    with slider:
        amount = widgets.choose_amount(change)
    chosen = condition(change, amount)
    responses = models.compute(
        entries,
        ("robustness", picture, entries, chosen),
        lambda report: robustness_picture.respond(picture, entries, chosen, report),
        "Predicting",
    )
    drawn = response_sheet(picture, responses)
    with stage.part("masks"):
        sheet.show(drawn, "robustness", opacity=opacity)
    notes = segmentation.notes([response.after for response in responses])
    if picture.mask and picture.mask.model_labelled:
        notes.append("This true mask is model-labelled.")
    st.caption(text.plain(" ".join([CHANGES[change].words, *notes])))
    downloads.offer("robustness-picture", drawn, opacity=opacity)
    return amount


amount = shell.region(respond)
with stage.part("curves"):
    widgets.curves(entries, change, amount)
widgets.study(change, amount)
picker.credit(picture)
