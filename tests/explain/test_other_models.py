"""Users' own models and pictures get the right map, or an error that names the cause."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torchvision import models

from bpca import BpcaError
from bpca.explain import METHODS, attribute, randomised
from bpca.models.unet import UNet

FEW = {"samples": 16, "steps": 4, "patch": 4, "grid": 2}
SECOND = torch.eye(4)[1]


class Around(nn.Module):
    def __init__(self, inner, run):
        super().__init__()
        self.inner, self.run = inner, run

    def forward(self, images):
        return self.run(self.inner, images)


@pytest.fixture
def net(untrained):
    return untrained(
        lambda: nn.Sequential(
            *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
            *(nn.Flatten(), nn.Linear(8, 4), nn.Softmax(1)),
        )
    )


@pytest.fixture
def image(rand):
    return (255 * rand(3, 12, 16)).round() / 255


def assert_same(found, expected, share=1e-3):
    spread = float(expected.max() - expected.min())
    assert spread > 0
    torch.testing.assert_close(found.double(), expected.double(), rtol=0, atol=share * spread)


def compiled_in_place(model):
    model.compile(backend="eager")
    return model


def compiled_forward(model):
    model.forward = torch.compile(model.forward, backend="eager")
    return model


@pytest.mark.parametrize(
    "wrap",
    [
        partial(torch.compile, backend="eager"),
        lambda model: nn.Sequential(torch.compile(model, backend="eager")),
        compiled_in_place,
        compiled_forward,
    ],
)
def test_a_compiled_model_is_copied_and_not_called(net, image, wrap):
    plain, compiled = copy.deepcopy(net), wrap(net).train()
    for method in ("grad-cam", "occlusion"):
        expected = attribute(plain, image, SECOND, method)
        assert_same(attribute(compiled, image, SECOND, method), expected)
    assert not net[1].running_mean.any() and net[1].training
    assert torch.equal(randomised(compiled)(image[None]), randomised(plain)(image[None]))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_model_is_left_alone_and_grad_cam_says_why_it_cannot_read_it(net, image):
    expected, scripted = attribute(net, image, SECOND, "saliency"), torch.jit.script(net).train()
    assert_same(attribute(scripted, image, SECOND, "saliency"), expected)
    assert scripted.training
    assert torch.allclose(randomised(scripted)(image[None]), randomised(net)(image[None]))
    with pytest.raises(BpcaError, match="TorchScript"):
        attribute(scripted, image, SECOND, "grad-cam")


@torch.no_grad()
def sure(net, image, margin):
    net[5].bias += margin * SECOND - net[:-1](image[None])[0]
    return net


@pytest.mark.parametrize("method", METHODS)
def test_a_saturated_softmax_gets_the_map_of_float64(net, image, method):
    expected = attribute(sure(net, image, 18).double(), image, SECOND, method, **FEW)
    assert net.float()(image[None])[0, 1] == 1
    assert_same(attribute(net, image, SECOND, method, **FEW), expected, 0.01)


@pytest.mark.parametrize("is_sigmoid", [False, True])
def test_past_float64_the_gradient_is_still_right_and_masking_is_refused(net, image, is_sigmoid):
    logits, inputs = sure(net, image, 50)[:-1], image[None].clone().requires_grad_()
    lead = logits(inputs)[0].double()
    rest = (-lead[1]).exp() if is_sigmoid else (lead[[0, 2, 3]] - lead[1]).exp().sum()
    expected = (torch.autograd.grad(-rest, inputs)[0][0] * image).mean(0)
    model = nn.Sequential(logits, nn.Sigmoid()) if is_sigmoid else net
    assert_same(attribute(model, image, SECOND, "gradient-input"), expected)
    with pytest.raises(BpcaError, match="logits"):
        attribute(model, image, SECOND, "occlusion")


@pytest.mark.parametrize("method", ["saliency", "grad-cam", "integrated-gradients", "lime"])
def test_a_saturated_softmax_written_by_hand_is_refused(net, image, method):
    model = Around(sure(net, image, 25)[:-1], lambda m, x: m(x).exp() / m(x).exp().sum(1, True))
    with pytest.raises(BpcaError, match="rounds to 1"):
        attribute(model, image, SECOND, method, samples=8)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("method", ["saliency", "occlusion"])
def test_half_precision_is_explained_in_float32(net, image, dtype, method):
    expected = attribute(copy.deepcopy(net.to(dtype)).float(), image, SECOND, method)
    with torch.autocast("cpu", dtype):
        assert_same(attribute(net, image, SECOND, method), expected)
    assert net[0].weight.dtype == dtype


@pytest.mark.parametrize(
    ("run", "target"),
    [
        (lambda m, x: {"aux": 1 - m(x), "out": m(x)}, SECOND),
        (lambda m, x: (x, m(x), None), SECOND),
        (lambda m, x: m(x).squeeze(), SECOND),
        (lambda m, x: m(x), SECOND[None]),
        (lambda m, x: m(x)[:, 1], torch.ones(1)),
        (lambda m, x: m(x)[:, 1], 1),
        (lambda m, x: m(x.mul_(2) / 2), SECOND),
    ],
)
@pytest.mark.parametrize("method", ["gradient-input", "occlusion", "grad-cam"])
def test_outputs_of_other_forms(net, image, run, target, method):
    expected = attribute(net, image, SECOND, method)
    assert_same(attribute(Around(net, run), image, target, method), expected)


def test_pictures_of_other_forms(net, image):
    expected = attribute(net, image, SECOND, "gradient-input")
    pixels = (255 * image).round().byte().permute(1, 2, 0).numpy()
    flipped = np.ascontiguousarray(pixels[..., ::-1])[..., ::-1]
    for form in (image[None], pixels, pixels / 255, flipped, Image.fromarray(pixels)):
        assert_same(attribute(net, form, SECOND, "gradient-input"), expected)


def test_a_model_made_in_inference_mode(net, image):
    with torch.inference_mode():
        served = copy.deepcopy(net)
    assert_same(*(attribute(each, image, SECOND, "saliency") for each in (served, net)))


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (lambda m, x: (m(x), m(x)), "tuple with 2 tensors"),
        (lambda m, x: m[4:](torch.no_grad()(m[:4])(x)), "no_grad"),
        (lambda m, x: m(x[:, :2]), r"fails on a batch of shape \(1, 3, 12, 16\)"),
        (lambda m, x: m(x) * torch.nan, "NaN"),
        (lambda m, x: m(x).half(), "float16"),
    ],
)
@pytest.mark.parametrize("method", ["saliency", "integrated-gradients", "grad-cam"])
def test_what_cannot_be_explained_names_its_cause(net, image, run, cause, method):
    with pytest.raises(BpcaError, match=cause):
        attribute(Around(net, run), image, SECOND, method)


def by_hook(model, image, target, name, planes=lambda values: values[0]):
    """Grad-CAM as its paper has it, at a named layer."""
    kept = []
    layer = model.get_submodule(name)
    with layer.register_forward_hook(lambda _m, _in, out: kept.append(out) or out.clone()):
        score = (model(image[None].requires_grad_())[0] * target).sum() / target.sum()
    weights = planes(torch.autograd.grad(score, kept[0])[0]).mean((1, 2), keepdim=True)
    coarse = (weights * planes(kept[0])).sum(0).relu().detach()
    return F.interpolate(coarse[None, None], image.shape[1:], mode="bilinear")[0, 0]


def vit():
    network = models.VisionTransformer(64, 16, 2, 2, 16, 16, num_classes=4)
    nn.init.normal_(network.heads.head.weight)
    return network


def last_axis(values):
    return values[0].permute(2, 0, 1)


CLASSIFIERS = {
    "residual": (
        lambda: models.ResNet(models.resnet.BasicBlock, [1] * 4, 4),
        ("layer4", lambda values: values[0]),
    ),
    "dense": (
        lambda: models.DenseNet(4, (2, 2), 8, num_classes=4),
        ("features", lambda values: values[0]),
    ),
    "swin": (
        lambda: models.SwinTransformer([4, 4], 16, [1, 1], [2, 2], [4, 4], num_classes=4),
        ("norm", last_axis),
    ),
    "vit": (
        vit,
        ("encoder.layers.encoder_layer_1.ln_1", lambda values: values[0, 1:].T.view(16, 4, 4)),
    ),
}


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_grad_cam_reads_a_classifiers_last_feature_maps(untrained, rand, kind):
    build, (name, planes) = CLASSIFIERS[kind]
    model, image = untrained(build), rand(3, 64, 64 if kind == "vit" else 96)
    maps = [by_hook(model, image, target, name, planes) for target in torch.eye(4)]
    best = max(range(4), key=lambda index: maps[index].std())
    for layer in (None, name):
        assert_same(
            attribute(model, image, torch.eye(4)[best], "grad-cam", layer=layer), maps[best]
        )


def test_tokens_that_the_score_does_not_read_are_refused(untrained, rand):
    with pytest.raises(BpcaError, match="class token"):
        attribute(untrained(vit), rand(3, 64, 64), SECOND, "grad-cam", layer="encoder.ln")


def test_grad_cam_reads_a_segmenter_at_its_waist(untrained, rand):
    model, image = untrained(lambda: UNet("max", 4)), rand(3, 64, 64)
    targets = torch.eye(3)[..., None, None].expand(3, 3, 64, 64)
    maps = [by_hook(model, image, target, "bottleneck") for target in targets]
    best = max(range(3), key=lambda index: maps[index].std())
    assert_same(attribute(model, image, targets[best], "grad-cam"), maps[best])


def test_grad_cam_reads_a_sum_of_branches_that_is_no_module(untrained, rand):
    layers = untrained(lambda: nn.ModuleList([nn.Conv2d(3, 4, 1), nn.Conv2d(4, 4, 1)]))

    def summed(m, x):
        trunk = m[0](x)
        return trunk + m[1](trunk)

    image, model = rand(3, 8, 8), Around(layers, lambda m, x: summed(m, x).mean((2, 3)))
    sums = summed(layers, image[None])[0].detach()
    best = int(sums.relu().std((1, 2)).argmax())
    assert_same(attribute(model, image, torch.eye(4)[best], "grad-cam"), sums[best].relu() / 64)
