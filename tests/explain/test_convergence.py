"""A map is right, or it says that it is rough."""

import numpy as np
import pytest
import torch

from bpca import BpcaError
from bpca.explain import RoughMapWarning, attribute, stream

IG = "integrated-gradients"


def result(model, image, targets, method, seed=0, **options):
    *_, last = stream(model, image, targets, {method: options}, seed)
    assert last.fraction == 1 and last.finished == {method}
    return last.results[method]


def leap(at):
    """A score that rises from 0 to 1 within a hundredth of the way from black to white."""
    return lambda x: torch.sigmoid(600 * (x.mean((1, 2, 3)) - at))


@pytest.mark.parametrize("at", [0.02, 0.07, 0.31, 0.93])
def test_integrated_gradients_finds_a_leap_in_few_passes(formula, first, at):
    model = formula(leap(at))
    found = attribute(model, torch.ones(3, 4, 4), first, IG)
    torch.testing.assert_close(found, torch.full((4, 4), 1 / 48), rtol=0.05, atol=0)
    assert sum(model.batches) < 50


def test_given_steps_are_kept_and_their_error_is_told(formula, first):
    model, image = formula(leap(0.1)), torch.ones(3, 4, 4)
    [(total, change, steps)] = result(model, image, [first], IG, steps=11).completeness
    assert (total, change, steps) == pytest.approx((600 / 4 / 10, 1, 11), rel=1e-3)
    with pytest.warns(RoughMapWarning, match=r"Sum 15.0 of 1.00: 1400.0% off"):
        attribute(model, image, first, IG, steps=11)


def test_a_score_that_jumps_is_refused(formula, first):
    model = formula(lambda x: x.mean((1, 2, 3)) / 4 + (x.mean((1, 2, 3)) > 0.4) / 2)
    with pytest.raises(BpcaError, match=r"Sum 0.250 of 0.750.*jumps"):
        attribute(model, torch.ones(3, 4, 4), first, IG)
    assert sum(model.batches) < 150


def test_a_change_that_rounding_hides_is_not_chased(formula, first):
    model = formula(lambda x: 0.5 + 1e-9 * x.mean((1, 2, 3)))
    found = result(model, torch.ones(3, 4, 4), [first], IG)
    assert found.is_rough and sum(model.batches) < 20


def test_a_zones_integral_does_not_depend_on_the_other_zones(formula, first):
    model, image = formula(leap(0.3)), torch.ones(3, 4, 4)
    both = result(model, image, [2 * first - 1, first], IG)
    assert torch.equal(both.zone(1).maps, result(model, image, [first], IG).maps)


@pytest.mark.parametrize(
    ("method", "few", "many"),
    [("smoothgrad", 4, 400), ("rise", 40, 4000), ("sobol", 4, 64), ("lime", 16, 1000)],
)
def test_a_run_knows_its_own_noise(formula, first, rand, method, few, many):
    image, weights = rand(3, 32, 32), torch.kron(rand(8, 8) ** 2, torch.ones(4, 4))
    ripple = 0.5 if method == "smoothgrad" else 0  # Only a curved score has noisy gradients.
    model = formula(lambda x: ((x + ripple * (9 * x).sin()) * weights).mean((1, 2, 3)))
    options = {"grid": 8, "noise": 0.5}
    endless = result(model, image, [first], method, 99, samples=4 * many, **options).maps
    runs = [result(model, image, [first], method, s, samples=few, **options) for s in range(5)]
    true = [np.corrcoef(run.maps.flatten(), endless.flatten())[0, 1] for run in runs]
    assert np.mean([run.reliability for run in runs]) == pytest.approx(np.mean(true), abs=0.25)
    assert sum(run.is_rough for run in runs) >= 3
    assert not result(model, image, [first], method, samples=many, **options).is_rough


def test_limes_balanced_masks_know_their_noise_too(formula, first, rand):
    image, weights = rand(3, 32, 32), torch.kron(rand(8, 8), torch.ones(4, 4))

    def score(x):  # No line follows the ripple.
        return (x * weights).mean((1, 2, 3)) + 0.02 * (1e4 * x.mean((1, 2, 3))).sin()

    model = formula(score)
    endless = result(model, image, [first], "lime", 99, grid=6, samples=8192).maps
    runs = [result(model, image, [first], "lime", s, grid=6, samples=128) for s in range(8)]
    true = np.mean([np.corrcoef(run.maps.flatten(), endless.flatten())[0, 1] for run in runs])
    assert true < 0.95
    assert np.mean([run.reliability for run in runs]) == pytest.approx(true, abs=0.08)


def test_a_map_that_one_sample_rules_is_rough(formula, first):
    def score(x):  # The first batch has two samples.
        return x.square().mean((1, 2, 3)) * (torch.tensor([1e3, 1]) if len(x) == 2 else 1)

    found = result(formula(score), torch.zeros(3, 16, 16), [first], "squaregrad", samples=16)
    assert found.is_rough
