from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from bpca.errors import BpcaError
from bpca.labs.code_search import pools, training
from bpca.labs.code_search.bags import bag
from bpca.labs.code_search.branches import Branch
from bpca.labs.code_search.corpus import Corpus, Pair
from bpca.labs.code_search.model import Model
from bpca.labs.code_search.settings import ENCODERS, POOLS, Settings
from bpca.labs.code_search.tokens import Texts
from bpca.labs.code_search.training import Epoch, best_epoch, hinge, train
from bpca.pooling import GlobalBPCAPool2d

ROWS = [[3, 1, 4, 1, 5], [9], [2, 6, 5, 3, 7, 8, 9]]
TEXTS = Texts(np.concatenate(ROWS), np.array([0, 5, 6, 13]))
TABLE = torch.tensor(np.random.default_rng(0).normal(size=(10, 16))).float()


def model(**settings):
    return Model(Settings(dimensions=16, filters=8, **settings), TABLE, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["max", "mean", "attention"])
def test_pools_match_numpy_on_each_texts_different_tokens(name):
    pool, bags, vector = pools.create(name, 16), bag(TEXTS, 1), np.linspace(-1, 1, 16)
    if name == "attention":
        pool.vector.data[0] = torch.tensor(vector)
    pooled = pool(TABLE[bags.windows[:, 0]], bags).detach()
    for row, got in zip(ROWS, pooled, strict=True):
        own = TABLE.numpy()[np.unique(row)]
        attended = np.average(own, 0, np.exp(own @ vector))
        wanted = {"max": own.max(0), "mean": own.mean(0), "attention": attended}[name]
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_bpca_matches_the_exact_global_layer():
    table, bags = TABLE + 1.5 * TABLE[0], bag(TEXTS, 1)
    pooled = pools.BPCAPool()(table[bags.windows[:, 0]], bags)
    for row, got in zip(ROWS, pooled, strict=True):
        exact = GlobalBPCAPool2d()(table[np.unique(row)].T[None, :, None]).flatten()
        torch.testing.assert_close(got, exact, atol=1e-3, rtol=0)


def test_tied_maxima_pass_the_gradient_once():
    features = torch.ones(4, 2, requires_grad=True)
    pools.MaxPool()(features, bag(TEXTS[:1], 1)).sum().backward()
    assert features.grad.sum(0).tolist() == [1, 1]


@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_cnn_is_conv1d_batch_norm_relu_and_max(width):
    branch = model(encoder="cnn", kernels=(width,)).code[0]
    kernel = branch.filters.view(width, 8, 16).permute(1, 2, 0) * (16 / width) ** 0.5
    rows = [[3, 1, 4], [9], [2, 6, 5, 7]]
    maps = [functional.conv1d(functional.pad(TABLE[r].T, (0, width - 1)), kernel) for r in rows]
    normed = functional.batch_norm(torch.cat(maps, 1).T, None, None, training=True).relu()
    wanted = torch.stack([part.amax(0) for part in normed.split([3, 1, 4])]) / 8**0.5
    bags = bag(Texts(np.concatenate(rows), np.array([0, 3, 4, 8])), width)
    for got in (branch(bags), Branch.forward(branch, bags)):
        torch.testing.assert_close(got, wanted)
        grads = [
            torch.autograd.grad(each.square().sum(), branch.filters, retain_graph=True)[0]
            for each in (got, wanted)
        ]
        torch.testing.assert_close(*grads)


def test_sharing_and_unif_decide_what_the_sides_have_in_common():
    shared, apart = model(encoder="cnn"), model(encoder="cnn", shared=False)
    assert shared.question[0].filters is shared.code[0].filters
    assert shared.question[0].activation is not shared.code[0].activation
    assert apart.question[0].filters is not apart.code[0].filters
    unif = model(encoder="unif")
    assert unif.question[0].table is not unif.code[0].table
    assert type(unif.question[0].pool) is pools.MeanPool
    assert type(unif.code[0].pool) is pools.AttentionPool


def test_a_tokens_share_under_max_is_the_channels_it_wins():
    wins = np.bincount(TABLE[[3, 1, 4, 5]].argmax(0), minlength=4) / 16
    wanted = [wins[0], wins[1] / 2, wins[2], wins[1] / 2, wins[3]]
    np.testing.assert_allclose(model(pooling="max").shares("code", TEXTS[:1]), wanted)


def test_an_unknown_word_leaves_its_windows_share_to_its_neighbours():
    text = Texts(np.array([3, 0, 4]), np.array([0, 3]))
    shares = model(encoder="cnn").eval().shares("code", text)
    assert shares[1] == 0 and shares.sum() == pytest.approx(1)


def test_the_hinge_by_hand():
    snippets = torch.tensor([[0.9, 0.8, 0.0], [0.8, 0.5, 0.0], [0.0, 0.6, 0.9]])
    objective, mean = hinge(torch.eye(3), snippets, 0.2)
    assert mean == pytest.approx((0.1 + 0.5 + 0.3) / 6)
    assert objective.item() == pytest.approx(0.1 / 2 + (0.5 + 0.3) / 3)


@pytest.mark.parametrize("pooling", POOLS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_model_learns_what_keywords_cannot(pairs, encoder, pooling):
    corpus = Corpus.split("toy", [*pairs, *(Pair("?", "()", "") for _ in range(3))])
    settings = Settings(encoder, pooling, 16, 32, (1, 2), epochs=6)
    # Chance is 0.09. One CNN with BPCA scores from 0.3 to 0.6 by its seed, and the others over 0.9.
    seeds, least = (4, 0.25) if (encoder, pooling) == ("cnn", "bpca") else (1, 0.7)
    runs = [train(corpus, replace(settings, seed=seed)) for seed in range(seeds)]
    assert np.mean([result.test.mrr.mean for _, result in runs]) > least
    trained, result = runs[0]
    assert np.mean([epoch.loss for epoch in result.history[3:]]) < result.history[0].loss
    assert trained.shares("code", TEXTS[2:]).sum() == pytest.approx(1)


def test_a_seed_repeats_and_the_test_split_changes_no_weight(corpus):
    settings, state = Settings("cnn", dimensions=16, filters=16, epochs=2), torch.get_rng_state()
    first = train(corpus, settings)[1]
    other_test = Corpus.of("toy", [corpus.train, corpus.dev, corpus.train[:9]])
    assert train(other_test, settings)[1].history == first.history
    assert train(corpus, replace(settings, seed=1))[1].history != first.history
    assert torch.equal(state, torch.get_rng_state())


def test_each_rule_picks_its_epoch():
    history = [Epoch(3, 0.1, 0.5), Epoch(2, 0.2, 0.7), Epoch(1, 0.3, 0.6)]
    assert [best_epoch(history, rule) for rule in ("loss", "mrr", "last")] == [1, 2, 3]


def test_the_picked_epochs_weights_are_the_ones_returned(corpus, monkeypatch):
    monkeypatch.setattr(training, "best_epoch", lambda history, rule: 1)
    scored, contest = [], training._contest

    def noting(model, *rest):
        scored.append(torch.cat([value.flatten() for value in model.state_dict().values()]))
        return contest(model, *rest)

    monkeypatch.setattr(training, "_contest", noting)
    returned, _ = train(corpus, Settings("cnn", dimensions=16, filters=16, epochs=3))
    first, _, last, tested = scored
    assert tested.equal(first) and not tested.equal(last)
    assert torch.cat([value.flatten() for value in returned.state_dict().values()]).equal(first)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"encoder": "lstm"}, "embedding, unif, cnn"),
        ({"filters": 4001}, "4,000"),
        ({"margin": float("nan")}, "margin"),
        ({"kernels": (2, 2)}, "different numbers"),
        ({"encoder": "cnn", "pooling": "mean", "filters": 1000}, "Only max"),
    ],
)
def test_settings_past_the_limits_are_refused(wrong, cause):
    with pytest.raises(BpcaError, match=cause):
        Settings(**wrong)
