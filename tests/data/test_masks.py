import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from bpca import BpcaError
from bpca.data.masks import load_mask, mask_png, mask_values

RADIUS = np.hypot(*(np.indices((120, 160)) - 60))
CLASSES = np.select([RADIUS < 30, RADIUS < 33], [0, 2], 1).astype(np.uint8)
ON_DISK = CLASSES + 1
OBJECT = RADIUS < 30
WHITE = OBJECT * np.uint8(255)


def saved(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def with_palette(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(np.array(colours, np.uint8).tobytes())
    return picture


THREE_CLASSES = {
    "as written here": lambda: mask_png(CLASSES),
    "grey as RGB": lambda: saved(Image.fromarray(ON_DISK).convert("RGB")),
    "with alpha": lambda: saved(Image.fromarray(ON_DISK).convert("RGBA")),
    "grey with alpha": lambda: saved(Image.fromarray(ON_DISK).convert("LA")),
    "colour palette": lambda: saved(with_palette(ON_DISK, np.eye(4, 3) * 255)),
    "renumbered palette": lambda: saved(with_palette(2 - CLASSES, [[3] * 3, [2] * 3, [1] * 3])),
    "16 bits": lambda: saved(ON_DISK.astype(np.uint16)),
    "16 bits, widened": lambda: saved(ON_DISK.astype(np.uint16) * 257),
    "floats": lambda: saved(ON_DISK.astype(np.float32), "TIFF"),
    "GIF": lambda: saved(ON_DISK, "GIF"),
    "from 0": lambda: saved(CLASSES),
}
TWO_CLASSES = {
    "8 bits": lambda: saved(WHITE),
    "0 and 1": lambda: saved(OBJECT.astype(np.uint8)),
    "one colour": lambda: saved(np.dstack([WHITE // 2, WHITE * 0, WHITE * 0])),
    "black paint": lambda: saved(np.dstack([WHITE * 0] * 3 + [WHITE])),
    "clear white ground": lambda: saved(np.dstack([WHITE | 255] * 3 + [WHITE])),
    "blank palette": lambda: saved(with_palette(OBJECT.astype(np.uint8), [[0] * 3] * 2)),
    "1 bit": lambda: saved(OBJECT),
    "16 bits": lambda: saved(WHITE.astype(np.uint16) * 257),
    "JPEG": lambda: saved(Image.fromarray(WHITE).convert("RGB"), "JPEG"),
    "soft edges": lambda: saved(Image.fromarray(WHITE).filter(ImageFilter.GaussianBlur(0.7))),
    "clear layer": lambda: saved(np.dstack([WHITE, WHITE * 0, WHITE * 0, WHITE])),
}


@pytest.mark.parametrize("form", THREE_CLASSES)
def test_a_trimap_reads_the_same_however_it_was_saved(form):
    mask = load_mask(THREE_CLASSES[form]())
    assert mask.dtype == np.uint8
    np.testing.assert_array_equal(mask, CLASSES)


@pytest.mark.parametrize("form", TWO_CLASSES)
def test_white_is_the_pet_and_black_its_background(form):
    assert (load_mask(TWO_CLASSES[form]()) != np.where(OBJECT, 0, 1)).sum() <= 8


def recoded(*values):
    return np.array(values, np.uint8)[CLASSES]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (saved(recoded(1, 0, 2)), "values 0, 1, 2, so"),
        (saved(recoded(255, 0, 128)), "values 0, 128, 255, so"),
        (saved(recoded(255, 0, 128), "JPEG"), "is a JPEG"),
        (saved(ON_DISK, "JPEG"), "is a JPEG"),
        (saved(np.dstack([WHITE, WHITE, 255 - WHITE])), "classes are unclear"),
        (saved(np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype="u1")), "a photo"),
        (saved((RADIUS / 200).astype(np.float32), "TIFF"), "not all class numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unclear_mask_is_refused_with_its_values_and_the_fix(data, cause):
    with pytest.raises(BpcaError, match=rf"^mine\.png .*{cause}.*PNG"):
        load_mask(data, name="mine.png")


def test_a_black_mask_is_all_background_and_a_white_one_all_pet():
    assert (load_mask(saved(recoded(0, 0, 0))) == 1).all()
    assert (load_mask(saved(recoded(255, 255, 255))) == 0).all()


def test_255_beside_0_and_1_is_unlabelled():
    np.testing.assert_array_equal(load_mask(saved(recoded(1, 0, 255))), recoded(0, 1, 255))


@pytest.mark.parametrize("values", [(1, 0, 250), (64, 0, 255)])
def test_classes_near_black_or_white_are_not_taken_for_blur(values):
    np.testing.assert_array_equal(mask_values(saved(recoded(*values))), recoded(*values))


def test_raw_values_keep_their_base():
    for values in (recoded(7, 0, 255), CLASSES.astype(np.uint16) * 300):
        np.testing.assert_array_equal(mask_values(saved(values)), values)
    indices = recoded(2, 0, 1)
    np.testing.assert_array_equal(
        mask_values(saved(with_palette(indices, np.eye(3) * 99))), indices
    )
