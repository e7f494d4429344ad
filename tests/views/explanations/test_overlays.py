"""What colour a map is drawn in, and what a figure says of its network."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageColor

from bpca.analysis.explanations import Explanation
from bpca.analysis.picture import Picture
from bpca.draw.colours import AGAINST, FOR
from bpca.explain import METHODS, Attribution
from bpca.views.explanations import figures
from bpca.views.explanations.overlays import drawn_values, overlays

PICTURE = Picture.of(Image.new("RGB", (64, 64), "grey"), "grey")
HALVES = torch.tensor([1.0, -1]).repeat_interleave(32).expand(1, 64, 64)


def explained(maps=HALVES, origin="trained"):
    results = dict.fromkeys(METHODS, Attribution(maps))
    return Explanation("avg", origin, "“cat”", torch.ones(2), 0.5, results, frozenset(METHODS))


@pytest.mark.parametrize("method", [n for n, each in METHODS.items() if "against" in each.sides])
def test_for_and_against_have_one_colour_each(method):
    for sign, alphas in {"both": [255, 255], "for": [255, 0], "against": [0, 255]}.items():
        [overlay], _ = overlays([explained()], method, sign)
        sides = np.asarray(overlay.convert("RGBA"))[100, [20, -20]]
        assert sides[:, 3].tolist() == alphas
        for pixel, colour in zip(sides, (FOR, AGAINST), strict=True):
            assert not pixel[3] or tuple(pixel[:3]) == ImageColor.getrgb(colour)


@pytest.mark.parametrize(
    ("method", "sign"), [("saliency", "against"), ("hsic", "for"), ("grad-cam", "against")]
)
def test_evidence_that_a_method_lacks_is_not_drawn(method, sign):
    [panel] = figures.comparison(PICTURE, [explained()], [method], sign).rows[0].panels
    assert panel.overlay is None and panel.caption.startswith("This method")


def test_speckle_is_smoothed_to_its_net_evidence_and_regions_are_not():
    speckle = HALVES + 5 * torch.tensor([1.0, -1]).repeat(32)
    smoothed = drawn_values(explained(speckle), "gradient-input")
    assert (smoothed[:, 4:28] > 0).all() and (smoothed[:, 36:60] < 0).all()
    assert smoothed.sum() == pytest.approx(float(speckle.sum()), abs=0.01)
    np.testing.assert_array_equal(drawn_values(explained(speckle), "lime"), speckle[0])


@pytest.mark.parametrize("origin", ["trained", "calibrated"])
def test_every_sheet_says_when_a_network_was_swapped(origin):
    found = explained(origin=origin)
    across = figures.comparison(PICTURE, [found], ["lime"], "both")
    headings = [
        across.rows[0].panels[0].title,
        figures.comparison(PICTURE, [found], ["lime", "rise"], "both").rows[0].label,
        figures.every_method(PICTURE, found).rows[0].label,
        figures.before_and_after(PICTURE, found, explained()).rows[0].label,
    ]
    assert ["swapped in" in words for words in headings] == [origin != "trained"] * 4
