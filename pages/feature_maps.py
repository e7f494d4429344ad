"""Feature maps: what each operator keeps, block by block."""

from typing import Any

import streamlit as st

from bpca.analysis import maps, networks
from bpca.ui import controls, downloads, models, picker, sheet, shell, stage, text
from bpca.views.feature_maps.figures import (
    ORDERS,
    SCALES,
    VIEWS,
    View,
    maps_figure,
    maps_sheet,
    top_five,
)

QUESTIONS = {
    "same": "Every operator gets **the same maps**, so any difference is the operator's own.",
    "swap": "The operator **replaces max pooling** throughout a trained network, with no "
    "retraining, so differences add up block by block.",
    "trained": "Each network was **trained with its own operator**, and had the chance to adapt.",
}
OTHER_SWAP = QUESTIONS["swap"].replace("max pooling", "the layers that shrink the maps")
MOST_BUTTONS = 8

TERMS = "A *block* is a few convolutions and a pooling; a *channel* is one filter's map."

sentence = shell.heading()
picture = picker.pick()


def compare() -> tuple[maps.MapComparison, View]:
    main, more = controls.toolbar(), controls.more()
    with main:
        mode = controls.choice("mode", "Compare", maps.MODES)
    with more:
        if mode == "trained":
            choices = [maps.Choice(mode, e, e.pooling) for e in models.trained()]
        else:
            bases = {
                n: e
                for n, e in networks.catalogue().items()
                if e.pooling in ("max", networks.AS_BUILT) or (mode == "same" and e.is_users)
            }
            labels = {
                n: e.label if e.is_users or e.seed else e.family_label for n, e in bases.items()
            }
            base = bases[controls.choice("network", "Network", labels, style="menu", width=190)]
            poolings = controls.poolings()
            calibrated = mode == "same" or controls.switch("calibrate", "Calibrate", True)
            choices = maps.choices(mode, base, poolings, calibrated)
    replaces_max = mode != "swap" or choices[0].entry.pooling == "max"
    sentence.markdown((QUESTIONS[mode] if replaces_max else OTHER_SWAP) + text.terms(TERMS))

    comparison = models.compute(
        [choice.entry for choice in choices],
        ("maps", picture, choices),
        lambda report: maps.compare(picture, choices, report),
        "Running the networks",
    )
    with main:
        blocks = {0: "All"} | {number: str(number) for number in range(1, comparison.depth + 1)}
        style: Any = "buttons" if comparison.depth <= MOST_BUTTONS else "menu"
        block = controls.choice("block", "Block", blocks, style=style)
    with more:
        show = controls.choice("show", "Show", VIEWS, style="menu", width=160)
        shown = comparison.columns[0].blocks[block - 1 if block else 0 : block or comparison.depth]
        last = max(len(each.after) for each in shown) - 1
        order, channel = "number", 0
        if show != "mean" and last:
            if comparison.channels_match:
                order = controls.choice("order", "Order", ORDERS, style="menu", width=200)
            counted = "Channel" if order == "number" else "Place in the order"
            with main:
                channel = controls.number("channel", counted, 0, last, 0)
        scale = controls.choice("scale", "Scale", SCALES, style="menu", width=160)
        differences = controls.switch("differences", "Differences")

    for note in comparison.notes:
        st.caption(text.plain(note))
    if answers := top_five(comparison):
        with stage.part("classes"), st.container(horizontal=True, vertical_alignment="center"):
            sheet.photo(picture.shown(), picture.name)
            text.table(answers, "Each network's five likeliest classes")
    view = View(show, channel, block, scale, differences, order)
    with stage.part("maps"):
        sheet.show(maps_sheet(comparison, view), "maps")
    return comparison, view


latest = shell.region(compare)
downloads.offer(
    "feature-maps",
    lambda: maps_figure(*latest()),
    rows=lambda: latest()[0].figures(),
    arrays=lambda: latest()[0].arrays(),
)
picker.credit(picture)

with st.expander("How to read this"):
    st.markdown("""
- **Scales.** The maps of a row share the colour bar beside it. BPCA's outputs are signed scores,
  not the input's units, so *Standardised* shows each panel less its own mean, over its own standard
  deviation. *Raw values* shows what the next layer really receives. Pointing at a cell gives
  both.
- **Structure** is the correlation between a map and its pooled form, enlarged again. Averaging is
  the least-squares summary of a window, so it tends to lead. **Edges** is the share of a map's
  steepest tenth that is still among the steepest tenth afterwards. Both are means over all
  channels.
- **Most different first** orders each block's channels by the mean gap between two operators'
  standardised maps, in standard deviations (SD), so a mere change of scale does not count.
- **Calibrating** gives each swapped layer one gain and offset a channel, so that its outputs have
  max pooling's mean and spread on the sample photos. In ResNet-18 it also refits later filters.
- **In ResNet-18 and your own networks**, a block is any place where the maps shrink: a pooling, or
  a convolution with a stride. The diagram marks it among the sizes of the network's maps; places
  that work side by side, such as a shortcut, share a slope. *Same input* uses that place's window,
  stride and padding. A 1×1 window leaves an operator nothing to choose from.
- **The receptive field** is what the filters can reach, and is left out where that is not known.
  BlurPool also blends in a window's neighbours. BPCA takes its axis from the whole map, so every
  pixel has some slight say.
""")
