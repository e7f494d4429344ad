"""Finding where a network's maps shrink."""

from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from torch import nn

from bpca import BPCAPool2d
from bpca.pooling.places import Window, find_places


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(1, 2, 3, stride=2, padding=1), nn.Conv2d(2, 3, 1)
        self.smooth, self.pool = nn.AvgPool2d(3, 1, 1), BPCAPool2d()

    def forward(self, maps):
        maps = F.max_pool2d(self.first(maps).relu_(), 2)
        maps = self.smooth(F.max_pool2d(self.second(maps), kernel_size=(3, 3), stride=2, padding=1))
        maps = self.pool(self.pool(maps))
        return F.avg_pool2d(maps, maps.shape[2:]).flatten(1)


def test_layers_and_calls_are_found_in_order_and_global_pooling_is_not():
    survey = find_places(LeNet(), torch.rand(1, 1, 64, 64))
    assert [(p.name, p.window, p.depth, p.shape_after[-1]) for p in survey.places] == [
        ("first", Window("conv", (3, 3), (2, 2), (1, 1)), 0, 32),
        ("max_pool2d", Window("max", (2, 2), (2, 2), (0, 0)), 1, 16),
        ("max_pool2d#2", Window("max", (3, 3), (2, 2), (1, 1)), 2, 8),
        ("smooth", Window("avg", (3, 3), (1, 1), (1, 1)), 2, 8),
        ("pool", Window("other", (2, 2), (2, 2), (0, 0)), 2, 4),
        ("pool#2", Window("other", (2, 2), (2, 2), (0, 0)), 2, 2),
    ]
    assert [p.name for p in survey.places if not p.window.shrinks] == ["smooth"]
    assert [p.name for p in survey.places if p.is_function] == ["max_pool2d", "max_pool2d#2"]
    assert survey.depth == 2 and survey.places[0].before is None


def test_maps_are_kept_as_they_were_before_layers_that_work_in_place():
    model, pictures = LeNet(), torch.randn(2, 1, 64, 64)
    (first, second, *_), output, _ = find_places(model, pictures, maps=True)
    assert first.before.equal(pictures) and first.after.equal(model.first(pictures))
    assert second.after.equal(F.max_pool2d(first.after.relu(), 2))
    torch.testing.assert_close(output, model(pictures))


def test_threads_that_share_a_model_get_their_own_maps_and_leave_it_alone():
    model = nn.Sequential(LeNet(), nn.BatchNorm1d(3))
    pictures = list(torch.rand(8, 1, 1, 64, 64))
    with ThreadPoolExecutor(4) as threads:
        surveys = list(threads.map(lambda one: find_places(model, one, maps=True), pictures))
    for survey, picture in zip(surveys, pictures, strict=True):
        assert len(survey.places) == 6 and survey.places[0].before.equal(picture)
    assert model.training and not model[1].running_mean.any()
    assert not any(layer._forward_hooks or layer._forward_pre_hooks for layer in model.modules())


def test_a_resnet():
    from torchvision import models

    with torch.device("meta"):
        survey = find_places(models.resnet18(), torch.empty(1, 3, 224, 224))
    later = [f"layer{n}.0.{layer}" for n in (2, 3, 4) for layer in ("conv1", "downsample.0")]
    assert [place.name for place in survey.places] == ["conv1", "maxpool", *later]
    assert survey.places[1].window.label == "3×3 max pooling, stride 2" and survey.depth == 20
