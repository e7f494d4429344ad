import pytest

from bpca.pooling import POOLINGS

LAYERS = """
import torch
import torch.nn.functional as F
from torch import nn


class Strided(nn.Module):
    def __init__(self, kernel_size=2):
        super().__init__()
        self.conv = nn.LazyConv2d(3, kernel_size, kernel_size)
        self.unused = nn.Parameter(torch.randn(2))

    def forward(self, maps):
        return self.conv(maps)


class InPlace(nn.Module):
    def forward(self, maps):
        return F.avg_pool2d(maps.mul_(2), 2)


class Raises(nn.Module):
    def forward(self, maps):
        raise ValueError("needs *eight* channels")


class Pair(nn.Module):
    def forward(self, maps):
        return F.max_pool2d(maps, 2, return_indices=True)


class NotFinite(nn.Module):
    def forward(self, maps):
        return F.avg_pool2d(maps - 2, 2).sqrt()
"""


@pytest.fixture
def own_layer(tmp_path):
    """`own_layer("Raises")` is a `--pooling` value. The registry is put back afterwards."""
    (tmp_path / "layers.py").write_text(LAYERS, encoding="utf-8")
    before = set(POOLINGS)
    yield lambda name: f"{tmp_path / 'layers.py'}:{name}"
    for name in set(POOLINGS) - before:
        del POOLINGS[name]
