"""One set of pictures and masks, as each tool exports it, must read the same."""

import json
import os
import sys
import unicodedata

import numpy as np
import pytest
from PIL import Image, ImageDraw

from bpca import BpcaError
from bpca.data.datasets import open_dataset
from bpca.data.mask_key import PET, MaskKey
from bpca.data.segmentation import list_masks, read_pair

NAMES = ["background", "leaf", "stem"]
COLOURS = np.array([[0, 0, 0], [220, 30, 30], [128, 128, 128]], np.uint8)
LABEL_MAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nleaf:220,30,30::\n"
LABEL_MAP += "stem:128,128,128::\n"
SPLIT = ["train"] * 4 + ["val"] * 2


def boxes(number):
    """Each class's corners. Some pictures lack a class."""
    both = {1: (4 + number, 5, 24, 20), 2: (30, 28, 50, 40)}
    return {k: box for k, box in both.items() if k != number}


def truth(number):
    mask = np.zeros((48, 64), np.uint8)
    for k, (left, top, right, bottom) in boxes(number).items():
        mask[top : bottom + 1, left : right + 1] = k
    return mask


def save(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_bytes(content.encode())
    else:
        picture = Image.fromarray(content) if isinstance(content, np.ndarray) else content
        picture.save(path, **options)


def with_palette(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(np.array(colours, np.uint8).tobytes())
    return picture


def write(root, picture="images/p{n}.jpg", mask="masks/p{n}.png", form=truth, texts=None):
    for n, split in enumerate(SPLIT):
        save(root / picture.format(n=n, split=split), COLOURS[truth(n)])
        save(root / mask.format(n=n, split=split), form(n))
    for name, text in (texts or {}).items():
        save(root / name, text)


def shapes(number):
    def shape(k, left, top, right, bottom):
        corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
        kind, points = ("polygon", corners) if k == 1 else ("rectangle", corners[::-2])
        return {"label": NAMES[k], "points": points, "shape_type": kind}

    drawn = [shape(k, *box) for k, box in boxes(number).items()]
    return json.dumps({"version": "5.5.0", "shapes": drawn, "imageHeight": 48, "imageWidth": 64})


def renumbered(number, colours=COLOURS):
    held, indices = np.unique(truth(number), return_inverse=True)
    return with_palette(indices.astype(np.uint8), colours[held])


def read(root, trained=None):
    listing = list_masks(root, trained)
    return listing, [read_pair(e, listing.mask_values)[1] for e in listing.split("all")]


def assert_reads(root, expected=truth, trained=None):
    listing, masks = read(root, trained)
    np.testing.assert_array_equal(masks, [expected(n) for n in range(len(SPLIT))])
    return listing


LISTED = {"classes.txt": "\n".join(NAMES)}
VOC_LISTS = {
    "ImageSets/Segmentation/train.txt": "p0\np1\np2\np3\n",
    "ImageSets/Segmentation/val.txt": "p4\np5\n",
    "ImageSets/Segmentation/trainval.txt": "p0\np1\np2\np3\np4\np5\n",
}
VOC = "JPEGImages/p{n}.jpg", "SegmentationClass/p{n}.png"
PER_PICTURE = {
    f"p{n}_json/label_names.txt": "\n".join(["_background_", *(NAMES[k] for k in boxes(n))])
    for n in range(6)
}
LAYOUTS = {
    "splits inside": ("images/{split}/p{n}.jpg", "masks/{split}/p{n}.png", truth, LISTED),
    "splits outside": ("{split}/images/p{n}.jpg", "{split}/masks/p{n}_mask.png", truth, LISTED),
    "mmsegmentation": ("img_dir/{split}/p{n}.jpg", "ann_dir/{split}/p{n}.png", truth, LISTED),
    "ADE20K": ("images/{split}/p{n}.jpg", "annotations/{split}/p{n}.png", truth, LISTED),
    "Pascal VOC": (*VOC, lambda n: with_palette(truth(n), np.eye(3) * 99), VOC_LISTS | LISTED),
    "CVAT": (*VOC, lambda n: COLOURS[truth(n)], VOC_LISTS | {"labelmap.txt": LABEL_MAP}),
    "CVAT, optimised": (*VOC, renumbered, VOC_LISTS | {"labelmap.txt": LABEL_MAP}),
    "Roboflow": (
        "{split}/p{n}_jpg.rf.1f.jpg",
        "{split}/p{n}_jpg.rf.1f_mask.png",
        truth,
        {"train/_classes.csv": "Pixel Value, Class\n0, background\n1, leaf\n2, stem"},
    ),
    "LabelMe": ("{split}/p{n}.jpg", "{split}/p{n}.json", shapes, {}),
    "LabelMe, apart": ("images/{split}/p{n}.jpg", "labels/{split}/p{n}.json", shapes, {}),
    "LabelMe's export": (
        "p{n}_json/img.png",
        "p{n}_json/label.png",
        lambda n: renumbered(n, np.eye(3) * 99),
        PER_PICTURE,
    ),
    "labelme2voc": (*VOC, truth, {"class_names.txt": "_background_\nleaf\nstem"}),
    "letter cases": ("Images/{split}/P{n}.JPG", "MASKS/{split}/p{n}_Seg.PNG", truth, LISTED),
    "whole names": ("images/{split}/p{n}.jpg", "masks/{split}/p{n}.jpg.png", truth, LISTED),
    "Unicode forms": (
        unicodedata.normalize("NFD", "images/{split}/é{n}.jpg"),
        unicodedata.normalize("NFC", "masks/{split}/é{n}.png"),
        truth,
        LISTED,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_training_scoring_and_the_picker_read_each_layout_alike(tmp_path, layout):
    write(tmp_path / "export", *LAYOUTS[layout])
    listing = assert_reads(tmp_path)
    assert [name.strip("_") for name in listing.classes] == NAMES
    unsplit = layout in ("LabelMe's export", "labelme2voc")
    assert [len(part) for part in listing.splits.values()] == ([6] if unsplit else [4, 2])
    reordered = MaskKey(("Stem", "background", "leaf"), (1, 2, 3))
    assert_reads(tmp_path, lambda n: np.array([1, 2, 0])[truth(n)], reordered)
    dataset = open_dataset(tmp_path)
    assert dataset.mask_classes == listing.classes
    for n, item in enumerate(dataset.entries):
        np.testing.assert_array_equal(dataset.mask(item), truth(n))
        scored = dataset.true_mask(item).for_network(listing.mask_values)[0]
        np.testing.assert_array_equal(scored, truth(n))
    assert len(dataset.entries) == 6


@pytest.mark.parametrize(
    "text",
    [
        "name\nbackground\nleaf\nstem",
        "Class names:\nbackground\nleaf\nstem",
        "__ignore__\nbackground\nleaf\nstem",
        "leaf\nstem",
        "2,stem\n0,background\n1,leaf",
        "id;name\r\n0;background\r\n1;leaf\r\n2;stem\r\n;\r\n",
        'My plants\n"0","background"\n"1","leaf"\n"2","stem"',
        "background,0\nleaf,1\nstem,2",
        "0: background\n1: leaf\n2: stem\n255: void",
        "id,name,checked\n0.0,background,yes\n1.0,leaf,no\n2.0,stem,no",
        "1\tleaf\n2\tstem",
        "name,r,g,b\nbackground,0,0,0\nleaf,9,9,9\nstem,7,7,7",
    ],
)
def test_no_form_of_the_class_list_shifts_the_names(tmp_path, text):
    write(tmp_path, texts={"classes.txt": text})
    listing = list_masks(tmp_path)
    assert dict(zip(listing.mask_values, listing.classes, strict=True)) == dict(enumerate(NAMES))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Plants\nbackground\nleaf\nstem", "may be its header"),
        ("sky:0,0,?::\nleaf:1,2,3::\nstem:4,5,6::", "every line"),
        ("0,sky\nleaf\n2,stem", "every line"),
    ],
)
def test_an_unclear_class_list_is_refused(tmp_path, text, cause):
    write(tmp_path, texts={"classes.txt": text})
    with pytest.raises(BpcaError, match=cause):
        list_masks(tmp_path)


def leaves(number):
    return (truth(number) == 1).astype(np.uint8)


ODD_FILES = {
    "0 and 1": (leaves(0), leaves(0)),
    "0 and 255": (leaves(0) * 255, leaves(0)),
    "all white": (leaves(0) | 255, leaves(0) | 1),
    "white, optimised": (with_palette(leaves(0) | 1, [[0] * 3, [255] * 3]), leaves(0) | 1),
    "all clear": (Image.new("RGBA", (64, 48), (255, 255, 255, 0)), leaves(0) * 0),
    "painted on clear": (np.dstack([leaves(0) * v for v in (200, 0, 0, 255)]), leaves(0)),
}


@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("odd", ODD_FILES)
def test_one_odd_file_erases_no_object(tmp_path, odd, white):
    def expected(n):
        return leaves(n) if n else ODD_FILES[odd][1]

    write(tmp_path, form=lambda n: leaves(n) * white if n else ODD_FILES[odd][0])
    assert list(assert_reads(tmp_path, expected).mask_values) == [0, white]
    assert_reads(tmp_path, expected, MaskKey(("a", "b"), (0, 256 - white)))
    assert assert_reads(tmp_path, lambda n: 1 - expected(n), PET).mask_values.lacking == (2,)


@pytest.mark.parametrize(
    "form",
    [
        lambda n: truth(n) if n else leaves(n) * 255,
        lambda n: leaves(n) * 255 if n else truth(n),
        lambda n: leaves(n) * 255 if n else np.array([0, 255, 1], np.uint8)[truth(n)],
    ],
)
def test_white_objects_among_numbered_masks_are_refused_by_name(tmp_path, form):
    write(tmp_path, form=form)
    with pytest.raises(BpcaError, match=r"1 problem:\n.*p0\.png holds"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("stored", "values"),
    [((0, 8, 12), [0, 8, 12]), ((0, 128, 255), [0, 128, 255]), ((0, 1, 255), [0, 1])],
)
def test_values_need_not_count_up(tmp_path, stored, values):
    write(tmp_path, form=lambda n: np.array(stored, np.uint8)[truth(n)])
    indices = np.array([0, 1, 2 if len(values) == 3 else 255])
    assert list(assert_reads(tmp_path, lambda n: indices[truth(n)]).mask_values) == values


def test_colours_without_a_label_map_are_classes_that_a_card_keeps(tmp_path):
    write(tmp_path, form=lambda n: COLOURS[truth(n)])
    listing = assert_reads(tmp_path, lambda n: np.array([0, 2, 1])[truth(n)])
    trained = MaskKey.of_card(listing.classes, json.loads(json.dumps(listing.provenance())))
    assert_reads(tmp_path, lambda n: np.array([0, 2, 1])[truth(n)], trained)


def test_two_colours_that_never_share_a_picture_are_two_classes(tmp_path):
    paints = np.array([[200, 0, 0], [255, 255, 255]], np.uint8)
    write(tmp_path, form=lambda n: leaves(0)[..., None] * paints[n % 2])
    assert_reads(tmp_path, lambda n: leaves(0) * (1 + n % 2))


def test_a_network_is_not_scored_on_classes_of_other_names(tmp_path):
    write(tmp_path, texts=LISTED)
    with pytest.raises(BpcaError, match="classes are background, leaf, stem, and the network's"):
        read(tmp_path, MaskKey(("background", "stem", "flower"), (0, 1, 2)))


def test_soft_edges_are_black_or_white(tmp_path):
    big = Image.new("L", (256, 192))
    ImageDraw.Draw(big).ellipse((31, 30, 175, 150), fill=255)
    soft = np.asarray(big.reduce(4))
    write(tmp_path, form=lambda n: soft)
    assert_reads(tmp_path, lambda n: soft > 127)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_drawn_on_a_photos_stored_pixels_turns_with_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    save(tmp_path / "images/p.png", COLOURS[truth(0)], exif=exif)
    save(tmp_path / "masks/p.png", truth(0))
    listing = list_masks(tmp_path)
    picture, mask = read_pair(listing.split("all")[0], listing.mask_values)
    np.testing.assert_array_equal(picture, COLOURS[mask])
    np.testing.assert_array_equal(open_dataset(tmp_path).mask("p"), mask)


def test_pascal_voc_leaves_out_the_pictures_that_have_no_mask(tmp_path):
    write(tmp_path / "VOCdevkit/VOC2012", *VOC, texts=VOC_LISTS)
    save(tmp_path / "VOCdevkit/VOC2012/JPEGImages/other.jpg", COLOURS[truth(0)])
    assert assert_reads(tmp_path).classes[:3] == ["background", "aeroplane", "bicycle"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_names_that_are_not_utf8_become_text(tmp_path):
    name = os.fsdecode(b"caf\xe9")
    write(tmp_path / name, f"images/{name}{{n}}.jpg", f"masks/{name}{{n}}.png")
    listing = assert_reads(tmp_path / name).holding_out("validation")
    assert listing.about["name"] == "caf\\xe9"
    assert "caf\\xe90" in {example.name for example in listing.split("all")}
    np.testing.assert_array_equal(open_dataset(tmp_path / name).mask("caf\\xe90"), truth(0))
    folders = open_dataset(tmp_path / name / "images")
    assert folders.picture("caf\\xe90.jpg").size == (64, 48)
