"""A picture beside its pooled forms."""

from collections.abc import Sequence

from bpca.analysis.picture import Picture
from bpca.analysis.shrink import SIZE, shrink
from bpca.cache import cached
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.pooling import POOLINGS


@cached
def shrink_sheet(picture: Picture, poolings: Sequence[str], times: int) -> Sheet:
    """One row: the picture, then what each operator leaves of it."""
    panels = []
    for name in poolings:
        pooling, image = POOLINGS[name], shrink(picture, name, times).convert("RGBA")
        alt = f"The picture after {times} rounds of pooling with {pooling.label}"
        panels.append(Panel(image, pooling.label, alt, pooling.colour, pooling.summary))
    lead = Panel(picture.shown(), "Picture", "The chosen picture")
    note = f"{SIZE} → {SIZE >> times} px: one value in {4**times:,} is left"
    row = SheetRow(panels, "The picture, pooled", note, lead)
    return Sheet("What pooling keeps of a picture", [row], picture.aspect)
