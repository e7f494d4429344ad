"""What a mask file holds, before anything is known of its classes: numbers, colours or labels."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from bpca.data.images import Source, open_upright
from bpca.errors import BpcaError
from bpca.memory import room

WHITE = 255
UNLABELLED = 255
"""A pixel that is neither learned from nor scored, unless the value is a class of its own."""
SHADE = 32
"""Greys below this are class numbers, or JPEG's noise on black. The rest were chosen to be seen."""

Colour = tuple[int, int, int]
Mark = int | Colour | str

_AS_PNG = "Save the mask as a grey PNG that holds one class number a pixel."
_CHUNK = 2**20


@dataclass(frozen=True)
class Contents:
    """The different marks in one file."""

    name: str
    marks: tuple[Mark, ...]
    colours: tuple[Colour, ...]
    """How each mark looks. Labels have no colours."""
    shares: tuple[float, ...]
    """How much of the picture each mark covers."""
    frame: Mark
    """The commonest mark along the edges."""


@dataclass(frozen=True, eq=False)
class Marked:
    """A file's pixels, as (H, W) positions in `contents.marks`."""

    positions: np.ndarray
    contents: Contents


def work_bytes(picture: Image.Image) -> int:
    """The most that reading a mask and scoring against it take, beside its decoded pixels."""
    if picture.has_transparency_data and picture.mode != "P":
        each = 32.0
    else:
        each = 5.5 if picture.mode in ("1", "L", "P") else 12
    return int(each * picture.width * picture.height)


@room()
def read_picture(source: Source, name: str) -> Marked:
    """The marks of a mask that is stored as a picture. Black and white are 0 and 255."""
    picture = open_upright(source, name, work_bytes)
    if picture.format in ("JPEG", "MPO"):
        return marked(_jpeg_plane(picture, name), name)
    if picture.mode[0] in "IF":
        return marked(_sharpened(_deep_plane(np.asarray(picture), name)), name)
    if picture.mode == "P":
        return _read_palette(picture, name)
    return _read_colours(picture, name)


def marked(
    plane: np.ndarray,
    name: str,
    marks: dict[int, Mark] | None = None,
    colours: dict[int, Colour] | None = None,
) -> Marked:
    """A plane's numbers, or the `marks` that they stand for."""
    counts = _counts(plane)
    held = np.flatnonzero(counts).tolist()
    table = np.zeros(len(counts), np.min_scalar_type(len(held) - 1))
    table[held] = range(len(held))
    if marks is None:
        marks = {value: value for value in held}
        colours = colours or {value: (value, value, value) for value in held}
    frame = np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])
    contents = Contents(
        name,
        tuple(marks[value] for value in held),
        tuple(colours[value] for value in held) if colours else (),
        tuple((counts[held] / plane.size).tolist()),
        marks[int(_counts(frame).argmax())],
    )
    return Marked(table[plane], contents)


def shown(marks: list[Mark] | tuple[Mark, ...]) -> str:
    """Marks as a message lists them."""
    return ", ".join(map(str, marks[:8])) + (", …" if len(marks) > 8 else "")


def _counts(plane: np.ndarray) -> np.ndarray:
    """How often each value occurs. `bincount` alone would take eight bytes a pixel."""
    flat, length = plane.ravel(), max(WHITE, int(plane.max(initial=0))) + 1
    counts = np.zeros(length, np.int64)
    for start in range(0, flat.size, _CHUNK):
        counts += np.bincount(flat[start : start + _CHUNK], minlength=length)
    return counts


def _read_palette(picture: Image.Image, name: str) -> Marked:
    """The indices; or the greys, where an optimiser has renumbered a grey mask."""
    indices = np.asarray(picture)
    held = np.flatnonzero(_counts(indices)).tolist()
    palette = (picture.getpalette() or []) + [0] * 768
    colours = {i: (palette[3 * i], palette[3 * i + 1], palette[3 * i + 2]) for i in held}
    distinct = set(colours.values())
    greys = len(distinct) == len(held) and all(len(set(colour)) == 1 for colour in distinct)
    if greys and (held[0] == 0 or distinct == {(WHITE, WHITE, WHITE)}):
        return _read_colours(picture, name)
    return marked(indices, name, colours=colours)


def _read_colours(picture: Image.Image, name: str) -> Marked:
    if picture.mode in ("1", "L"):
        return marked(_sharpened(np.asarray(picture.convert("L"))), name)
    pixels = _on_black(picture) if picture.has_transparency_data else picture.convert("RGB")
    red, green, blue = map(np.asarray, pixels.split())
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return marked(_sharpened(red), name)
    found = pixels.getcolors(UNLABELLED)
    if found is None:
        raise BpcaError(
            f"{name} holds over {UNLABELLED} colours, as a photo or a blurred mask does. {_AS_PNG}"
        )
    colours: list[Colour] = sorted(colour for _, colour in found)  # type: ignore[misc]
    plane = np.zeros(red.shape, np.uint8)
    for position, (r, g, b) in enumerate(colours[1:], start=1):
        plane[(red == r) & (green == g) & (blue == b)] = position
    marks: list[Mark] = [colour if any(colour) else 0 for colour in colours]
    return marked(plane, name, dict(enumerate(marks)), dict(enumerate(colours)))


def _on_black(picture: Image.Image) -> Image.Image:
    """What was painted on a clear layer, on black. Black paint becomes white."""
    layer = picture.convert("RGBA")
    pixels, alpha = np.array(layer.convert("RGB")), np.asarray(layer.getchannel("A"))
    if alpha.min() > 0 or (alpha.max() == 0 and np.ptp(pixels, axis=(0, 1)).any()):
        return Image.fromarray(pixels)  # The alpha outlines nothing.
    painted = alpha > alpha.max() // 2
    paint = pixels[alpha == alpha.max()]
    if not np.ptp(paint, axis=0).any():
        pixels[painted] = paint[0] if paint.any() else WHITE
    hidden = pixels[~painted]
    if not (paint.max() < SHADE and hidden.min() == hidden.max() < SHADE):  # A class left clear.
        pixels[~painted] = 0
    return Image.fromarray(pixels)


def _deep_plane(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind == "i":
        values = np.where(values == -1, UNLABELLED, values)
    if not ((values >= 0) & (values < 2**16) & (values == values.round())).all():
        raise BpcaError(
            f"{name} holds values from {values.min():g} to {values.max():g}, which are not all "
            f"class numbers. {_AS_PNG}"
        )
    whole = values.astype(np.uint16)
    return whole if (whole % 257).any() else whole // 257  # editors widen 8 bits by this factor


def _jpeg_plane(picture: Image.Image, name: str) -> np.ndarray:
    values = np.asarray(picture.convert("L"))
    counts = _counts(values)
    if counts[1:WHITE].any() and not _is_noisy_black_and_white(counts):
        raise BpcaError(
            f"{name} is a JPEG, a format that alters class numbers (it holds {values.min()} to "
            f"{values.max()}). Export the original mask again, as a PNG."
        )
    return _black_or_white(values)


def _sharpened(values: np.ndarray) -> np.ndarray:
    """Black and white again, if JPEG or soft edges blurred them. A grey class is no such blur."""
    if not WHITE - SHADE < values.max() <= WHITE:
        return values
    counts = _counts(values)
    # Small numbers beside one or two near 255 are classes and their "ignore" values.
    numbered = counts[1:SHADE].any() and np.count_nonzero(counts[SHADE:]) <= 2
    blurred = _is_noisy_black_and_white(counts) or _has_soft_edges(values, counts)
    return _black_or_white(values) if blurred and not numbered else values


def _black_or_white(values: np.ndarray) -> np.ndarray:
    return (values > WHITE // 2).astype(np.uint8) * np.uint8(WHITE)


def _is_noisy_black_and_white(counts: np.ndarray) -> bool:
    between, middle = counts[SHADE:-SHADE].sum(), counts[3 * SHADE : 5 * SHADE].sum()
    nearly_white = counts[-SHADE:-1].any()
    return bool(nearly_white and between < 0.05 * counts.sum() and middle <= 0.6 * between)


def _has_soft_edges(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether several greys occur, and hardly ever as a flat 3×3 patch."""
    greys = counts[SHADE:-SHADE]
    if np.count_nonzero(greys) < 3 or greys.sum() > values.size / 2:
        return False
    across = (values[:, :-2] == values[:, 1:-1]) & (values[:, 2:] == values[:, 1:-1])
    centre = values[1:-1, 1:-1]
    flat = across[:-2] & across[1:-1] & across[2:]
    flat &= (values[:-2, 1:-1] == centre) & (values[2:, 1:-1] == centre)
    return bool(_counts(centre[flat])[1:-SHADE].sum() <= 0.01 * greys.sum())
