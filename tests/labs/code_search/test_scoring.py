import numpy as np
import pytest
from scipy import stats

from bpca.labs.code_search.bm25 import BM25, baseline
from bpca.labs.code_search.corpus import Corpus, Pair
from bpca.labs.code_search.data import Split
from bpca.labs.code_search.scoring import Contest, Estimate, contest, draw_distractors
from bpca.labs.code_search.tokens import Texts

CHANCE = np.mean(1 / np.arange(1, 51))


def one_word_each(words):
    return Texts(np.asarray(words), np.arange(len(words) + 1))


def test_the_three_figures_and_the_loss_by_hand():
    split = Split(None, None, np.array([0, 0, 1, 2]), np.array([False, True, True]))
    wrong = np.tile([1.0, 3.0, 5.0], (3, 1, 1))
    played = Contest(split, np.array([6, 2, 4, np.nan]), wrong)
    assert played.ranks().ravel().tolist() == [1, 3, 2, 4]
    scores = played.scores()
    assert scores.mrr.mean == pytest.approx((1 + 1 / 2 + 1 / 4) / 3)
    assert scores.one_answer.mean == pytest.approx((2 / 3 + 1 / 2 + 1 / 4) / 3)
    assert scores.unseen.mean == pytest.approx((1 / 2 + 1 / 4) / 2)
    assert Contest(split, np.full(4, 4.0), wrong).hinge(2) == pytest.approx((0 + 1 + 3) / 3)


def test_a_model_that_ties_everything_scores_chance(corpus):
    assert baseline(corpus).mrr.mean == pytest.approx(CHANCE, abs=0.02)


def test_distractors_are_49_different_training_snippets_across_chunks():
    split = Split(one_word_each([1, 2]), one_word_each([7, 8]), np.arange(2), np.ones(2, bool))
    pool = one_word_each(range(3000))
    played = contest(lambda some: np.outer([1, -1], some.tokens), split, pool)
    draws = draw_distractors(2, 3000)
    assert draws.shape == (2, 20, 49) and (np.diff(np.sort(draws)) > 0).all()
    np.testing.assert_array_equal(played.wrong, [draws[0], -draws[1]])
    assert played.right.tolist() == [7, -8]


def test_the_interval_is_students():
    values = np.random.default_rng(0).random(40)
    wanted = stats.ttest_1samp(values, 0).confidence_interval()
    assert Estimate.of(values)[1:] == pytest.approx(tuple(wanted))


def test_bm25_matches_words_that_no_training_pair_holds():
    pairs = [Pair(f"find rows in table{n}", f"SELECT a FROM table{n};", "") for n in range(100)]
    assert baseline(Corpus.split("sql", pairs)).mrr.mean == 1


def test_bm25_matches_words_too_rare_for_a_models_vocabulary():
    common = [
        Pair(f"fill {n}", 2 * "".join(f"w{70 * n + k} " for k in range(70)), "") for n in range(720)
    ]
    rare = [Pair(f"find key{n}", f"key{n}", "") for n in range(4)]
    corpus = Corpus.of("many", [[*common, Pair("key0 key1 key2 key3", "x", "")], rare, rare])
    assert baseline(corpus).mrr.mean == 1


def test_bm25_by_hand():
    snippets = Texts(np.array([1, 1, 2, 2]), np.array([0, 3, 4]))
    rarity, length = np.log(1 + 1.5 / 1.5), 0.25 + 0.75 * 3 / 2
    scores = BM25(snippets, 3).match(one_word_each([1]), snippets)
    assert scores[0] == pytest.approx([rarity * 2 * 2.2 / (2 + 1.2 * length), 0])
