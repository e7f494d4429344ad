"""The tasks are what they say, and the race is fair."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from bpca.pooling import POOLINGS, register_pooling
from bpca.views.playground import race
from bpca.views.playground.network import NONE, Design, Network
from bpca.views.playground.race import Setup, run
from bpca.views.playground.tasks import TASKS, TEST

ONE = range(77, 78)


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(race, "STEPS", (0, 2, 4))


def windows(pictures):
    return pictures.numpy().reshape(-1, 8, 2, 8, 2)


def test_stars_and_no_stars_are_equally_bright_but_for_their_largest_values():
    pictures, _ = Setup("stars").examples(0)[0]
    mean, largest = windows(pictures).mean((2, 4)), windows(pictures).max((2, 4))
    assert abs(mean[1::2].mean() - mean[::2].mean()) < 0.005
    assert largest[1::2].mean() - largest[::2].mean() > 0.05


@pytest.mark.parametrize("shift", [0, 3])
def test_every_window_of_the_stripes_has_one_mean_and_one_largest_value(shift):
    pictures, _ = Setup("stripes", noise=0, shift=shift).examples(0)[1]
    assert (windows(pictures).mean((2, 4)) == 0.5).all()
    assert (windows(pictures).max((2, 4)) == 0.75).all()


@pytest.mark.parametrize("task", TASKS)
def test_no_test_picture_is_trained_on_and_each_seed_has_its_own(task):
    sets = [*Setup(task).examples(0), *Setup(task).examples(1)]
    every = torch.cat([pictures for pictures, _ in sets]).flatten(1).numpy()
    assert len({picture.tobytes() for picture in every}) == len(every)
    assert every.min() >= 0 and every.max() <= 1
    assert all(labels.float().mean() == 0.5 for _, labels in sets)


def test_a_shift_moves_only_the_test_pictures_and_no_further_than_asked():
    (training, test), (same, moved) = (Setup(shift=shift).examples(0) for shift in (0, 2))
    assert torch.equal(training.pictures, same.pictures)
    moves = [(y, x) for y in range(-2, 3) for x in range(-2, 3)]
    fits = torch.stack(
        [(test.pictures.roll(m, (2, 3)) == moved.pictures).all((1, 2, 3)) for m in moves]
    )
    assert fits.any(0).all() and fits.any(1).all()


@pytest.mark.parametrize("design", [Design(), Design(3, True), Design(4, True, True)])
def test_operators_start_from_the_same_weights(design):
    sample = Setup().examples(0)[0].pictures[:8]
    most, scores, other = (
        list(Network(name, design, seed, sample).parameters())
        for name, seed in [("max", 0), ("bpca", 0), ("max", 1)]
    )
    assert all(map(torch.equal, most, scores))
    assert not all(map(torch.equal, most, other))


@pytest.mark.parametrize("convolutions", [False, True])
def test_a_race_agrees_with_a_plain_training_loop(short, convolutions):
    setup = Setup("static", design=Design(convolutions=convolutions), seeds=ONE)
    training, test = setup.examples(ONE[0])
    network = Network("avg", setup.design, ONE[0], training.pictures[:64])
    optimiser = torch.optim.Adam(network.parameters(), 0.001)
    for batch in np.random.default_rng(ONE[0]).integers(1024, size=(4, 32)):
        optimiser.zero_grad()
        scores = network.decide(network.pooled(training.pictures[batch]))
        F.cross_entropy(scores, training.labels[batch]).backward()
        optimiser.step()
    with torch.no_grad():
        maps = network.eval().pooled(test.pictures)
        lead = network.decide(maps).diff()[:, 0].numpy() * (2 * test.labels.numpy() - 1)
    (score,) = run(setup, ["avg"]).scores["avg"][-1]
    assert (
        set(np.flatnonzero(lead < -1e-3)) <= set(score.mistakes) <= set(np.flatnonzero(lead < 1e-3))
    )
    assert score.accuracy == pytest.approx(1 - len(score.mistakes) / TEST)
    np.testing.assert_allclose(lead[score.mistakes[:3]], np.sort(lead)[:3], atol=1e-3)
    np.testing.assert_allclose(score.mistake_maps, maps[score.mistakes[:3]], atol=1e-4)


def test_every_operator_trains_repeats_and_leaves_the_global_generator_alone(short, own_layer):
    register_pooling(own_layer("Strided"))
    setup, names = Setup(design=Design(3, True), seeds=ONE), [*POOLINGS, NONE]
    before = torch.get_rng_state()
    first, second = run(setup, names), run(setup, ["Strided", "stochastic"])
    assert torch.equal(before, torch.get_rng_state())
    assert not first.failures
    for name in names:
        (start,), _, (end,) = first.scores[name]
        assert not np.array_equal(start.maps, end.maps), name
    for name, history in second.scores.items():
        np.testing.assert_array_equal(history[-1][0].maps, first.scores[name][-1][0].maps)


def test_only_layers_that_neither_learn_nor_draw_are_pooled_once():
    sample = Setup().examples(0)[0].pictures[:8]
    names = ["max", "bpca", NONE, "mixed", "stochastic"]
    assert [name for name in names if Network(name, Design(), 0, sample).is_fixed] == names[:3]


def test_a_faulty_layer_drops_out_and_changes_nobody_elses_result(short, own_layer):
    own = [register_pooling(own_layer(n)) for n in ("InPlace", "Raises", "Pair", "NotFinite")]
    mixed, alone = (run(Setup(seeds=ONE), names) for names in ([*own, "max"], ["max"]))
    assert list(mixed.scores) == ["InPlace", "max"]
    np.testing.assert_array_equal(mixed.scores["max"][-1][0].maps, alone.scores["max"][-1][0].maps)
    assert "ValueError: needs *eight* channels" in mixed.failures["Raises"]
    assert "returned tuple" in mixed.failures["Pair"]
    assert "not finite" in mixed.failures["NotFinite"]


def test_a_report_that_raises_stops_the_race():
    seen = []

    def report(fraction, partial=None, text=""):
        seen.append(partial.steps)
        if fraction:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run(Setup(seeds=ONE), ["max"], report)
    assert seen == [race.STEPS[:1], race.STEPS[:2]]


def test_fog_is_won_by_standardising_and_the_stripes_are_not():
    fog, stripes = (run(Setup(task, seeds=ONE), ["avg-std"]) for task in ("fog", "stripes"))
    assert fog.accuracy("avg-std")[-1] > 0.9
    assert stripes.accuracy("avg-std")[-1] < 0.65
