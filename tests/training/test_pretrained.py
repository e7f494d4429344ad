import pytest
import torch

from bpca import BpcaError, load_checkpoint
from bpca.checkpoints import Card, read_tensors
from bpca.models import vgg
from bpca.models.classifier import VGGClassifier
from bpca.models.inference import for_inference
from bpca.models.vggunet import VGGUNet
from bpca.training import features
from bpca.training.evaluate import evaluate
from bpca.training.recipe import make_recipe
from bpca.training.result import PHASES, read_result
from bpca.training.train import load_data

CPU = torch.device("cpu")


def pictures(count, size):
    return torch.rand(count, 3, size, size, generator=torch.Generator().manual_seed(0))


def test_every_network_and_its_fast_copy_share_one_encoder(random_vgg):
    networks = [VGGUNet("max"), VGGClassifier("bpca", 5), for_inference(VGGUNet("avg")).network]
    assert len({network.blocks[4][0].weight.data_ptr() for network in networks}) == 1
    tuned = VGGClassifier("max", 5, unfrozen=1)
    assert tuned.blocks[4][0].weight.data_ptr() != networks[0].blocks[4][0].weight.data_ptr()
    assert {key.split(".")[1] for key in tuned.state_dict() if key.startswith("blocks")} == {"4"}


def test_calibration_gives_each_pooled_channel_the_mean_of_max_pooling(random_vgg):
    images, model = pictures(4, 32), VGGUNet("bpca")
    model.calibrate(images)
    for stages in zip(model.stages(images)[:3], VGGUNet("max").stages(images), strict=False):
        means = [stage.after.mean(dim=(0, 2, 3)) for stage in stages]
        torch.testing.assert_close(*means, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("unfrozen", range(4))
def test_a_phase_computes_from_kept_maps_what_the_whole_classifier_does(random_vgg, unfrozen):
    model, images = VGGClassifier("max", 5, unfrozen).eval(), pictures(1, 32)
    torch.nn.init.normal_(model.head.weight)
    kept = model.kept(model.stages(images))
    finished = model.finish([kept[level] for level in model.levels(unfrozen)])
    torch.testing.assert_close(finished, model(images))


@pytest.mark.parametrize("limit", [0, 2**30])
def test_kept_maps_belong_to_their_pictures_within_and_past_the_memory_limit(
    random_vgg, pets, monkeypatch, limit
):
    monkeypatch.setattr(features, "MEMORY_BYTES", limit)
    data = load_data(pets, make_recipe("vggunet", size=32))
    kept = features.Features(data, Card("vggunet", "max", {}, [], {}), CPU)
    for split, batch in (("train", [3, 1]), ("validation", [1, 0]), ("train", [1, 2, 3])):
        [maps] = kept.get(split, torch.tensor(batch), [3])
        expected = VGGUNet("max").stages(data.decoded[split].images[batch] / 255)[2].before
        assert (maps - expected).norm() < 0.02 * expected.norm()


def test_a_vgg_unet_stores_its_decoder_and_calibration_only(random_vgg, run, pets, tmp_path):
    card = run(pets, tmp_path, "bpca", "vggunet", epochs=3)
    assert card.history[-1]["loss"] < card.history[0]["loss"]
    parts = {key.split(".")[0] for key in read_tensors(tmp_path / "model.safetensors")}
    assert parts == {"pools", "laterals", "decoder", "ups", "head"}
    again = evaluate(load_checkpoint(tmp_path), pets, CPU, "validation").evaluation
    assert again.loss == pytest.approx(card.scores["validation"]["loss"], rel=0.1)


def test_the_classifier_trains_in_four_phases(random_vgg, run, class_folders, tmp_path):
    out, pretrained = tmp_path / "run", random_vgg[2][0].weight.clone()
    options = {"epochs": 3, "batch_size": 8, "phase_pictures": 8, "learning_rate": 0.002}
    card = run(class_folders, out, "bpca", "vgg16", **options)
    assert [row["phase"] for row in card.history] == ["warm-up"] * 2 + [*PHASES]
    assert [scores["test"]["accuracy"] for scores in card.scores["phases"].values()] == [1] * 4
    for count, phase in enumerate(PHASES):
        stored = read_tensors(out / phase / "model.safetensors")
        assert len({key.split(".")[1] for key in stored if key.startswith("blocks")}) == count
    loaded = load_checkpoint(out)
    assert (loaded.card.task, loaded.card.classes) == ("classification", ["blue", "red"])
    assert not torch.equal(loaded.model.blocks[2][0].weight.half(), pretrained.half())
    assert torch.equal(VGGUNet("max").blocks[2][0].weight, pretrained)
    again = evaluate(loaded, class_folders, CPU).evaluation
    assert again.names == read_result(out / "result.json").evaluation.names
    assert again.scores.accuracy == 1
    with pytest.raises(BpcaError, match="differs in: pooling"):
        run(class_folders, out, "avg", "vgg16", **options)


def test_a_missing_download_says_how_to_get_it(monkeypatch, pets):
    monkeypatch.setattr(vgg, "weights_path", lambda: None)
    for attempt in (lambda: VGGUNet("max"), lambda: load_data(pets, make_recipe("vggunet"))):
        with pytest.raises(BpcaError, match="bpca download vgg16"):
            attempt()
