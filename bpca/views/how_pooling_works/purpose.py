"""What one cell of each block sees of a picture, and what the block costs."""

from PIL import Image, ImageDraw

from bpca.analysis.picture import Picture
from bpca.analysis.purpose import SIZE, Reach, reaches
from bpca.cache import cached
from bpca.draw.sheet import Panel, Sheet, SheetRow

_ZOOM = 2
_LABELS = {True: "With pooling", False: "Without"}


def _spotlight(picture: Picture, field: int) -> Image.Image:
    """The picture, dark but for a square in its middle."""
    photo = picture.image.resize((_ZOOM * SIZE,) * 2, reducing_gap=2)
    shown = photo.point(lambda level: level // 4)
    start = max(0, (SIZE - field) * _ZOOM // 2)
    end = photo.width - start
    shown.paste(photo.crop((start, start, end, end)), (start, start))
    ImageDraw.Draw(shown).rectangle((start - 1, start - 1, end, end), outline="#FFC400", width=2)
    return shown


def _millions(count: int) -> str:
    return f"{count / 1e6:,.0f} million"


def _panel(picture: Picture, number: int, reach: Reach) -> Panel:
    sees = f"Sees {reach.field}×{reach.field} px" if reach.field < SIZE else "Sees it all"
    caption = f"{sees}\nMaps of {reach.side}×{reach.side}\nCosts {_millions(reach.multiplications)}"
    alt = f"What a cell of block {number} sees"
    return Panel(_spotlight(picture, reach.field), f"Block {number}", alt, caption=caption)


@cached
def purpose_sheet(picture: Picture) -> Sheet:
    rows = []
    for pooling, label in _LABELS.items():
        blocks = reaches(pooling=pooling)
        total = _millions(sum(block.multiplications for block in blocks))
        panels = [_panel(picture, number, block) for number, block in enumerate(blocks, 1)]
        rows.append(SheetRow(panels, label, f"{total} multiplications in all"))
    return Sheet(f"The same filters on a {SIZE}×{SIZE} picture", rows)


def purpose_rows() -> list[dict[str, object]]:
    return [
        {"pooling": int(pooling), "block": number} | block._asdict()
        for pooling in _LABELS
        for number, block in enumerate(reaches(pooling=pooling), 1)
    ]
