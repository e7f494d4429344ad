"""The three metrics, the ranking and the check with random weights."""

import numpy as np
import pytest
import torch

from bpca import BpcaError
from bpca.analysis import trust
from bpca.analysis.explanations import Explanation
from bpca.explain import Attribution, fidelity, randomised, similarity


def test_deletion_and_insertion_by_hand(formula, first):
    weights = torch.tensor([[0.1, 0.4], [0.2, 0.3]])
    model = formula(lambda x: (x[:, 0] * weights).sum((1, 2)))
    found = fidelity(model, torch.ones(1, 2, 2), first, weights, steps=4)
    assert found.deletion_curve == pytest.approx([1, 0.6, 0.3, 0.1, 0])
    assert found.insertion_curve == pytest.approx([0, 0.4, 0.7, 0.9, 1])
    assert (found.deletion, found.insertion) == pytest.approx((0.375, 0.625))


def test_mufidelity_is_one_for_a_linear_models_own_map(formula, first, rand):
    image, weights = rand(3, 18, 18), rand(3, 18, 18) - 0.5
    model, true = formula(lambda x: (x * weights).sum((1, 2, 3))), (image * weights).sum(0)
    maps = [true, -true, rand(18, 18) - 0.5, torch.zeros(18, 18)]
    found = [fidelity(model, image, first, each).mufidelity for each in maps]
    assert found[:2] == pytest.approx([1, -1], abs=1e-4)
    assert abs(found[2]) < 0.4 and found[3] == 0


@pytest.mark.parametrize(
    ("attribution", "options", "cause"),
    [
        (torch.ones(3, 8, 8), {}, r"must be \(8, 8\)"),
        (torch.full((8, 8), torch.nan), {}, "NaN"),
        (torch.ones(8, 8), {"samples": 10**6}, "the limit is"),
    ],
)
def test_a_bad_request_names_its_cause(formula, first, attribution, options, cause):
    model = formula(lambda x: x.mean((1, 2, 3)))
    with pytest.raises(BpcaError, match=cause):
        fidelity(model, torch.ones(3, 8, 8), first, attribution, **options)


def explained(**maps):
    results = {name: Attribution(values[None]) for name, values in maps.items()}
    return Explanation("max", "trained", "“pet”", torch.ones(2), 0.5, results, frozenset(maps))


def test_a_flat_map_says_so():
    ranking = trust.Ranking(explained(saliency=torch.zeros(2, 2), rise=torch.ones(2, 2)))
    assert [row["note"] for row in ranking.rows()] == ["all-zero map", "flat map"]


def test_randomising_replaces_every_filter_of_a_copy(unet):
    model = unet()
    before = {name: values.clone() for name, values in model.state_dict().items()}
    after = randomised(model, seed=1).state_dict()
    for name, values in model.state_dict().items():
        assert torch.equal(values, before[name])
        assert values.ndim == 1 or not torch.equal(values, after[name])


def test_verdicts_tell_a_map_that_follows_the_weights_from_one_that_does_not(rand):
    sizes, signs = rand(20, 20), (rand(2, 20, 20) - 0.5).sign()
    ranks = np.argsort(np.argsort([sizes.flatten(), (sizes * signs[0]).flatten()]))
    assert similarity(sizes, sizes * signs[0]) == pytest.approx(np.corrcoef(ranks)[0, 1])
    trained = explained(saliency=sizes, smoothgrad=sizes * signs[0], rise=sizes, lime=sizes)
    random = explained(
        saliency=sizes**2, smoothgrad=sizes * signs[1], rise=rand(20, 20), lime=-sizes
    )
    rows = trust.verdicts(trained, random)
    assert {row["Method"]: (row["Verdict"], row["Why"]) for row in rows} == {
        "Saliency": ("Fails", "hardly changes"),
        "SmoothGrad": ("Passes", "same place, new signs"),
        "RISE": ("Passes", "a new map"),
        "LIME": ("Fails", "hardly changes, but for its sign"),
    }
