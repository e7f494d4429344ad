import base64
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms

from bpca import BpcaError, load_image
from bpca.data import images

PHOTO = np.random.default_rng(0).integers(256, size=(12, 20, 3), dtype=np.uint8)
quickly = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def saved(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def pixels(data, **options):
    picture = load_image(data, **options)
    assert picture.mode == "RGB"
    return np.asarray(picture)


@quickly
@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))),
    st.sampled_from(["PNG", "BMP", "TIFF", "PPM"]),
)
def test_lossless_files_come_back_exactly(values, kind):
    np.testing.assert_array_equal(pixels(saved(values, kind)), values)


STORED = {
    1: PHOTO,
    2: PHOTO[:, ::-1],
    3: PHOTO[::-1, ::-1],
    4: PHOTO[::-1],
    5: PHOTO.swapaxes(0, 1),
    6: np.rot90(PHOTO),
    7: PHOTO[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(PHOTO, -1),
}


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_exif_orientation_ends_upright(orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(STORED[orientation].copy(), kind, exif=exif, lossless=True)
    np.testing.assert_array_equal(pixels(data), PHOTO)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(("side", "size"), [(None, (20, 12)), (10, (10, 6)), (3, (3, 2))])
def test_strips_give_what_pillow_gives_for_the_whole(monkeypatch, orientation, side, size):
    monkeypatch.setattr("bpca.data.pixels._STRIP_PIXELS", 100)
    exif = Image.Exif()
    exif[0x0112] = orientation
    whole = Image.fromarray(PHOTO).resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
    data = saved(STORED[orientation].copy(), exif=exif)
    np.testing.assert_array_equal(pixels(data, max_side=side), whole)


def test_deep_grey_has_one_scale_for_all_strips(monkeypatch):
    monkeypatch.setattr("bpca.data.pixels._STRIP_PIXELS", 1)
    values = np.array([[0], [4095], [1365]], np.uint16)
    assert pixels(saved(values))[:, 0, 0].tolist() == [0, 255, 85]


@quickly
@given(arrays(np.uint8, (3, 3, 4)))
def test_transparency_is_laid_on_white(values):
    alpha = values[..., 3:] / 255
    expected = values[..., :3] * alpha + 255 * (1 - alpha)
    np.testing.assert_allclose(pixels(saved(values)), expected, atol=1)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array([[0, 32896, 65535]], np.uint16), [0, 128, 255]),
        (np.array([[0, 1365, 4095]], np.uint16), [0, 85, 255]),
        (np.array([[0, 0.2, 1]], np.float32), [0, 51, 255]),
        (np.array([[-40, np.nan, 10]], np.float32), [0, 0, 255]),
    ],
)
def test_deep_grey_keeps_its_contrast(values, expected):
    assert pixels(saved(values, "TIFF"))[0, :, 0].tolist() == expected


def test_cmyk_and_first_frames():
    cyan = Image.new("CMYK", (2, 2), (255, 0, 0, 0))
    assert pixels(saved(cyan, "TIFF"))[0, 0].tolist() == [0, 255, 255]
    red, blue = (Image.new("RGB", (2, 2), colour) for colour in ("red", "blue"))
    assert pixels(saved(red, "GIF", save_all=True, append_images=[blue]))[0, 0].tolist() == [
        255,
        0,
        0,
    ]


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    red = Image.new("RGB", (2, 2), "red")
    np.testing.assert_allclose(pixels(saved(red, icc_profile=swapped))[0, 0], [0, 0, 255], atol=2)
    assert pixels(saved(red, icc_profile=b"nonsense"))[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_max_side_keeps_the_proportions(kind):
    assert load_image(saved(Image.new("RGB", (800, 400)), kind), max_side=100).size == (100, 50)


def test_the_content_decides_the_format(tmp_path):
    (path := tmp_path / "really a png.jpg").write_bytes(saved(PHOTO))
    np.testing.assert_array_equal(pixels(path), PHOTO)


RED_HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAVZtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAACJpbG9jAAAAAERAAAEAAQAAAAABegABAAAAAAAAAB0AAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAABAABo"
    "dmMxAAAAAA5waXRtAAAAAAABAAAA1mlwcnAAAAC3aXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEA"
    "GEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbqSSmubgIaDAgAAAMAyAAA"
    "AwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAABBwaXhpAAAAAAMI"
    "CAgAAAAXaXBtYQAAAAAAAAABAAEEgQIDBAAAACVtZGF0AAAAGSgBrxOA5qhw0//+JpR//Trnh+nl0tJ5v3w="
)


def test_heic_opens():
    np.testing.assert_allclose(pixels(RED_HEIC)[9, 9], [255, 0, 0], atol=4)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("lost", [1, 2])
def test_a_jpeg_that_lacks_only_its_end_marker_opens_whole(progressive, lost):
    data = saved(PHOTO, "JPEG", progressive=progressive)
    np.testing.assert_array_equal(pixels(data[:-lost]), pixels(data))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"%PDF-1.7", "is not an image"),
        (lambda: saved(PHOTO)[:300], "is damaged"),
        (lambda: saved(PHOTO, "JPEG")[:-40], "is damaged"),
        (lambda: bytes(images.MAX_BYTES + 1), "25 MB"),
        (lambda: b"P5 11000 11000 255 ", "120 megapixels"),
        (lambda: b"P5 90000 90000 255 ", "120 megapixels"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_refusal_names_the_file_and_the_cause(make, cause):
    with pytest.raises(BpcaError, match=rf"^holiday\.jpg .*{cause}"):
        load_image(make(), name="holiday.jpg")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(BpcaError, match=r"Cannot read .*gone\.png"):
        load_image(tmp_path / "gone.png")


@quickly
@given(st.sampled_from(["PNG", "JPEG", "GIF", "WEBP"]), st.integers(30, 999), st.binary(max_size=8))
def test_a_damaged_file_gives_a_picture_or_our_error(kind, position, junk):
    data = bytearray(saved(PHOTO, kind))
    data[position % len(data) : position % len(data) + 4] = junk
    with suppress(BpcaError):
        assert load_image(bytes(data)).mode == "RGB"


def test_finding_pictures_skips_hidden_files_and_circles(tmp_path, monkeypatch):
    for name in ("b.PNG", "a/c.jpg", "a/._c.jpg", ".cache/d.jpg", "a/c.mat"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert images.find_images(tmp_path) == [tmp_path / "a/c.jpg", tmp_path / "b.PNG"]
    monkeypatch.setattr(images, "MAX_FILES", 4)
    with pytest.raises(BpcaError, match="over 4 files"):
        images.find_images(tmp_path)


@pytest.mark.parametrize(("size", "reduced"), [((9000, 3), (256, 1)), ((2, 900), (1, 256))])
def test_a_thin_strip_keeps_a_pixel_when_reduced(tmp_path, size, reduced):
    Image.new("RGB", size).save(tmp_path / "strip.png")
    assert load_image(tmp_path / "strip.png", max_side=256).size == reduced
