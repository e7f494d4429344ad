"""What a map's caption says about its error."""

import pytest
import torch

from bpca.analysis import explanations, networks, trust, zones
from bpca.analysis.picture import Picture
from bpca.data.samples import load_sample
from bpca.explain import Attribution
from bpca.views.explanations.captions import caption

IG = "integrated-gradients"


@pytest.mark.parametrize("pooling", ["max", "avg", "bpca"])
def test_the_default_view_of_the_kitten_sums_to_the_scores_rise(pooling):
    network = networks.load(networks.find(f"unet-{pooling}"), "cpu")
    subject = zones.predict(network, Picture.of(load_sample("kitten"), "kitten"))
    request = explanations.request([IG], "quick", subject.side)
    [found] = explanations.explain([subject], [zones.Zone(0)], request)
    black, whole = network.predict(torch.stack([0 * subject.image, subject.image]))
    rise = float((whole - black)[found.target > 0].mean())
    assert 3 * found.map(IG).sum() == pytest.approx(rise, rel=0.05)
    assert f"Sum {3 * found.map(IG).sum():#.3g} of {rise:#.3g}" in caption(found, IG)


def test_a_rough_map_is_marked_wherever_it_is_shown():
    first = torch.tensor([1.0, 0.0])
    maps = torch.randn(2, 1, 16, 16, generator=torch.Generator().manual_seed(0))
    noise, other = (Attribution(values, reliability=(0.3,)) for values in maps)
    found, second = (
        explanations.Explanation(
            "max", "trained", "", first, 0.5, {"smoothgrad": each}, {"smoothgrad"}
        )
        for each in (noise, other)
    )
    assert "Rough. About" in caption(found, "smoothgrad")
    assert trust.Ranking(found).label("smoothgrad") == "SmoothGrad (rough)"
    assert trust.Ranking(found).rows()[0]["note"] == "rough map"
    assert trust.verdicts(found, second)[0]["Verdict"] == "Too rough to tell"
