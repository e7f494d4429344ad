import copy
import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import zscore

from bpca import POOLINGS
from bpca.analysis import maps, networks
from bpca.analysis.passage import receptive_fields
from bpca.analysis.picture import Picture
from bpca.analysis.structure import retention
from bpca.data.samples import load_sample
from bpca.draw.export import export
from bpca.models import ARCHITECTURES
from bpca.views.feature_maps.figures import View, maps_figure, maps_sheet

KITTEN = Picture.of(load_sample("kitten"), "kitten")


def compare(mode, poolings, calibrated=True, picture=KITTEN):
    entry = networks.find("unet-max")
    return maps.compare(picture, [maps.Choice(mode, entry, name, calibrated) for name in poolings])


def test_with_the_same_input_each_operator_pools_the_networks_own_maps():
    largest, mean = compare("same", ["max", "avg"]).columns
    for by_max, by_mean in zip(largest.blocks, mean.blocks, strict=True):
        channels, side, _ = by_max.before.shape
        windows = by_max.before.reshape(channels, side // 2, 2, side // 2, 2)
        np.testing.assert_array_equal(by_max.after, windows.max(axis=(2, 4)))
        np.testing.assert_allclose(by_mean.after, windows.mean(axis=(2, 4)), atol=1e-5)


def test_a_swap_changes_later_blocks_and_calibration_brings_them_back():
    def gap(calibrated):
        original, swapped = (c.blocks for c in compare("swap", ["max", "bpca"], calibrated).columns)
        np.testing.assert_array_equal(original[0].before, swapped[0].before)
        return np.abs(original[-1].before - swapped[-1].before).mean()

    assert 0 < gap(calibrated=True) < gap(calibrated=False) / 2


@pytest.mark.parametrize("architecture", ["unet", "unetlike"])
def test_the_receptive_field_is_where_the_gradient_reaches(architecture):
    model = ARCHITECTURES[architecture].build(pooling="avg", width=2).eval()
    for weight in model.parameters():
        torch.nn.init.constant_(weight, 0.3)
    images = torch.ones(1, 3, 128, 128, requires_grad=True)
    stages = model.stages(images)
    fields = receptive_fields(model, stages, 128)
    for stage, (width, offset, step) in zip(stages, fields, strict=True):
        count = stage.after.shape[-1]
        [gradient] = torch.autograd.grad(
            stage.after[0, 0, count // 2, count // 2], images, retain_graph=True
        )
        reached = gradient.abs().sum(dim=(0, 1, 2)).nonzero()
        centre = (count // 2 + 0.5) * step + offset
        assert reached.min() == round((centre - width / 2) * 128)
        assert reached.max() + 1 == round((centre + width / 2) * 128)


def test_structure_is_the_correlation_and_ignores_gain_and_offset():
    before = torch.rand(3, 16, 16, generator=torch.Generator().manual_seed(0))
    after = torch.nn.functional.avg_pool2d(before, 2)
    enlarged = [
        Image.fromarray(a.numpy()).resize((16, 16), Image.Resampling.BILINEAR) for a in after
    ]
    pairs = zip(before.numpy(), enlarged, strict=True)
    expected = np.mean([np.corrcoef(a.ravel(), np.ravel(b))[0, 1] for a, b in pairs])
    assert retention(before, after).structure == pytest.approx(expected, abs=1e-4)
    assert retention(before, 40 * after - 7).structure == pytest.approx(expected, abs=1e-4)
    assert retention(before, 40 * after - 7).edges == pytest.approx(
        retention(before, after).edges, abs=0.02
    )


def test_a_thin_dark_line_is_lost_to_max_and_kept_by_the_average():
    before = torch.ones(1, 32, 32)
    before[:, :, 10] = 0
    assert retention(before, torch.nn.functional.max_pool2d(before, 2)).edges == 0
    assert retention(before, torch.nn.functional.avg_pool2d(before, 2)).edges > 0.4
    assert retention(torch.ones(1, 8, 8), torch.ones(1, 4, 4)).structure is None


@pytest.mark.parametrize("picture", [KITTEN, Picture.of(Image.new("RGB", (1, 1)), "black")])
def test_every_operator_draws_in_every_view(picture):
    comparison = compare("same", list(POOLINGS), picture=picture)
    for show in ("mean", "one", "grid"):
        rows = maps_sheet(comparison, View(show, 100, 3, "raw", differences=True)).rows
        assert [len(row.panels) for row in rows] == [len(POOLINGS)] * 2
        assert all(np.isfinite(panel.cells.values).all() for row in rows for panel in row.panels)


def test_a_grid_holds_each_channel_in_its_tile():
    comparison = compare("same", ["max"])
    [panel] = maps_sheet(comparison, View("grid", 14, 1)).rows[0].panels
    after = comparison.columns[0].blocks[0].after
    np.testing.assert_array_equal(panel.cells.values[64:128, 128:192], after[(14 + 6) % 16])
    assert panel.cells.names[6] == "channel 4"


def test_pictures_that_differ_in_one_pixel_never_share_a_result():
    changed = copy.copy(KITTEN.image)
    changed.putpixel((3, 3), (1, 2, 3))
    assert Picture.of(changed, "kitten").key != KITTEN.key
    assert Picture.of(KITTEN.image.copy(), "kitten").key == KITTEN.key


def test_channels_are_ordered_by_how_much_their_standardised_maps_differ():
    comparison = compare("same", ["max", "avg"])
    by_max, by_mean = (column.blocks[0].after for column in comparison.columns)
    gaps = [
        np.abs(zscore(a, axis=None) - zscore(b, axis=None)).mean() if a.any() else 0
        for a, b in zip(by_max, by_mean, strict=True)
    ]
    order = np.argsort(gaps)[::-1]
    [grid] = maps_sheet(comparison, View("grid", 0, 1, order="difference")).rows
    assert grid.panels[0].cells.names[:8] == [f"channel {c}" for c in order[:8]]
    [one] = maps_sheet(comparison, View("one", 1, 1, order="difference")).rows
    np.testing.assert_array_equal(one.panels[1].cells.values, by_mean[order[1]])
    assert f"channel {order[1]} of 16 (operators {gaps[order[1]]:.2f} SD" in one.note


def test_a_change_of_scale_and_a_dead_channel_are_no_difference():
    comparison = compare("same", ["max"])
    [column] = comparison.columns
    first = column.blocks[0].after[:3].copy()
    first[0] = 0
    second = 40 * first - 7
    second[2] = second[2].T.copy()
    columns = [
        replace(column, key=key, blocks=[replace(column.blocks[0], after=after)])
        for key, after in (("first", first), ("second", second))
    ]
    gaps = maps.channel_gaps(replace(comparison, columns=columns), 0)
    assert gaps[:2] == pytest.approx(0, abs=1e-4) and gaps[2] > 0.1


def test_the_page_offers_the_order_only_where_channels_match(open_page):
    def menus(**query):
        page = open_page("feature-maps", show="one", order="difference", block=1, **query)
        return [menu.label for menu in page.selectbox]

    assert "Order" in menus()
    assert "Order" not in menus(mode="trained") + menus(ops="max")


@pytest.mark.parametrize(("mode", "before"), [("same", "before"), ("swap", "max_before")])
def test_the_arrays_hold_the_maps_before_pooling(mode, before):
    arrays = compare(mode, ["max", "avg"]).arrays()
    pooled = torch.nn.MaxPool2d(2)(torch.tensor(arrays[f"{before}_block2"]))
    np.testing.assert_array_equal(pooled, arrays["max_block2"])


def test_a_swaps_figure_is_wide_and_has_the_photo_and_the_answers():
    swap = compare("swap", ["max", "avg", "bpca"], calibrated=False)
    columns = [replace(each, top=[(f"{each.name}'s class", 0.5)]) for each in swap.columns]
    figure = maps_figure(replace(swap, columns=columns), View())
    assert [row.lead.caption for row in figure.rows] == [f"{c.name}'s class 50%" for c in columns]
    page = maps_sheet(swap, View())
    assert figure.rows[2].panels[1].image == page.rows[1].panels[2].image
    width, height = Image.open(io.BytesIO(export(figure))).size
    assert width > 1.15 * height
