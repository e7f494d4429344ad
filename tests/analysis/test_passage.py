"""Every place where another network's maps shrink, with its windows and its fields."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import segmentation_models_pytorch as smp
import timm
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn
from torchvision import models

from bpca import POOLINGS, BpcaError, notebook
from bpca.analysis.passage import passage
from bpca.analysis.picture import Picture
from bpca.analysis.structure import retentions
from bpca.data.samples import load_sample
from bpca.pooling.places import Window
from bpca.views.feature_maps.figures import View, maps_sheet

DOG = Picture.of(load_sample("dog"), "dog")


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(1, 6, 5), nn.Conv2d(6, 16, 5)
        self.head = nn.Linear(400, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.first(x)), (2, 2))
        return self.head(F.max_pool2d(F.relu(self.second(x)), 2).view(-1, 400))


def resnet():
    return timm.create_model("resnet18", channels=(8, 16, 16, 32), num_classes=5)


def convnext():
    return timm.create_model("convnext_atto", depths=(1, 1, 1, 1), dims=(8, 8, 16, 16))


def googlenet():
    return models.googlenet(aux_logits=False, init_weights=False)


def classifier(*layers):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


KINDS = {
    resnet: "conv max conv conv conv conv conv conv",
    lambda: models.vgg.make_layers([4, "M"] * 5): "max max max max max",
    lambda: models.DenseNet(4, (1, 1, 1, 1), 8): "conv max avg avg avg",
    googlenet: "conv max max max max",
    convnext: "conv conv conv conv",
    lambda: smp.Unet(
        "resnet18", encoder_weights=None, encoder_depth=3, decoder_channels=(8, 8, 8)
    ): ("conv max conv conv"),
}


@pytest.mark.parametrize(
    "build", KINDS, ids=["resnet", "vgg", "densenet", "googlenet", "convnext", "smp"]
)
def test_every_place_is_a_block_and_max_pooling_repeats_the_networks_own(build, untrained):
    network = notebook.network(untrained(build), size=64)
    assert network.entry.untrained or not any("Norm" in repr(m) for m in network.predict.modules())
    steps = passage(network, DOG).steps
    assert " ".join(step.site.window.kind for step in steps) == KINDS[build]
    comparison = notebook.feature_maps(network, DOG)
    for step, *blocks in zip(steps, *(column.blocks for column in comparison.columns), strict=True):
        assert {b.after.shape for b in blocks} == {(len(step.before), *step.after.shape[1:])}
        if (kind := step.site.window.kind) != "conv":
            np.testing.assert_allclose(blocks[kind == "avg"].after, step.after, rtol=1e-5)
    assert all(row.diagram for row in maps_sheet(comparison, View("grid")).rows)


def test_a_strided_convolutions_inputs_are_pooled_on_its_windows(untrained):
    comparison = notebook.feature_maps(notebook.network(untrained(resnet), size=32), DOG, "max")
    block = comparison.columns[0].blocks[2]
    padded = np.pad(block.before, [(0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    windows = sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    np.testing.assert_array_equal(block.after, windows.max(axis=(3, 4)))
    [row] = maps_sheet(comparison, View(block=3)).rows
    assert row.diagram.caption.startswith("layer2.0.conv1: 3×3 convolution, stride 2, padding 1")
    assert "16 new channels" in row.diagram.caption and "8 channels" in row.note


def test_every_operator_fits_a_resnets_windows_and_random_weights_are_called_so(untrained):
    network = notebook.network(untrained(resnet), size=64, trained=True)
    for column in notebook.feature_maps(network, DOG, list(POOLINGS)).columns:
        learns = POOLINGS[column.pooling].learns
        assert ("untrained" in column.label) == learns == bool(column.notes)


def linear(model):
    """With positive weights and no choices, a cell's gradient reaches its whole field."""
    for layer in model.modules():
        for name, child in layer.named_children():
            if isinstance(child, nn.MaxPool2d):
                sizes = child.kernel_size, child.stride, child.padding, child.ceil_mode
                setattr(layer, name, nn.AvgPool2d(*sizes))
        if isinstance(layer, nn.Conv2d):
            nn.init.constant_(layer.weight, 1 / layer.weight[0].numel())
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.ones_(layer.weight)
    return model


def unpadded():
    padded = nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(2, 2, 3, 2, dilation=2, bias=False)
    return classifier(nn.Conv2d(3, 2, 5, bias=False), nn.AvgPool2d(3, 2), *padded)


@pytest.mark.parametrize(
    ("build", "size"),
    [(resnet, 320), (lambda: models.DenseNet(4, (1, 1, 1, 1), 8), 160), (unpadded, 48)],
)
def test_a_receptive_field_is_where_the_gradient_reaches(build, size, untrained):
    model, outputs = linear(untrained(build)), {}
    steps = passage(notebook.network(model, size=size), DOG).steps
    for site, *_ in steps:
        layer = model.get_submodule(site.name)
        layer.register_forward_hook(lambda _, __, out, n=site.name: outputs.update({n: out + 0}))
    images = torch.ones(1, 3, size, size, requires_grad=True)
    model(images)
    for site, *_ in steps:
        cell = outputs[site.name].shape[-1] // 2
        total = outputs[site.name][0, :, cell, cell].sum()
        [gradient] = torch.autograd.grad(total, images, retain_graph=True)
        reached = gradient.abs().sum(dim=(0, 1, 2)).nonzero()
        width, offset, step = site.field
        centre = (cell + 0.5) * step + offset
        assert reached.min() == round((centre - width / 2) * size)
        assert reached.max() + 1 == round((centre + width / 2) * size)


def test_fields_pass_a_norm_over_channels_and_end_at_one_over_the_map(untrained):
    def widths(model):
        steps = passage(notebook.network(model, size=64), DOG).steps
        return [step.site.field and round(step.site.field.width * 64) for step in steps]

    # A 4×4 stem; then, at each level, a 7×7 filter and a 2×2 one: 7 more cells.
    assert widths(untrained(convnext)) == [4, 4 + 7 * 4, 32 + 7 * 8, 88 + 7 * 16]
    assert widths(classifier(nn.MaxPool2d(2), nn.GroupNorm(1, 3), nn.MaxPool2d(2))) == [2, None]


def test_a_lenet_gets_grey_pictures_of_its_size_and_its_function_calls_are_places(untrained):
    network = notebook.network(untrained(LeNet))
    steps = passage(network, DOG).steps
    assert network.entry.size == 32
    assert [step.after.shape for step in steps] == [(6, 14, 14), (16, 5, 5)]
    assert [round(32 * step.site.field.width) for step in steps] == [6, 16]


def test_a_network_that_never_shrinks_says_so_and_can_be_explained(untrained):
    network = notebook.network(untrained(lambda: classifier(nn.Conv2d(3, 4, 3))), size=16)
    with pytest.raises(BpcaError, match="no pooling and no strided convolution"):
        notebook.feature_maps(network, DOG)
    assert notebook.explain(network, DOG, "saliency").map("saliency").shape == (16, 16)


def test_threads_that_share_a_network_get_their_own_maps(untrained):
    network = notebook.network(untrained(resnet), size=32, mean=0, std=1)
    pictures = [Picture.of(DOG.image.rotate(40 * n), "turned") for n in range(8)]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda picture: passage(network, picture), pictures))
    for picture, (steps, _) in zip(pictures, found, strict=True):
        assert len(steps) == 8
        np.testing.assert_array_equal(steps[0].before, picture.tensor(32))
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in network.predict.modules())


def test_structure_puts_each_pooled_cell_at_its_windows_centre():
    before = np.abs(np.arange(17, dtype=np.float32) - 4) * np.ones((1, 17, 1), np.float32)
    after, window = before[:, ::2, ::2], Window("max", (3, 3), (2, 2), (1, 1))
    assert retentions(before, [after], window)[0].structure == pytest.approx(1, abs=1e-6)
    assert retentions(before, [after])[0].structure < 0.9999
