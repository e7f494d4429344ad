"""Read any ordinary picture file as a viewer would show it: upright, in sRGB, on white."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from bpca import memory
from bpca.data.decoders import decoded_bytes, decoder_bytes
from bpca.data.pixels import GAP, QUARTER_TURNS, TURNS, Turn, fitting, strips, viewed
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
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_TURN, _FULL_SIZE = "quarter_turn", "full_size"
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

    def copy_bytes(picture: Image.Image) -> int:
        pixels = picture.width * picture.height
        return 4 * (min(pixels, (2 * GAP * max_side) ** 2) if max_side else pixels)

    with memory.room():
        picture, turn = _stored(source, name or file_name(source), copy_bytes, max_side)
        flat = viewed(picture, turn, max_side)
    width, height = picture.info[_FULL_SIZE]
    flat.info = {_TURN: turn} if turn in QUARTER_TURNS else {}
    if max_side:
        flat.info[_FULL_SIZE] = (height, width) if turn in QUARTER_TURNS else (width, height)
    return flat


def full_size(picture: Image.Image) -> tuple[int, int]:
    """The upright size of the file that a picture was loaded, or reduced, from."""
    return picture.info.get(_FULL_SIZE, picture.size)


def quarter_turn(picture: Image.Image) -> Image.Transpose | None:
    """How a loaded picture was set upright, if that swapped its width and height."""
    turn = picture.info.get(_TURN)
    return turn if isinstance(turn, Image.Transpose) else None


def within(picture: Image.Image, side: int) -> Image.Image:
    """The picture, reduced if need be to fit a square."""
    if (size := fitting(picture.size, side)) == picture.size:
        return picture
    reduced = picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=GAP)
    reduced.info[_FULL_SIZE] = full_size(picture)
    return reduced


def file_name(source: Source) -> str:
    """What a message calls a file."""
    return "The file" if isinstance(source, bytes) else readable(Path(source).name or Path(source))


def open_upright(
    source: Source, name: str, work_bytes: Callable[[Image.Image], int]
) -> Image.Image:
    """A file's first frame, decoded and upright, in its own mode.

    Call it inside a `memory.room`. `work_bytes` says from the header what the caller will need.
    """
    picture, turn = _stored(source, name, work_bytes)
    if turn is None:
        return picture
    upright = picture.transpose(turn)
    upright.format = picture.format
    return upright


def _stored(
    source: Source,
    name: str,
    work_bytes: Callable[[Image.Image], int],
    max_side: int | None = None,
) -> tuple[Image.Image, Turn]:
    """A file's first frame, and what sets it upright. Failures become `BpcaError`."""
    data, turn = read_bytes(source, name), None
    try:
        picture = _decode(data, name, work_bytes, max_side)
        with suppress(Exception):  # A viewer shows a picture whose EXIF block is broken.
            turn = TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except BpcaError:
        raise
    except Image.DecompressionBombError:
        raise BpcaError(f"{name} has too many pixels; {_TOO_MANY_PIXELS}") from None
    except Exception as error:  # Decoders raise anything from SyntaxError to RuntimeError.
        raise BpcaError(f"{name} is damaged or cut short. Copy or export it again.") from error
    return picture, turn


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

    colours = picture if picture.mode == "RGB" else picture.convert("RGB")
    small = colours.resize((size, size), Image.Resampling.BILINEAR)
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


def make_room(size: tuple[int, int], needed: int, name: str) -> None:
    """Wait for the bytes that a file needs, which stay taken until the caller's `room` ends."""
    if needed > memory.most():
        fits = int(size[0] * size[1] * memory.most() / needed / 10**6)
        raise BpcaError(
            f"{name} has {size[0]}×{size[1]} pixels, and this server has the memory for {fits} "
            "megapixels in a file of its kind. Save a smaller copy, or a plain JPEG or PNG."
        )
    with memory.room(needed):
        pass


def _decode(
    data: bytes, name: str, work_bytes: Callable[[Image.Image], int], max_side: int | None
) -> Image.Image:
    def loaded(contents: bytes) -> Image.Image:
        picture = _open(contents, name)
        width, height = picture.size
        if width * height > MAX_PIXELS:
            raise BpcaError(f"{name} has {width}×{height} pixels; {_TOO_MANY_PIXELS}")
        if max_side:
            shrink = max(1, max(width, height) / max_side)
            picture.draft(None, (max(1, int(width / shrink)), max(1, int(height / shrink))))
        beside = max(decoder_bytes(picture, width * height), work_bytes(picture))
        make_room((width, height), decoded_bytes(picture) + beside, name)
        picture.load()
        picture.info[_FULL_SIZE] = width, height
        return picture

    if not data.startswith(_JPEG_START):
        return loaded(data)
    with suppress(OSError):
        return loaded(data)
    # A JPEG that lacks only its end marker gives the same pixels whatever comes before one.
    body = data.removesuffix(_JPEG_END[:1])
    first = _digests(loaded(body + b"\0" * 64 + _JPEG_END))
    picture = loaded(body + b"\xa5" * 64 + _JPEG_END)
    if _digests(picture) != first:
        raise OSError("The JPEG is cut short.")
    return picture


def _digests(picture: Image.Image) -> list[bytes]:
    return [hashlib.sha256(strip.tobytes()).digest() for _, strip in strips(picture)]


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
