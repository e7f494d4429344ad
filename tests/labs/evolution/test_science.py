import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix
from sklearn.preprocessing import StandardScaler

from bpca.errors import BpcaError
from bpca.labs.evolution import autoencoder, elm, epnet, gnarl, rule, search, trainers
from bpca.labs.evolution.dataset import breast_cancer, digits, split, split_indices
from bpca.labs.evolution.figures.topology import wiring
from bpca.labs.evolution.network import Network


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def rows():
    return split(breast_cancer(), 2, 0)


def test_splits_are_stratified_disjoint_and_scaled_by_training_rows_alone(rows):
    data = breast_cancer()
    train, test = split_indices(data.positive, 2, 0)[1]
    assert sorted([*train, *test]) == list(range(569))
    assert (len(test), data.positive[test].sum()) == (171, 64)
    scaled = StandardScaler().fit(data.features[train]).transform(data.features[test])
    np.testing.assert_allclose(rows[1].inputs[1, :-1].T, scaled, atol=1e-5)


def test_error_types_are_scikit_learns(rows, rng):
    outputs = rng.random((2, 1, 171)) ** 2
    shares = confusion_matrix(rows[1].targets[0, 0], outputs[0, 0] > 0.5, normalize="true")
    assert [error[0, 0] for error in rows[1].errors(outputs)] == [shares[0, 1], shares[1, 0]]


def test_the_networks_loss_and_gradient_are_torchs(rows, rng):
    network, train = Network(30, 3), rows[0]
    weights = network.random(rng, 2, 4)
    own = torch.tensor(weights[1, 2], requires_grad=True)
    units = own[:-1].view(3, 32)
    hidden = torch.tanh(units[:, :-1] @ torch.tensor(train.inputs[1]))
    gaps = torch.sigmoid(units[:, -1] @ hidden + own[-1]) - torch.tensor(train.targets[1, 0])
    loss = gaps.square().mean() + 3e-4 * own.square().sum()
    loss.backward()
    assert network.loss(weights, train)[1, 2] == pytest.approx(loss.item(), rel=1e-5)
    np.testing.assert_allclose(network.gradient(weights, train)[1, 2], own.grad, atol=1e-6)


@pytest.mark.parametrize(
    ("method", "size"), [(search.genetic, 20), (search.annealing, 1), (search.differential, 20)]
)
def test_a_search_spends_its_budget_and_finds_each_minimum(method, size, rng):
    goals, spent = np.array([[[0.5, -0.5]], [[-0.3, 0.1]]]), []

    def loss(candidates):
        spent.append(candidates.shape[1])
        return ((candidates - goals) ** 2).sum(-1)

    steps = list(method(loss, rng.uniform(-1, 1, (2, size, 2)), 4000, rng))
    assert sum(spent) == steps[-1][0] == 4000
    assert (np.diff([loss(answer) for _, answer in steps], axis=0) <= 0).all()
    np.testing.assert_allclose(steps[-1][1], goals, atol=0.05)


def test_every_trainer_passes_95_percent_on_equal_budgets_and_repeats():
    first, again = (trainers.race(breast_cancer(), 2000, splits=10) for _ in range(2))
    for name, marks in first.marks.items():
        assert marks[-1].evaluations == 2000 and marks[-1].accuracy.mean() > 0.95
        np.testing.assert_array_equal(marks[-1].loss, again.marks[name][-1].loss)


def test_an_elm_is_the_pseudo_inverse_and_evolution_spares_hidden_units(rows, rng):
    (train, test), genes = rows, rng.uniform(-1, 1, (2, 1, 4 * 31))

    def hidden(part):
        values = 1 / (1 + np.exp(-genes[0, 0].reshape(4, 31) @ part.inputs[0]))
        return np.c_[values.T, np.ones(values.shape[1])]

    expected = hidden(test) @ np.linalg.pinv(hidden(train)) @ train.targets[0, 0]
    np.testing.assert_allclose(elm.predict(genes, train, test)[0, 0], expected, atol=1e-5)
    found = elm.compare_machines(breast_cancer(), splits=8)
    assert found.evolved[2].mean() > found.plain[4].mean()


def test_splitting_a_node_keeps_the_networks_outputs(rows, rng):
    network = Network(30, 3)
    weights = network.random(rng, 2, 1)
    network.units(weights)[0, 0, 1] = 0
    before = network.outputs(weights, rows[0])
    epnet.split_node(network.units(weights)[0, 0], rng)
    assert network.units(weights)[0, 0, :, -1].all()
    np.testing.assert_allclose(network.outputs(weights, rows[0]), before, atol=1e-6)


@pytest.mark.parametrize(
    ("errors", "chosen"),
    [
        ([0.5, 0.1, 0.1, 0.1, 0.1], 0),
        ([1, 1.9, 0.1, 0.1, 0.1], 1),
        ([1, 3, 1.9, 0.1, 0.1], 2),
        ([1, 3, 3, 1.5, 1.2], 4),
        ([1, 3, 3, 3, 3], None),
    ],
)
def test_epnet_trains_then_deletes_and_only_then_grows(errors, chosen):
    assert epnet.choose(np.array(errors), np.ones(5, bool), parent=1, worst=2) == chosen


def test_topologies_thin_out_and_the_drawing_has_every_link():
    found = epnet.evolve_topologies(breast_cancer(), splits=6)
    first, last = found.generations[0], found.generations[-1]
    assert last.scores.links.mean() < first.scores.links.mean() / 2
    assert last.scores.accuracy.mean() > 0.92
    drawn = sum(trace["x"].count(None) for trace in wiring(last.units))
    assert drawn == last.scores.links[0]


def test_a_recurrent_network_remembers_the_bit_before():
    weights = np.zeros((gnarl.UNITS, gnarl.UNITS + 2), np.float32)
    weights[1, -2] = weights[2, 1] = weights[0, 2] = 9
    strings = gnarl.mark_strings("no-000", ["1100010"])
    assert (gnarl.read(weights, strings.bits)[1:, 0] > 0.5).tolist() == [1, 1, 0, 0, 0, 1]
    assert strings.answers[:, 0].tolist() == [1, 1, 1, 1, 0, 0, 0]


def test_gnarl_mutates_the_fit_less_and_learns_a_language(rng):
    weights, alive = np.ones((2, 200, 5, 7), np.float32), np.ones((2, 200, 5), bool)
    children, _ = gnarl.mutate(weights, alive, np.repeat([[0.1], [0.9]], 200, 1), rng)
    fit, unfit = np.abs(children - weights).mean((1, 2, 3))
    assert unfit > 4 * fit > 0
    snapshots = gnarl.evolve_recurrent("ends-101", runs=3, generations=200).snapshots
    assert snapshots[-1].test.mean() > max(snapshots[0].test.mean() + 0.05, 0.95)


def test_the_autoencoders_gradient_is_torchs(rng):
    layers, batch = rng.normal(size=(1, 5, 4)), rng.random((6, 4))
    own, wanted = torch.tensor(layers[0], requires_grad=True), torch.tensor(batch)
    logits = torch.sigmoid(wanted @ own[:-1, :-1] + own[-1, :-1]) @ own[:-1, :-1].T + own[:-1, -1]
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
    (loss / 6).backward()
    np.testing.assert_allclose(autoencoder.gradient(layers, batch)[0], own.grad, atol=1e-10)


def test_autoencoders_spend_equal_steps_and_beat_the_mean_digit(monkeypatch):
    steps, gradient = [], autoencoder.gradient
    monkeypatch.setattr(
        autoencoder, "gradient", lambda w, b: steps.append(len(w)) or gradient(w, b)
    )
    found = autoencoder.compare_autoencoders(splits=2, generations=8)
    assert sum(steps) == found.updates * 2 * 2 * 3
    mean_digit = digits()[0].var(0).mean() ** 0.5
    assert all(own.error < mean_digit for runs in found.outcomes.values() for own in runs)


def test_the_rule_family_holds_max_and_average_and_tidying_changes_only_the_scale(rng):
    images = digits()[0][:5]
    terms, blocks = rule.terms(images), images.reshape(5, 4, 2, 4, 2)
    np.testing.assert_allclose(np.tensordot(np.eye(8)[4], terms, 1), blocks.max((2, 4)))
    np.testing.assert_allclose(np.tensordot([0.25] * 4 + [0] * 4, terms, 1), blocks.mean((2, 4)))
    genes = rng.normal(size=8)
    before, after = (np.tensordot(g, terms, 1).ravel() for g in (genes, rule.tidy(genes)))
    assert abs(np.corrcoef(before, after)[0, 1]) == pytest.approx(1)


def test_rules_are_scored_as_scikit_learn_would_and_evolution_beats_max():
    found, (images, classes) = rule.compare_rules(["max"], splits=2), digits()
    train, test = split_indices(classes, 2, 0)[1]
    pooled = images.reshape(-1, 4, 2, 4, 2).max((2, 4)).reshape(-1, 16)
    theirs = LinearDiscriminantAnalysis(priors=[0.1] * 10).fit(pooled[train], classes[train])
    expected = theirs.score(pooled[test], classes[test])
    assert found.accuracies["max"][1] == pytest.approx(expected, abs=0.005)
    assert (found.accuracies["evolved"] > found.accuracies["max"] + 0.02).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"budget": 120}, "multiple of 50"),
        ({"hidden": 0}, "hidden units"),
        ({"splits": 1}, "splits"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(BpcaError, match=cause):
        trainers.race(breast_cancer(), **settings)
