import io
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

from bpca import BpcaError, paths
from bpca.analysis import networks, segmentation
from bpca.analysis.picture import Picture
from bpca.cache import cached
from bpca.checkpoints import find_checkpoint
from bpca.data.images import load_image
from bpca.data.mask_key import PET, MaskKey
from bpca.data.masks import mask_png
from bpca.data.samples import load_sample
from bpca.draw.sheet_figure import draw
from bpca.views.segmentation.figures import segmentation_sheet

DOG = Picture.of(load_sample("dog").resize((150, 100)), "dog")


def with_mask(truth, name="mask.png", picture=DOG, key=PET):
    entries = [networks.find("unet-bpca")]
    mask = segmentation.own_mask(picture, mask_png(truth, key), name, entries)
    return segmentation.with_truth(picture, mask)


def predict(picture, *names):
    return segmentation.compare(picture, [networks.find(name) for name in names])


def test_scores_agree_with_scikit_learn():
    truth = np.random.default_rng(0).integers(3, size=(100, 150), dtype=np.uint8)
    [prediction] = predict(with_mask(truth), "unet-bpca")
    pair, scores = (truth.ravel(), prediction.mask((150, 100)).ravel()), prediction.scores
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert scores.iou == pytest.approx(metrics.jaccard_score(*pair, average=None))
    assert scores.dice == pytest.approx(metrics.f1_score(*pair, average="macro"))


def test_a_models_own_mask_shows_no_errors_and_anothers_does():
    truth = predict(DOG, "unet-max")[0].mask((150, 100))
    picture = with_mask(truth)
    errors = segmentation_sheet(picture, predict(picture, "unet-max", "unet-avg")).rows[-1]
    own, other = (np.asarray(panel.image) == 0 for panel in errors.panels)
    assert not own.any() and other.any()
    np.testing.assert_array_equal(np.asarray(errors.lead.image) == 0, other)


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(BpcaError, match=r"sideways\.png is 100×150"):
        with_mask(np.zeros((150, 100), np.uint8), "sideways.png")


@pytest.mark.parametrize(("pet", "ground"), [(255, 0), (1, 0), (1, 2)])
def test_a_two_class_mask_is_not_scored_on_a_border(pet, ground):
    is_pet = np.hypot(*(np.indices((128, 128)) - 64)) < 40
    square = Picture.of(DOG.image.resize((128, 128)), "dog")
    key = MaskKey(("pet", "ground"), (pet, ground))
    [prediction] = predict(with_mask(1 - is_pet, picture=square, key=key), "unet-bpca")
    assert (prediction.mask((128, 128)) == 2).any()
    said_pet = (prediction.probabilities[0] >= prediction.probabilities[1]).numpy()
    pair = is_pet.ravel(), said_pet.ravel()
    assert prediction.scores.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert prediction.scores.miou == pytest.approx(metrics.jaccard_score(*pair, average="macro"))
    assert "no border" in segmentation.notes([prediction])[0]


def test_unlabelled_pixels_are_no_errors():
    truth = predict(DOG, "unet-max")[0].mask((150, 100))
    truth[:30] = 3
    picture = with_mask(truth, key=MaskKey((*PET.names, "void"), (1, 2, 3, 255)))
    predictions = predict(picture, "unet-max")
    assert predictions[0].scores.accuracy == 1
    assert np.asarray(segmentation_sheet(picture, predictions).rows[-1].panels[0].image).all()


def test_a_cached_result_never_brings_another_visitors_name_credit_or_mask():
    @cached
    def holding(picture):
        return picture

    mask = with_mask(np.zeros((100, 150), np.uint8)).mask
    renamed = with_mask(np.zeros((100, 150), np.uint8), "secret.png").mask
    for about in [("a",), ("b",), ("b", None, "Ann"), ("b", mask), ("b", renamed)]:
        picture = Picture.of(DOG.image, *about)
        assert holding(picture) is picture


def test_a_users_run_is_listed_and_a_damaged_one_is_passed_over(monkeypatch, tmp_path):
    monkeypatch.setenv("BPCA_HOME", str(tmp_path))
    for name in ("mine", "broken"):
        (paths.runs() / name).mkdir(parents=True)
    shutil.copy(find_checkpoint("unet-bpca"), paths.runs() / "mine/model.safetensors")
    (paths.runs() / "broken/model.safetensors").write_bytes(b"not a checkpoint")
    listed = networks.catalogue("segmentation")
    assert "mine" in listed and "broken" not in listed
    compared = networks.across(listed["mine"].family, ["max", "bpca", "lp"])
    found = [(network.entry.name, network.origin) for network in compared]
    assert found == [("unet-max", "trained"), ("mine", "trained"), ("unet-max", "calibrated")]


def test_a_masks_file_is_the_commands_at_the_photos_upright_size(bpca, photo, tmp_path):
    assert bpca("segment", photo, "--checkpoint", "unet-max", "--out", tmp_path / "out")[0] == 0
    written = np.asarray(Image.open(tmp_path / "out" / "photo_mask.png"))
    [prediction] = predict(Picture.of(load_image(photo, max_side=200), "photo"), "unet-max")
    offered = np.asarray(Image.open(io.BytesIO(prediction.png())))
    assert offered.shape == written.shape == (200, 300) and (offered == written).mean() > 0.98


def test_the_figures_columns_line_up_without_a_true_mask():
    figure = draw(segmentation_sheet(DOG, predict(DOG, "unet-max", "unet-avg")), 0.5)
    assert len({text.get_position()[0] for text in figure.texts if text.get_text() == "Max"}) == 1
