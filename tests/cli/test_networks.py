"""`--checkpoint timm:NAME` and `FILE.py:NAME`, in every command that takes a network."""

import csv
import json
import os

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from bpca.analysis import networks
from bpca.data.images import load_image, to_tensor
from bpca.pooling.custom import load_object

NETS = """
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self, num_classes=2):
        super().__init__()
        self.mix = nn.Conv2d(3, num_classes, 1, bias=False)

    def forward(self, x):
        return F.max_pool2d(self.mix(x), 2).mean((2, 3))


class Masks(Net):
    def forward(self, x):
        return {"aux": x, "out": F.avg_pool2d(self.mix(x), 2)}


def loaded():
    net = Net()
    net.load_state_dict(torch.load(Path(__file__).with_name("w.pt")))
    return net


def seeded():
    torch.manual_seed(7)
    return Net()


def needy(width):
    return Net()
"""
RED_THEN_BLUE = {"mix.weight": torch.tensor([[4.0, 0, 0], [0, 0, 4]]).view(2, 3, 1, 1)}
PLAIN = "--size", 16, "--mean", 0, "--std", 1
OWN = "--checkpoint", "nets.py:Net", "--weights", "w.pt"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(networks, "_offered", {})
    (tmp_path / "nets.py").write_text(NETS)
    torch.save(RED_THEN_BLUE, "w.pt")
    for folder, colour in {"Deep_Red": "red", "blue": "blue"}.items():
        (tmp_path / "set" / folder).mkdir(parents=True)
        for side in (20, 30):
            Image.new("RGB", (side, side), colour).save(f"set/{folder}/{side}.png")


@pytest.fixture
def score(bpca):
    def run(*asked, classes="deep red,blue"):
        status, out, err = bpca("evaluate", "--data", "set", "--json", "--classes", classes, *asked)
        assert status == 0, err
        return json.loads(out)

    return run


def test_maps_are_those_of_the_file_with_the_mean_and_deviation_given(bpca, photo):
    feed = "--size", 16, "--mean", "0.1,0.2,0.3", "--std", "0.5"
    status, _, err = bpca("maps", photo, "--out", "o", *OWN, *feed)
    assert status == 0 and "16×16 with mean 0.1,0.2,0.3 and std 0.5,0.5,0.5" in err
    blue = 4 * (to_tensor(load_image(photo), 16)[2].numpy() - 0.3) / 0.5
    expected = blue.reshape(8, 2, 8, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(np.load("o/photo_maps.npz")["avg_block1"][1], expected, atol=1e-5)


def test_classes_are_matched_by_name_and_never_by_order(score, bpca, tmp_path):
    found = score(*OWN, *PLAIN)
    assert found["accuracy"] == 1 and found["loss"] == pytest.approx(np.log1p(np.exp(-4)), 1e-4)
    assert score(*OWN, classes="blue,deep red")["accuracy"] == 0
    (tmp_path / "names.txt").write_text("\ufeff1 blue\r\n0 deep red\r\n", encoding="utf-8")
    assert score(*OWN, classes="names.txt")["accuracy"] == 1
    status, _, err = bpca("evaluate", "--data", "set", *OWN)
    assert status == 1 and "no names" in err and "--classes" in err
    status, _, err = bpca("evaluate", "--data", "set", *OWN, "--classes", "green,blue")
    assert status == 1 and "knows no class Deep_Red" in err


def test_imagenets_classes_go_by_name_or_by_wordnet_id():
    from bpca.data.class_names import match_classes
    from bpca.models.zoo import imagenet_classes

    found = ["n01443537", "tiger_shark", "German shepherd", "tench, Tinca tinca"]
    assert match_classes(found, imagenet_classes()) == [1, 3, 235, 0]


@pytest.mark.parametrize(
    "held",
    [
        {"epoch": 3, "model_state_dict": RED_THEN_BLUE, "optimizer": {"state": {}}},
        {"module.mix.weight": RED_THEN_BLUE["mix.weight"].half()},
        {"state_dict": {"model.mix.weight": RED_THEN_BLUE["mix.weight"], "n": torch.ones(1)}},
    ],
)
def test_weights_open_as_training_scripts_save_them(held, score):
    expected = score(*OWN)
    torch.save(held, "w.pt")
    assert score(*OWN) == expected


class Runs:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("nets.py:Net --weights code.pt", "could run code"),
        ("nets.py:Net --weights cut.pt", "cut short"),
        ("nets.py:Net --weights cut.safetensors", "cut short"),
        ("nets.py:Net --weights nets.py", "nets.py"),
        ("nets.py:Net --weights none.pt", "no file of weights"),
        ("nets.py:Net --weights other.pt", "it lacks mix.weight; the network has no fc.weight"),
        ("nets.py:Net --weights w.pt --classes 3", "size mismatch for mix.weight"),
        ("nets.py:loaded --classes a,b,c", "gives 2 classes, but 3"),
        ("nets.py:Net --classes lost.txt", "no file lost.txt"),
        ("nets.py:Net --mean 124,116,104", "divide both by 255"),
        ("nets.py:Net --mean 0.5,0.5", "one or 3 numbers"),
        ("nets.py:Net --std wide", "takes numbers"),
        ("nets.py:Net --std 0", "above zero"),
        ("nets.py:Net --size 0", "from 1 to"),
        ("nets.py:Net --size 1", "--size"),
        ("nets.py:needy", "no arguments"),
        ("nets.py:Nett", "Nett"),
        ("timm:resnet81", "resnet18"),
        ("timm:resnet18.lost", "resnet18.a1_in1k"),
        ("unet-max --weights w.pt", "--weights describes one network"),
    ],
)
def test_what_cannot_be_opened_gets_a_message(asked, message, bpca, photo, tmp_path):
    torch.save({"mix.weight": Runs()}, "code.pt")
    torch.save({"fc.weight": torch.ones(1)}, "other.pt")
    for name in ("cut.pt", "cut.safetensors"):
        (tmp_path / name).write_bytes((tmp_path / "w.pt").read_bytes()[:200])
    status, _, err = bpca("maps", photo, "--out", "o", "--checkpoint", *asked.split())
    assert status == 1 and message in " ".join(err.split())
    assert not (tmp_path / "ran").exists() and not (tmp_path / "o").exists()


@pytest.fixture
def offline(monkeypatch, tmp_path):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


def test_timm_needs_the_hub_only_without_weights(offline, bpca, photo, untrained):
    asked = "explain", photo, "--out", "o", "--method", "saliency", "--no-fidelity"
    status, _, err = bpca(*asked, "--checkpoint", "timm:test_resnet")
    assert status == 1 and "Cannot download" in err and "--weights" in err
    status, _, err = bpca(*asked, "--checkpoint", "resnet18")
    assert status == 1 and "bpca download resnet18" in " ".join(err.split())
    model = untrained(lambda: timm.create_model("test_resnet", num_classes=3))
    save_file(model.state_dict(), "own.safetensors")
    status, _, err = bpca(
        *asked, "--checkpoint", "timm:test_resnet", "--weights", "own.safetensors"
    )
    assert status == 0 and "3 classes, given pictures of 160×160 with mean 0.5,0.5,0.5" in err


def test_a_network_is_untrained_unless_weights_were_loaded(score, bpca, photo, tmp_path):
    names = [
        score("--checkpoint", f"nets.py:{n}")["checkpoint"] for n in ("Net", "seeded", "loaded")
    ]
    assert names == ["nets.py:Net (untrained)", "nets.py:seeded (untrained)", "nets.py:loaded"]
    asked = photo, "--out", "o", "--checkpoint", "nets.py:Net", *PLAIN, "--format", "svg"
    assert bpca("maps", *asked)[0] == bpca("explain", *asked, "--method", "saliency")[0] == 0
    figures = [path.read_text("utf-8").lower() for path in (tmp_path / "o").glob("*.svg")]
    assert len(figures) == 2 and all("untrained" in figure for figure in figures)


def test_a_segmenter_is_told_by_its_output_and_its_masks_count_from_zero(bpca, score, tmp_path):
    truth = np.arange(32).repeat(32).reshape(32, 32) >= 16
    for folder in ("images", "masks"):
        (tmp_path / "pairs" / folder).mkdir(parents=True)
    Image.fromarray(np.uint8([[255, 0, 0], [0, 0, 255]])[truth * 1]).save("pairs/images/a.png")
    Image.fromarray(truth.astype(np.uint8)).save("pairs/masks/a.png")
    asked = "--checkpoint", "nets.py:Masks", "--weights", "w.pt", *PLAIN
    assert bpca("segment", "pairs/images", "--out", "o", *asked)[0] == 0
    np.testing.assert_array_equal(Image.open("o/a_mask.png"), truth)
    assert score(*asked, "--data", "pairs")["accuracy"] == 1
    status, _, err = bpca("segment", "pairs/images", "--out", "o", *OWN)
    assert status == 1 and "classifies whole pictures" in err


def test_with_several_networks_each_option_follows_its_own(bpca, tmp_path):
    (tmp_path / "b").mkdir()
    torch.save({"mix.weight": RED_THEN_BLUE["mix.weight"].flip(0)}, "b/w.pt")
    asked, rest = ["robustness", "--data", "set", "--out", "o"], ["--classes", "deep red,blue"]
    other = "--checkpoint", "nets.py:Net", "--weights", "b/w.pt"
    status, _, err = bpca(*asked, *OWN, *rest, *PLAIN, *other, *rest, "--change", "blur")
    assert status == 0 and "16×16" in err and "224×224" in err
    rows = csv.DictReader((tmp_path / "o/robustness.csv").read_text("utf-8-sig").splitlines())
    scores = {(row["network"], float(row["score"])) for row in rows}
    assert scores == {("nets.py:Net (w.pt)", 1), ("nets.py:Net (w.pt) #2", 0)}
    status, _, err = bpca(*asked, *rest, *OWN, *other)
    assert status == 1 and "after its own" in " ".join(err.split())


@pytest.mark.parametrize("page", ["feature-maps", "explanations", "segmentation", "robustness"])
def test_the_dashboard_opens_on_the_networks_named(page, bpca, finished_page, monkeypatch):
    from bpca.ui import launch

    monkeypatch.setattr(launch, "serve", lambda *_, **__: None)
    asked = "--checkpoint", "nets.py:Masks", *PLAIN, *OWN, *PLAIN
    assert bpca("dashboard", "--no-browser", *asked)[0] == 0
    app = finished_page(page, methods="saliency")
    chosen = [str(widget.value) for widget in (*app.selectbox, *app.multiselect)]
    assert any("nets.py:Masks (untrained)" in value for value in chosen)


@pytest.mark.parametrize("page", ["feature-maps", "explanations", "segmentation", "robustness"])
def test_no_link_can_name_code(page, open_page, tmp_path):
    (tmp_path / "trap.py").write_text("import os; os.mkdir('ran')\nNet = int")
    open_page(page, network="trap.py:Net", models="trap.py:Net", methods="saliency")
    with pytest.raises(ValueError, match="no checkpoint"):
        networks.find("trap.py:Net")
    assert not (tmp_path / "ran").exists()
    load_object("trap.py:Net")
    assert (tmp_path / "ran").exists()


def test_the_pages_offer_resnet18(offline, open_page):
    page = open_page("feature-maps", network="resnet18")
    assert "ResNet-18 is not" in page.info[0].value.replace("\\", "")
