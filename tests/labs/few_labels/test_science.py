from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix

from bpca.errors import BpcaError
from bpca.labs.few_labels import classifier, crowns, reinforce, selectors, study
from bpca.labs.few_labels.figures.comparisons import leads
from bpca.labs.few_labels.figures.timeline import region
from bpca.labs.few_labels.forest import Mixture, Survey
from bpca.labs.few_labels.study import Setup

FAR_APART = "0,0,.1,.1,100, 10,10,.1,.1,1, 0,10,5,5,1, 10,0,.1,5,100"
ALL_ALIKE = ",".join(["5,5,1,1,1"] * 4)


def test_a_forest_follows_its_mixture():
    mixture = Mixture()
    forests = study.grow(Setup(), range(30))
    traits = np.hstack(forests.survey.features)
    for index, gaussian in enumerate(mixture.species):
        own = traits[:, forests.species.ravel() == index]
        np.testing.assert_allclose([*own.mean(1), *own.var(1)], gaussian[:4], atol=0.07)
        assert own.shape[1] / traits.shape[1] == pytest.approx(gaussian.weight / 100, abs=0.01)
    densities = [
        g.weight * multivariate_normal(g[:2], g[2:4]).pdf(traits.T) for g in mixture.species
    ]
    assert (np.argmax(densities, 0) == forests.likeliest.ravel()).mean() > 0.9999


@pytest.mark.parametrize("forest", [str(Mixture()), FAR_APART, ALL_ALIKE])
@pytest.mark.parametrize("selector", study.SELECTORS)
def test_the_classifier_is_scikit_learns(forest, selector):
    run = study.run(Setup(Mixture.parse(forest), seed=3), selector)
    features = run.forests.survey.features
    for number in (1, 5):
        labels = run.timeline.labels[number, 0]
        rows = features[0].T.astype(float)
        theirs = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        theirs.fit(rows[labels >= 0], labels[labels >= 0])
        ours = classifier.probabilities(run.timeline.weights[number], features)[0].T
        np.testing.assert_allclose(ours, theirs.predict_proba(rows), atol=0.01)


def test_selectors_on_a_worked_example():
    guessed, sure = np.array([0, 0, 0, 0, 0, 0, 1, 1, 2, 3]), np.arange(0.95, 0.49, -0.05)
    chances = np.where(np.arange(4)[:, None] == guessed, sure, (1 - sure) / 3)
    survey = Survey(np.zeros((1, 2, 14)), np.arange(4)[None], np.array([[0.4, 0.2, 0.2, 0.2]]))
    guesses = selectors.Guesses(survey, chances[None], 0.5)
    assert np.flatnonzero(selectors.confident(guesses, 0.82)).tolist() == [0, 1, 2]
    assert np.flatnonzero(selectors.curriculum(guesses)).tolist() == [0, 1, 2, 3, 4]
    assert np.flatnonzero(selectors.quotas(guesses)).tolist() == [0, 1, 6, 8, 9]
    by_deficit = np.array([[name == "deficit" for name in selectors.STATE]] * 2, float)
    assert np.flatnonzero(selectors.learned(guesses, by_deficit)).tolist() == [8, 9]


def test_rounds_admit_a_fifth_more_and_keep_labels_only_if_asked():
    fresh = study.run(Setup(), "curriculum")
    assert [fresh.admitted(n)[0] for n in range(6)] == [0, 198, 395, 593, 790, 988]
    for keep in (False, True):
        labels = study.run(Setup(accumulate=keep), "learned").timeline.labels
        assert (labels[:-1] == labels[1:])[labels[:-1] >= 0].all() == keep
    truth, answers = fresh.forests.species[0, 12:], fresh.timeline.answers[2, 0, 12:]
    np.testing.assert_array_equal(fresh.confusion(2), confusion_matrix(truth, answers))
    assert fresh.accuracies[2] == (truth == answers).mean()


def test_hidden_labels_do_not_reach_the_learned_selector(monkeypatch):
    honest = study.run(Setup())
    scrambled = replace(honest.forests, species=honest.forests.species[:, ::-1].copy())
    monkeypatch.setattr(study, "grow", lambda *_: scrambled)
    np.testing.assert_array_equal(study.run(Setup()).timeline.labels, honest.timeline.labels)


def test_the_learned_selector_beats_the_plain_ones_and_a_comparison_repeats_single_runs():
    final = study.compare_selectors(Setup()).final
    means = {name: 100 * values.mean() for name, values in final.items()}
    assert means["learned"] > max(means["none"] + 3, means["curriculum"] + 8)
    assert max(means, key=means.get) == "best"
    assert final["learned"][17] == study.run(Setup(seed=17)).accuracies[-1]


def test_reinforcement_raises_the_reward_from_nothing():
    policy = reinforce.train_policy(seed=1, updates=2)
    assert policy.gains[0] == 0 and policy.gains[-1] > 0.005


def test_crowns_are_pooled_by_the_real_operators():
    patches = np.random.default_rng(0).normal(size=(2, 5, 8, 8)).astype(np.float32)
    np.testing.assert_allclose(crowns.pool_down(patches, "max"), patches.max((2, 3)))
    np.testing.assert_allclose(crowns.pool_down(patches, "avg"), patches.mean((2, 3)), atol=1e-6)
    final = study.compare_poolings(Setup(), "quotas", ["avg", "subsample"], 2).final
    assert (final["best"] > final["avg"]).all() and (final["avg"] > final["subsample"]).all()


def test_the_shaded_regions_are_the_classifiers():
    weights = np.array([[0, 0, 0], [1, 0, -1], [0, 0, -1], [0, 0, -2]], float)
    box = np.array([[0, 0], [4, 0], [4, 2], [0, 2]], float)
    assert set(map(tuple, region(weights, 1, box))) == {(1, 0), (4, 0), (4, 2), (1, 2)}
    assert len(region(weights, 2, box)) == 0


def test_a_lead_has_a_paired_interval():
    scores = {"a": np.array([0.6, 0.8, 0.9]), "b": np.array([0.59, 0.78, 0.87])}
    same, other = leads(scores, "a")
    assert same["a leads by"] == ""
    assert (other["a leads by"], other["95% interval"]) == ("+2.0", "−0.5 to +4.5")  # 4.30 / √3


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Mixture.parse("1,2,3"), "20 numbers"),
        (lambda: Mixture.parse(ALL_ALIKE.replace("1,1,1", "0,1,1", 1)), "Oak's leaf variance"),
        (lambda: Mixture.parse(ALL_ALIKE.replace("5", "nan", 1)), "Oak's leaf must"),
        (lambda: study.run(Setup(labels=3)), "from 4 to 200"),
        (lambda: study.run(Setup(), "best"), "no selector 'best'"),
        (lambda: Setup(threshold=1), "threshold"),
        (lambda: study.compare_selectors(Setup(), 301), "300 seeds"),
    ],
)
def test_bad_settings_name_their_cause(attempt, cause):
    with pytest.raises(BpcaError, match=cause):
        attempt()


def test_a_layer_with_weights_never_mixes_the_trees():
    from bpca.labs.few_labels.crowns import pool_down

    patches = np.random.default_rng(0).random((2, 5, 8, 8), np.float32)
    alone = pool_down(patches[:, :1].copy(), "strided-conv")
    np.testing.assert_allclose(pool_down(patches, "strided-conv")[:, :1], alone, atol=1e-6)
