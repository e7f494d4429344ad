import errno
import io
import shutil

import numpy as np
import pytest
from PIL import Image

from bpca import BpcaError
from bpca.data import examples
from bpca.data.classification import decode_classes, list_classes
from bpca.data.mask_key import PET
from bpca.data.segmentation import checked, decode_pairs, list_masks, read_pair


def rewrite(path, change):
    values = np.array(Image.open(path))
    Image.fromarray(change(values)).save(path)


def with_corner(value):
    def change(values):
        values[0, 0] = value
        return values

    return change


def test_the_held_out_pictures_follow_from_their_names_and_never_train(pets):
    first = list_masks(pets).holding_out("validation")
    listing = pets / "annotations" / "trainval.txt"
    listing.write_text("\n".join(listing.read_text().splitlines()[::-1]))
    second = list_masks(pets.parent).holding_out("validation")
    names = [{s: [e.name for e in part] for s, part in x.splits.items()} for x in (first, second)]
    assert names[0] == names[1]
    assert [len(names[0][split]) for split in ("train", "validation", "test")] == [16, 4, 6]
    assert len({name for part in names[0].values() for name in part}) == 26


def test_the_card_counts_model_labelled_masks(pets):
    (pets / "annotations" / "model_labelled.txt").write_text("Cat_0\nCat_1\n")
    about = list_masks(pets).provenance()
    assert about["train"] == {"pictures": 20, "model_labelled": 2}
    assert about["test"]["model_labelled"] == 0
    assert "Parkhi" in about["credit"]


def test_the_official_pet_sets_bad_files_do_not_stop_training(pets):
    Image.open(pets / "images/Cat_1.jpg").convert("RGBA").save(pets / "images/Cat_1.jpg", "PNG")
    Image.open(pets / "images/Cat_2.jpg").save(pets / "images/Cat_2.jpg", "GIF")
    for stray in ("images/Cat_3.mat", "annotations/trimaps/._Cat_3.png"):
        (pets / stray).write_bytes(b"\0\5\26\7")
    for name in ("Cat_4", "Cat_25"):
        rewrite(pets / f"annotations/trimaps/{name}.png", lambda values: np.full_like(values, 2))
    listing = checked(list_masks(pets))
    assert listing.about["left_out"] == ["Cat_4"]
    assert (len(listing.splits["train"]), len(listing.splits["test"])) == (19, 6)


def test_every_unusable_file_is_named_at_once_in_any_split(pets):
    (pets / "images/Cat_1.jpg").write_bytes((pets / "images/Cat_1.jpg").read_bytes()[:700])
    rewrite(pets / "annotations/trimaps/Cat_24.png", with_corner(9))
    rewrite(pets / "annotations/trimaps/Cat_5.png", lambda values: values[:16])
    with pytest.raises(BpcaError, match="3 problems") as error:
        checked(list_masks(pets))
    for words in ("Cat_1.jpg is damaged", "Cat_24.png holds 9", "Cat_5.png is 32×16"):
        assert words in str(error.value)


def test_a_listed_file_that_is_missing_is_named(pets):
    (pets / "annotations/trimaps/Cat_7.png").unlink()
    with pytest.raises(BpcaError, match=r"Cat_7\.jpg has no mask"):
        list_masks(pets)
    (pets / "images/Cat_7.jpg").unlink()
    with pytest.raises(BpcaError, match=r"trainval\.txt lists Cat_7, whose picture is missing"):
        list_masks(pets)


def test_unpaired_and_doubled_files_are_named(own_masks):
    folder = own_masks()
    (folder / "masks/p1.png").rename(folder / "masks/lost.png")
    Image.open(folder / "images/p2.png").save(folder / "images/p2.jpg")
    with pytest.raises(BpcaError) as error:
        list_masks(folder)
    for words in ("p1.png has no mask", "lost.png has no picture", "share one name"):
        assert words in str(error.value)


@pytest.mark.parametrize(
    ("stored", "text", "classes", "values"),
    [
        ((0, 1, 2), "", ["class 0", "class 1", "class 2"], [0, 1, 2]),
        ((1, 2, 3), "\ufeffcell\r\n\r\nglass\r\nwall\r\n", ["cell", "glass", "wall"], [1, 2, 3]),
        ((1, 2, 3), "label\nbottle\ncap", ["label", "bottle", "cap"], [1, 2, 3]),
        ((255, 0, 0), "", ["class 0", "class 255"], [0, 255]),
        ((0, 1, 255), "", ["class 0", "class 1"], [0, 1]),
        (
            (0, 128, 255),
            "0 sky\n128 main road\n255 car",
            ["sky", "main road", "car"],
            [0, 128, 255],
        ),
    ],
)
def test_own_masks_may_number_their_classes_in_the_usual_ways(
    own_masks, stored, text, classes, values
):
    folder = own_masks(stored, ending="_mask")
    if text:
        (folder / "classes.txt").write_bytes(text.encode())
    listing = list_masks(folder)
    assert (listing.classes, list(listing.mask_values)) == (classes, values)
    example = listing.splits["train"][0]
    on_disk = np.array(Image.open(example.label.source))
    mask = read_pair(example, listing.mask_values)[1]
    assert mask.ravel().tolist() == [values.index(v) if v in values else 255 for v in on_disk.flat]


def test_a_stray_value_is_traced_to_its_file(own_masks):
    folder = own_masks()
    rewrite(folder / "masks/p3.png", with_corner(7))
    with pytest.raises(BpcaError, match=r"p3\.png holds 7"):
        list_masks(folder)
    (folder / "classes.txt").write_text("a\nb\nc\n")
    with pytest.raises(BpcaError, match=r"p3\.png holds 7, but the classes are 0, 1, 2"):
        checked(list_masks(folder))


def test_masks_of_one_class_are_refused(own_masks):
    with pytest.raises(BpcaError, match="2 to 255 classes"):
        list_masks(own_masks((1, 1, 1)))


def test_own_splits_are_kept(own_masks, tmp_path):
    for name, count in (("train", 5), ("val", 2), ("test", 3)):
        own_masks(count=count, folder=tmp_path / "own" / name)
    splits = list_masks(tmp_path / "own").holding_out("test").holding_out("validation").splits
    assert {split: len(part) for split, part in splits.items()} == {
        "train": 5,
        "validation": 2,
        "test": 3,
    }


def test_a_large_set_is_decoded_into_a_file_with_the_same_contents(pets, monkeypatch):
    listing = list_masks(pets)
    in_memory = decode_pairs(listing.splits["train"], PET, 32, 32)
    monkeypatch.setattr(examples, "_MEMORY_BYTES", 0)
    assert decode_pairs(listing.splits["train"], PET, 32, 32).digest() == in_memory.digest()


def test_a_full_temporary_folder_gives_a_message(pets, monkeypatch):
    class Full(io.RawIOBase):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(examples, "_MEMORY_BYTES", 0)
    monkeypatch.setattr(examples.tempfile, "TemporaryFile", Full)
    with pytest.raises(BpcaError, match=r"temporary folder.*No space left.*TMPDIR"):
        decode_pairs(list_masks(pets).splits["train"], PET, 32, 32)


def test_class_folders_take_a_trained_models_numbering(class_folders):
    assert list_classes(class_folders).classes == ["blue", "red"]
    test = list_classes(class_folders, ["red", "green", "blue"]).splits["test"]
    assert {(e.name.split("/")[1], e.label) for e in test} == {("red", 0), ("blue", 2)}
    with pytest.raises(BpcaError, match="knows no class blue"):
        list_classes(class_folders, ["red", "green"])


def test_class_folders_never_train_on_their_own_validation_pictures(class_folders):
    shutil.copytree(class_folders / "test", class_folders / "val")
    splits = list_classes(class_folders).holding_out("validation").splits
    folders = {split: {e.name.split("/")[0] for e in part} for split, part in splits.items()}
    assert folders == {"train": {"train"}, "validation": {"val"}, "test": {"test"}}


def test_class_folders_name_unreadable_and_loose_pictures(class_folders):
    (class_folders / "train/red/3.png").write_text("no picture")
    with pytest.raises(BpcaError, match=r"train/red/3\.png"):
        decode_classes(list_classes(class_folders).splits["train"], 32)
    (class_folders / "train/red/3.png").rename(class_folders / "train/3.png")
    with pytest.raises(BpcaError, match=r"train/3\.png has no class"):
        list_classes(class_folders)
