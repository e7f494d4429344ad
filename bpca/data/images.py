"""Read any ordinary picture file as a viewer would show it: upright, in sRGB, on white."""

import io
import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from bpca.errors import BpcaError
from bpca.files import readable

if TYPE_CHECKING:
    from torch import Tensor

Source = str | os.PathLike[str] | bytes

MAX_BYTES = 25_000_000
MAX_PIXELS = 120_000_000
MAX_FILES = 250_000

_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jfif", ".mpo"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "AVIF": (".avif", ".avifs"),
    "GIF": (".gif",),
    "BMP": (".bmp",),
    "TIFF": (".tif", ".tiff"),
    "PPM": (".pbm", ".pgm", ".ppm"),
    "HEIF": (".heic", ".heif"),
}
IMAGE_SUFFIXES = tuple(suffix for suffixes in _FORMATS.values() for suffix in suffixes)

_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_JPEG_END = b"\xff\xd9"
_TURN = "quarter_turn"
_QUARTER_TURNS = {
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_MANY_PIXELS = f"the limit is {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."

# Pillow warns below our pixel limit, and about odd metadata that does no harm. These filters are
# set once, because `warnings.catch_warnings` is not safe between threads.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")


def load_image(source: Source, *, max_side: int | None = None, name: str = "") -> Image.Image:
    """The first frame of a file, given by its path or its bytes, as an upright RGB picture.

    With `max_side`, a larger picture is reduced to fit; a JPEG is then decoded at reduced size.
    `name` is what an error calls the file.
    """
    picture = open_upright(source, name or file_name(source), max_side)
    profile, turn = picture.info.get("icc_profile"), quarter_turn(picture)
    picture = _eight_bit(picture)
    if max_side:
        picture = within(picture, max_side)
    flat = _srgb(picture, profile)
    if picture.has_transparency_data:
        white = Image.new("RGB", flat.size, "white")
        flat = Image.composite(flat, white, picture.getchannel("A"))
    flat.info = {} if turn is None else {_TURN: turn}
    return flat


def quarter_turn(picture: Image.Image) -> Image.Transpose | None:
    """How a loaded picture was set upright, if that swapped its width and height."""
    turn = picture.info.get(_TURN)
    return turn if isinstance(turn, Image.Transpose) else None


def within(picture: Image.Image, side: int) -> Image.Image:
    """The picture, reduced if need be to fit a square. `thumbnail` can leave a strip no height."""
    if (scale := side / max(picture.size)) >= 1:
        return picture
    width, height = (max(1, round(length * scale)) for length in picture.size)
    return picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)


def file_name(source: Source) -> str:
    """What a message calls a file."""
    return "The file" if isinstance(source, bytes) else readable(Path(source).name or Path(source))


def open_upright(source: Source, name: str, max_side: int | None = None) -> Image.Image:
    """A file's first frame, decoded and upright, in its own mode. Failures become `BpcaError`."""
    data = read_bytes(source, name)
    try:
        picture = _decode(data, name, max_side)
        with suppress(Exception):  # A viewer shows a picture whose EXIF block is broken.
            turn = _QUARTER_TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
            picture.info[_TURN] = turn
            ImageOps.exif_transpose(picture, in_place=True)
    except BpcaError:
        raise
    except Image.DecompressionBombError:
        raise BpcaError(f"{name} has too many pixels; {_TOO_MANY_PIXELS}") from None
    except Exception as error:  # Decoders raise anything from SyntaxError to RuntimeError.
        raise BpcaError(f"{name} is damaged or cut short. Copy or export it again.") from error
    return picture


def find_images(
    folder: str | os.PathLike[str], suffixes: tuple[str, ...] = IMAGE_SUFFIXES
) -> list[Path]:
    """Every picture file under a folder, sorted, leaving out hidden files and folders."""
    if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on some impossible names
        raise BpcaError(f"There is no folder {folder}.")
    found: list[str] = []
    seen, entered = 0, set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in entered:  # a link that leads in a circle
            folders.clear()
            continue
        entered.add(real)
        seen += len(folders) + len(names)
        if seen > MAX_FILES:
            raise BpcaError(f"{folder} holds over {MAX_FILES:,} files. Choose a folder inside it.")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [f"{parent}/{name}" for name in names if is_image_name(name, suffixes)]
    return [Path(path) for path in sorted(found)]


def is_image_name(name: str, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> bool:
    """Whether a file name is that of a picture, and not hidden (as macOS's `._*` files are)."""
    return name.lower().endswith(suffixes) and not name.startswith(".")


def to_tensor(picture: Image.Image, size: int) -> "Tensor":
    """The whole picture squashed to (3, size, size) floats in [0, 1], antialiased."""
    import torch

    small = picture.convert("RGB").resize((size, size), Image.Resampling.BILINEAR)
    return torch.from_numpy(np.array(small)).permute(2, 0, 1).contiguous() / 255


def read_bytes(source: Source, name: str) -> bytes:
    """A file's contents, unless it is empty or over the limit."""
    if isinstance(source, bytes):
        data = source
    else:
        try:
            with Path(source).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise BpcaError(f"Cannot read {readable(Path(source))}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise BpcaError(
            f"{name} is over the limit of {MAX_BYTES // 10**6} MB. Save a smaller copy."
        )
    if not data:
        raise BpcaError(f"{name} is empty. Copy or export the picture again.")
    return data


def _decode(data: bytes, name: str, max_side: int | None) -> Image.Image:
    def loaded(contents: bytes) -> Image.Image:
        picture = _open(contents, name)
        width, height = picture.size
        if width * height > MAX_PIXELS:
            raise BpcaError(f"{name} has {width}×{height} pixels; {_TOO_MANY_PIXELS}")
        if max_side:
            shrink = max(1, max(width, height) / max_side)
            picture.draft(None, (max(1, int(width / shrink)), max(1, int(height / shrink))))
        picture.load()
        return picture

    try:
        return loaded(data)
    except OSError:
        if not data.startswith(b"\xff\xd8"):
            raise
        # A JPEG that lacks only its end marker gives the same pixels whatever comes before one.
        body = data.removesuffix(_JPEG_END[:1])
        first, second = (loaded(body + filler * 64 + _JPEG_END) for filler in (b"\0", b"\xa5"))
        if first.tobytes() != second.tobytes():
            raise
        return first


def _open(data: bytes, name: str) -> Image.Image:
    """Read the header only. The content decides the format, never the file's name."""
    with suppress(UnidentifiedImageError):
        return Image.open(io.BytesIO(data), formats=[f for f in _FORMATS if f != "HEIF"])
    if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS:
        from pi_heif import HeifImageFile

        return HeifImageFile(io.BytesIO(data))
    raise BpcaError(
        f"{name} is not an image, or its header is damaged. "
        "Use a JPEG, PNG, WebP, AVIF, GIF, BMP, TIFF or HEIC file."
    )


def _eight_bit(picture: Image.Image) -> Image.Image:
    """The picture in mode L, LA, RGB, RGBA, CMYK or LAB, with any transparency as alpha."""
    if picture.mode[0] in "IF":
        values = np.asarray(picture)
        grey = Image.fromarray(_grey_levels(values))
        if "transparency" in picture.info:
            grey.putalpha(Image.fromarray(values != picture.info["transparency"]))
        return grey
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data:
        mode += "A"
    return picture if picture.mode in (mode, "CMYK", "LAB") else picture.convert(mode)


def _grey_levels(values: np.ndarray) -> np.ndarray:
    """Deep grey values as uint8: on their nominal scale if they use it, otherwise stretched."""
    white = 1.0 if values.dtype.kind == "f" else 65535.0
    levels = values.astype(np.float32)
    finite = np.isfinite(levels)
    low = float(levels.min(where=finite, initial=np.inf))
    high = float(levels.max(where=finite, initial=-np.inf))
    if low >= high or (low >= 0 and white / 4 <= high <= white):
        low, high = 0.0, white
    np.nan_to_num(levels, copy=False, nan=low, posinf=high, neginf=low)
    levels -= low
    levels *= 255 / (high - low)
    return levels.clip(0, 255, out=levels).round(out=levels).astype(np.uint8)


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
