"""A picture beside its pooled forms."""

from collections.abc import Sequence
from dataclasses import replace

from bpca.analysis.picture import Picture
from bpca.analysis.shrink import SIZE, shrink
from bpca.cache import cached
from bpca.data.patterns import CELL
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.pooling import POOLINGS


def _row(picture: Picture, poolings: Sequence[str], times: int, captions: bool) -> SheetRow:
    panels = []
    for name in poolings:
        pooling, image = POOLINGS[name], shrink(picture, name, times).convert("RGBA")
        alt = f"{picture.name} after {times} rounds of pooling with {pooling.label}"
        rescaled = " Its scores are shown at the picture's brightness." if pooling.signed else ""
        caption = pooling.summary + rescaled if captions else ""
        panels.append(Panel(image, pooling.untrained_label, alt, pooling.colour, caption))
    lead = Panel(picture.shown(), "Picture", "The chosen picture", given=True)
    note = f"{SIZE} → {SIZE >> times} px: one value in {4**times:,} is left"
    return SheetRow(panels, "The picture, pooled", note, lead)


@cached
def shrink_sheet(
    picture: Picture, poolings: Sequence[str], times: int, card: Picture | None = None
) -> Sheet:
    """The picture and what each operator leaves of it, after the same for the test `card`."""
    rows = [_row(picture, poolings, times, captions=card is None)]
    if card:
        note = "made so that max, the average and BPCA each keep a different word"
        if 2**times <= CELL:
            note = f"its cells are {CELL} px wide, so the operators part only in later rounds"
        lead = Panel(card.shown(), card.name, "Stripes that hide three words", given=True)
        first = _row(card, poolings, times, captions=True)
        rows.insert(0, replace(first, label="A test card, pooled", note=note, lead=lead))
    return Sheet("What pooling keeps of a picture", rows, picture.aspect)
