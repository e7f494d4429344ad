import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from bpca.analysis.purpose import reaches
from bpca.models.unet import UNet


@pytest.mark.parametrize("pooling", [True, False])
def test_each_blocks_cost_is_what_torch_counts(pooling):
    with torch.device("meta"):
        network, maps = UNet("max"), torch.empty(1, 3, 128, 128)
    blocks = *network.blocks, network.bottleneck
    for block, reach in zip(blocks, reaches(pooling=pooling), strict=True):
        with FlopCounterMode(display=False) as counter:
            maps = block(maps)
        assert (maps.shape[-1], counter.get_total_flops()) == (
            reach.side,
            2 * reach.multiplications,
        )
        maps = nn.MaxPool2d(2)(maps) if pooling else maps


@pytest.mark.parametrize("pooling", [True, False])
def test_each_blocks_field_is_what_a_cells_gradient_reaches(pooling):
    maps = row = torch.ones(1, 1, 512, requires_grad=True)
    for reach in reaches(pooling=pooling):
        maps = nn.AvgPool1d(3, 1, 1)(nn.AvgPool1d(3, 1, 1)(maps))
        [gradient] = torch.autograd.grad(maps[0, 0, maps.shape[-1] // 2], row, retain_graph=True)
        assert gradient.count_nonzero() == reach.field
        maps = nn.AvgPool1d(2)(maps) if pooling else maps


def test_the_page_sets_the_two_side_by_side(open_page):
    app = open_page("how-pooling-works", view="why")
    sent = "".join(component.proto.json for component in app.get("bidi_component"))
    assert not app.error and "Sees it all" in sent and "Sees 21" in sent
