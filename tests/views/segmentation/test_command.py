import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image


def test_the_mask_is_upright_and_finds_the_kitten(bpca, photo, tmp_path):
    status, _, _ = bpca("segment", photo, "--checkpoint", "unet-max", "--out", tmp_path / "out")
    mask = np.asarray(Image.open(tmp_path / "out/photo_mask.png"))
    assert status == 0
    assert mask.shape == (200, 300)
    assert set(np.unique(mask)) == {1, 2, 3}
    assert mask[100, 150] == 1 and mask[5, 5] == 2
    assert Image.open(tmp_path / "out/photo_overlay.jpg").size == (300, 200)


def test_bad_files_are_named_and_the_rest_are_still_done(bpca, photo, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:2000])
    (tmp_path / "empty").mkdir()
    inputs = [tmp_path / name for name in ("cut.jpg", "missing.png", "empty", "photo.jpg")]
    status, out, err = bpca("segment", *inputs, "--out", tmp_path / "out")
    assert status == 1
    assert "cut.jpg is damaged" in err and "missing.png" in err and "holds no pictures" in err
    assert "1 of 4" in out
    assert (tmp_path / "out/photo_mask.png").exists()


def test_inputs_with_one_stem_keep_their_own_outputs(bpca, tmp_path):
    widths = {"a/cat.png": 40, "b/CAT.jpg": 41, "b/cat-2.png": 42, "b/cat.png": 43}
    for name, width in widths.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (width, 30)).save(tmp_path / "in" / name)
    for _ in range(2):  # The second run finds the first one's outputs inside the folder.
        assert bpca("segment", tmp_path / "in", "--out", tmp_path / "in/out")[0] == 0
    masks = {p.name: Image.open(p).width for p in (tmp_path / "in/out").glob("*_mask.png")}
    assert masks == {
        "cat_mask.png": 40,
        "CAT-3_mask.png": 41,
        "cat-2_mask.png": 42,
        "cat-4_mask.png": 43,
    }


def test_an_input_is_never_overwritten(bpca, photo, tmp_path):
    own = shutil.copy(photo, tmp_path / "photo_mask.png")
    for inputs in ([photo, own], [tmp_path]):
        status, _, err = bpca("segment", *inputs, "--out", tmp_path)
        assert status == 1 and "another --out" in err
        assert own.read_bytes() == photo.read_bytes()


@pytest.mark.parametrize("name", ["photo_mask.png", "photo.png", "train/PHOTO_seg.png"])
def test_true_masks_are_neither_replaced_nor_mixed_with(bpca, photo, tmp_path, name):
    images, masks = tmp_path / "gt/images", tmp_path / "gt/masks"
    for folder in (images, (masks / name).parent):
        folder.mkdir(parents=True)
    shutil.copy(photo, images / "a.jpg")
    shutil.copy(photo, images / "photo.jpg")
    (masks / name).write_bytes(b"the true mask")
    status, _, err = bpca("segment", images, "--out", masks)
    assert status == 1 and "--overwrite" in err
    assert [path for path in masks.rglob("*") if path.is_file()] == [masks / name]
    assert (masks / name).read_bytes() == b"the true mask"
    assert bpca("segment", images, "--out", masks, "--overwrite")[0] == 0
    assert Image.open(masks / "photo_mask.png").size == (300, 200)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_a_name_that_is_not_utf8_is_segmented(bpca, photo, tmp_path):
    (tmp_path / "in").mkdir()
    for suffix in ("jpg", "png"):
        shutil.copy(photo, tmp_path / "in" / os.fsdecode(b"caf\xe9." + suffix.encode()))
    status, out, _ = bpca("segment", tmp_path / "in", "--out", tmp_path / "out")
    assert status == 0 and "caf\\xe9-2_mask.png" in out
    assert (tmp_path / "out" / os.fsdecode(b"caf\xe9_mask.png")).exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--checkpoint", "nothing"], "unet-bpca"),
        (["--checkpoint", "vgg16"], "classifies"),
        (["--device", "tpu"], "no device"),
    ],
)
def test_a_wrong_option_says_what_to_choose(bpca, photo, tmp_path, arguments, cause):
    status, _, err = bpca("segment", photo, "--out", tmp_path / "out", *arguments)
    assert status == 1 and cause in err
    assert not (tmp_path / "out").exists()
