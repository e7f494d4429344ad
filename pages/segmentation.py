"""Segmentation: trained networks side by side."""

import streamlit as st

from bpca.analysis import segmentation
from bpca.models import SEGMENTATION
from bpca.progress import Report
from bpca.ui import controls, downloads, models, picker, sheet, shell, stage, text, visitor
from bpca.ui.uploads import upload
from bpca.views.segmentation.figures import (
    luck_line,
    mask_stem,
    score_table,
    segmentation_parts,
    segmentation_sheet,
    titles,
)

shell.heading(
    "Networks that differ only in their pooling label each pixel. "
    f"Look along the **animal's edge**, where they part ways most.{text.terms()}"
)
chosen = picker.pick()
bar = controls.toolbar()
with bar:
    opacity = controls.opacity(0.5)
    controls.fold()
    entries = models.trained(SEGMENTATION)


kept_as = f"mask-{chosen.key}"


def take_mask(data: bytes, name: str) -> None:
    visitor.keep(kept_as, segmentation.own_mask(chosen, data, name, entries))


own = visitor.kept(kept_as)
picture = segmentation.with_truth(chosen, own) if own else chosen


def segment(report: Report) -> tuple[list[segmentation.Prediction], segmentation.Luck | None]:
    found = segmentation.compare(picture, entries, report)
    return found, segmentation.luck(picture, found)


predictions, luck = models.compute(
    entries, ("segmentation", picture, entries), segment, "Segmenting"
)
if luck:
    st.markdown(text.plain(luck_line(picture, luck)))
    with bar:
        luck = luck if controls.switch("luck", "Show luck") else None
for name, drawn in segmentation_parts(picture, predictions, luck).items():
    with stage.part(name):
        sheet.show(drawn, f"segmentation-{name}", opacity=opacity)
milliseconds = 1000 * sum(prediction.seconds for prediction in predictions)
st.caption(f"Segmented on the {text.plain(predictions[0].device)} in {milliseconds:.0f} ms.")

if scores := score_table(predictions):
    with stage.part("scores"):
        text.table(scores, "Each model's scores against the true mask")
        st.caption(
            "IoU is the area that both masks give a class, over the area that either does; mIoU is "
            "its mean over the classes. Dice counts the shared area twice. All run from 0 to 1."
        )
for note in segmentation.notes(predictions):
    st.caption(text.plain(note))
if own:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(text.plain(f"True mask: {own.file.name} (your upload)."), width="content")
        st.button("Remove mask", icon=":material/close:", on_click=visitor.drop, args=[kept_as])
elif picture.mask and picture.mask.model_labelled:
    st.caption("This true mask is model-labelled.")
with controls.toolbar("truth"):
    key = segmentation.trained_key(entries[0])
    values = ", ".join(f"{value} {name}" for value, name in zip(key[:6], key.names, strict=False))
    upload(
        "mask",
        text.plain(f"Score against your own mask (a PNG of {values})"),
        take_mask,
        titled=True,
    )
downloads.offer(
    "segmentation",
    segmentation_sheet(picture, predictions, luck),
    opacity=opacity,
    rows=lambda: segmentation.figures(predictions),
    arrays=lambda: {p.entry.name: p.values(picture.image.size) for p in predictions},
    masks={
        mask_stem(p): (title, p.png)
        for p, title in zip(predictions, titles(predictions), strict=True)
    },
)
picker.credit(picture)
