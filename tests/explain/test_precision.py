"""bfloat16 is used where it was tested and gains, or where it is asked for."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from bpca import BpcaError
from bpca.analysis import explanations, networks, trust, zones
from bpca.analysis.picture import Picture
from bpca.data.samples import load_sample
from bpca.explain import precision, stream
from bpca.explain.noise import correlations
from bpca.models import ARCHITECTURES

TESTED = [
    f"{name}-{pooling}"
    for name, architecture in ARCHITECTURES.items()
    if architecture.tested_in_bfloat16
    for pooling in networks.members(name)
]


@pytest.fixture(autouse=True)
def fast_hardware(monkeypatch):
    monkeypatch.setattr(precision, "has_fast_bfloat16", lambda _: True)


def kitten(network):
    return zones.predict(network, Picture.of(load_sample("kitten"), "kitten"))


def occlusion(model, image, tested=False, **options):
    request = {"occlusion": {"patch": 8} | options}
    *_, last = stream(model, image, [torch.tensor([1.0, 0])], request, tested_in_bfloat16=tested)
    return last.results["occlusion"]


@pytest.mark.parametrize("name", TESTED)
def test_a_tested_network_keeps_its_maps(name):
    subject = kitten(networks.load(networks.find(name), "cpu"))
    where = [zones.Zone(0), zones.Zone(1), zones.Zone(2), zones.Zone(0, "border")]
    options = {"patch": subject.side // 2, "stride": subject.side // 4}
    rounded, exact = (
        explanations.explain([subject], where, {"occlusion": options | {"precision": asked}})
        for asked in ("auto", "float32")
    )
    for pair in zip(rounded, exact, strict=True):
        low, full = (found.results["occlusion"] for found in pair)
        assert (low.precision, full.precision) == ("bfloat16", "float32")
        assert not torch.equal(low.maps, full.maps) and correlations(low.maps, full.maps) >= 0.999


def test_other_weights_swaps_and_other_architectures_are_not_tested(tiny):
    bundled = networks.load(networks.find("unet-max"), "cpu")
    others = [networks.load(networks.find(name), "cpu") for name in (tiny, "unetlike-max")]
    others.append(networks.swapped(bundled, "avg", calibrated=False))
    others.append(replace(bundled, entry=networks.find("vgg16")))
    assert bundled.tested_in_bfloat16 and not any(each.tested_in_bfloat16 for each in others)


def test_random_weights_stay_in_float32():
    subject = kitten(networks.load(networks.find("unet-avg"), "cpu"))
    found = trust.randomisation(subject, zones.Zone(0), {"occlusion": {"patch": subject.side}})
    assert [each.results["occlusion"].precision for each in found] == ["bfloat16", "float32"]


@pytest.mark.parametrize(
    ("asked", "tested", "fast", "used"),
    [
        ("auto", True, True, "bfloat16"),
        ("auto", True, False, "float32"),
        ("auto", False, True, "float32"),
        ("float32", True, True, "float32"),
        ("bfloat16", False, False, "bfloat16"),
    ],
)
def test_the_last_layer_is_always_float32(monkeypatch, untrained, rand, asked, tested, fast, used):
    monkeypatch.setattr(precision, "has_fast_bfloat16", lambda _: fast)
    model = untrained(lambda: nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.Flatten(), nn.Linear(16, 2)))
    seen = []
    for layer in model:
        layer.register_forward_hook(lambda _layer, _inputs, output: seen.append(output.dtype))
    image = rand(3, 16, 16)
    assert occlusion(model, image, tested, precision=asked).precision == used
    assert seen[-3:] == [getattr(torch, used)] * 2 + [torch.float32]
    model(image[None])
    assert seen[-3:] == [torch.float32] * 3


def test_a_model_that_cannot_run_in_bfloat16_says_so(formula, rand):
    double = nn.Sequential(nn.Flatten(), nn.Linear(192, 2)).double()
    for model in (double, formula(lambda x: x.mean((1, 2, 3)))):
        with pytest.raises(BpcaError, match="bfloat16"):
            occlusion(model, rand(3, 8, 8), precision="bfloat16")
