"""A decoded picture as a viewer shows it, made in strips so that no step copies all of it."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms

Turn = Image.Transpose | None
Change = Callable[[Image.Image], Image.Image]

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What sets a picture upright, by its EXIF orientation."""
QUARTER_TURNS = [TURNS[orientation] for orientation in (5, 6, 7, 8)]
GAP = 2
"""Averaging whole blocks of pixels is quick, and stops at this many times the wanted size."""

_FROM_THE_END = [TURNS[orientation] for orientation in (3, 4, 7, 8)]
_STRIP_PIXELS = 2**20


def fitting(size: tuple[int, int], side: int | None) -> tuple[int, int]:
    """A size, reduced if need be to fit a square. `thumbnail` can leave a strip no height."""
    scale = min(1, side / max(size)) if side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def strips(
    picture: Image.Image, turn: Turn = None, multiple: int = 1
) -> Iterator[tuple[int, Image.Image]]:
    """The turned picture from the top down, each strip after the number of its first row."""
    width, height = _turned_size(picture, turn)
    rows = max(1, _STRIP_PIXELS // width // multiple) * multiple
    for top in range(0, height, rows):
        start, end = top, min(top + rows, height)
        if turn in _FROM_THE_END:
            start, end = height - end, height - start
        box = (start, 0, end, width) if turn in QUARTER_TURNS else (0, start, width, end)
        strip = picture.crop(box)
        yield top, strip if turn is None else strip.transpose(turn)


def viewed(picture: Image.Image, turn: Turn, max_side: int | None) -> Image.Image:
    """The picture turned, in sRGB, on white, and within a square of `max_side`."""
    profile, eight_bit = picture.info.get("icc_profile"), _eight_bit(picture)
    width, height = whole = _turned_size(picture, turn)
    if (size := fitting(whole, max_side)) == whole:
        parts = strips(picture, turn)
        return _joined(((top, _flat(eight_bit(part), profile)) for top, part in parts), height)
    across, down = (max(1, old // new // GAP) for old, new in zip(whole, size, strict=True))
    parts = strips(picture, turn, down)
    rough = _joined(
        ((top // down, eight_bit(part).reduce((across, down))) for top, part in parts),
        -(-height // down),
    )
    box = (0, 0, width / across, height / down)
    return _flat(rough.resize(size, Image.Resampling.BILINEAR, box), profile)


def _turned_size(picture: Image.Image, turn: Turn) -> tuple[int, int]:
    return (picture.height, picture.width) if turn in QUARTER_TURNS else picture.size


def _joined(parts: Iterator[tuple[int, Image.Image]], height: int) -> Image.Image:
    _, first = next(parts)
    whole = first if first.height == height else first.crop((0, 0, first.width, height))
    for top, part in parts:
        whole.paste(part, (0, top))
    return whole


def _eight_bit(picture: Image.Image) -> Change:
    """What puts its strips in mode L, LA, RGB, RGBA, CMYK or LAB, with transparency as alpha."""
    if picture.mode[0] in "IF":
        return _grey_levels(picture)
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data:
        mode += "A"
    return lambda strip: strip if strip.mode in (mode, "CMYK", "LAB") else strip.convert(mode)


def _grey_levels(picture: Image.Image) -> Change:
    """Deep grey values stay on their nominal scale if they use it, and are otherwise stretched."""
    white = 1.0 if picture.mode == "F" else 65535.0
    low, high = np.inf, -np.inf
    for _, strip in strips(picture):
        levels = np.asarray(strip).astype(np.float32)
        finite = np.isfinite(levels)
        low = float(levels.min(where=finite, initial=low))
        high = float(levels.max(where=finite, initial=high))
    if low >= high or (low >= 0 and white / 4 <= high <= white):
        low, high = 0.0, white

    def scaled(strip: Image.Image) -> Image.Image:
        values = np.asarray(strip)
        levels = np.nan_to_num(values.astype(np.float32), nan=low, posinf=high, neginf=low)
        levels = (levels - low) * (255 / (high - low))
        grey = Image.fromarray(levels.clip(0, 255).round().astype(np.uint8))
        if "transparency" in picture.info:
            grey.putalpha(Image.fromarray(values != picture.info["transparency"]))
        return grey

    return scaled


def _flat(picture: Image.Image, profile: bytes | None) -> Image.Image:
    colours = _srgb(picture, profile)
    if not picture.has_transparency_data:
        return colours
    white = Image.new("RGB", picture.size, "white")
    return Image.composite(colours, white, picture.getchannel("A"))


def _srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """The colours in sRGB. A broken profile is ignored, as viewers ignore it."""
    if profile:
        colours = picture.convert(picture.mode[:-1]) if picture.mode[-1] == "A" else picture
        with suppress(ImageCms.PyCMSError):
            converted = ImageCms.profileToProfile(
                colours, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            if converted:
                return converted
    return picture.convert("RGB")
