"""How much memory Pillow's decoders take, judged from a file's header."""

from typing import Any

from PIL import ExifTags, Image

_A_PIXEL = {"WEBP": 15.5, "AVIF": 14, "HEIF": 7.3}
"""In bytes, as measured: these libraries make whole copies of their own."""
_A_LINE = 64  # Pointers, buffers and resampling weights, which matter in a very thin picture.


def decoded_bytes(picture: Image.Image) -> int:
    """What the pixels take once they are loaded."""
    each = 1 if picture.mode in ("1", "L", "P") else 2 if picture.mode.startswith("I;16") else 4
    return each * picture.width * picture.height + _A_LINE * sum(picture.size)


def decoder_bytes(picture: Any, stored_pixels: int) -> int:
    """What loading takes beside that. A JPEG's draft has fewer pixels than its file stores."""
    if picture.format in _A_PIXEL:
        return int((_A_PIXEL[picture.format] - 4) * stored_pixels)
    if picture.format in ("JPEG", "MPO") and picture.info.get("progressive"):
        samples = [across * down for _, across, down, _ in picture.layer]
        return 2 * stored_pixels * sum(samples) // max(samples)  # Every coefficient is kept.
    if picture.format == "TIFF":
        tags, names = picture.tag_v2, ExifTags.Base
        rows = tags.get(names.TileLength) or min(
            tags.get(names.RowsPerStrip) or picture.height, picture.height
        )
        strip = rows * tags.get(names.TileWidth, picture.width)
        turned = decoded_bytes(picture) if tags.get(names.Orientation, 1) != 1 else 0
        return strip * max(1, sum(tags.get(names.BitsPerSample, [8])) // 8) + turned
    return 0
