"""A comparison as rows of labelled pictures: what a page shows and a figure prints."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from bpca.draw.colours import Legend
from bpca.draw.funnel import Funnel


@dataclass(frozen=True)
class Cells:
    """The numbers behind a panel, and where in the picture each of them comes from."""

    values: np.ndarray
    """(H, W), one for each of the panel's pixels."""
    field: tuple[float, float, float] | None = None
    """In picture sides, a width, offset and step: cell i sees around (i + ½) × step + offset."""
    tiles: int = 1
    """For a mosaic of channels, how many lie along each side."""
    names: Sequence[str] = ()
    """Each tile's name."""
    window: Sequence[tuple[int, int]] = ((2, 2), (2, 2), (0, 0))
    """The size, stride and padding, each down and across, that lead from a row's lead to it."""
    standard: tuple[float, float] | None = None
    """The mean and deviation that its colours are standardised by, if they are."""
    suffix: str = ""
    """The values' unit."""
    is_mean: bool = False
    """Whether it is a mean over channels, so that its window does not explain the outputs."""


@dataclass(frozen=True)
class Panel:
    """One picture. All text is plain, and may be a user's."""

    image: Image.Image
    """RGB is shown as a photo; any other mode is sent losslessly and keeps crisp pixels."""
    title: str
    alt: str
    colour: str | None = None
    """The operator's colour, for the title."""
    caption: str = ""
    overlay: Image.Image | None = None
    """Stretched over the image, at the sheet's opacity times its own alpha."""
    cells: Cells | None = None
    given: bool = False
    """Whether it is an input, which a lesson shows before the prediction."""


@dataclass(frozen=True)
class SheetRow:
    """Panels to compare, after a `lead` panel that they all relate to."""

    panels: Sequence[Panel]
    label: str = ""
    note: str = ""
    lead: Panel | None = None
    legends: Sequence[Legend] = ()
    diagram: Funnel | None = None
    """Where in a network the row lies."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """Every panel is drawn at `aspect`, width over height."""

    title: str
    rows: Sequence[SheetRow]
    aspect: float = 1
    picture: Image.Image | None = None
    """With panels that have cells: the picture on which a cell's window and field are marked."""
    indented: bool = False
    """Whether its rows leave room for a lead though none has one, to line up with another sheet."""

    @property
    def shape(self) -> float:
        """The aspect, held to what a page can show."""
        return min(max(self.aspect, 0.5), 3)


def is_photo(image: Image.Image) -> bool:
    """Whether smoothing and JPEG suit the image. Maps and tiny pictures keep their pixels."""
    return image.mode == "RGB" and min(image.size) > 64 and image.getcolors(256) is None


def flatten(panel: Panel, opacity: float, size: tuple[int, int]) -> Image.Image:
    """The panel at `size`, with its overlay blended in."""
    resample = Image.Resampling.BILINEAR if is_photo(panel.image) else Image.Resampling.NEAREST
    flat = panel.image.resize(size, resample).convert("RGB")
    if panel.overlay:
        over = panel.overlay.resize(size, Image.Resampling.NEAREST).convert("RGBA")
        flat.paste(over, mask=over.getchannel("A").point(lambda alpha: alpha * opacity))
    return flat


def png(image: Image.Image) -> bytes:
    """The image as a PNG file, compressed for speed."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
