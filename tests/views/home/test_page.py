"""Home opens on a picture that tells the operators apart, and keeps a user's own."""

from itertools import combinations

import numpy as np
import pytest

from bpca.analysis.shrink import shrink
from bpca.ui import picker, sheet


def pooled(name):
    picture = picker.sample(name)
    return [np.asarray(shrink(picture, p, 3), float)[..., 0] for p in ("max", "avg", "bpca")]


def test_each_operator_keeps_its_own_word_of_the_card():
    results = pooled("card")
    for word, result in enumerate(results):
        marked = np.abs(result - np.median(result)) > 40
        rows = np.flatnonzero(marked.any(axis=1))
        assert (rows.min(), rows.max()) == (3 + 9 * word, 9 + 9 * word) and marked.sum() > 40
    for first, second in combinations(results, 2):
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.3


def test_on_the_photo_bpca_looks_like_the_average():
    _, mean, scores = pooled("kitten")
    assert np.corrcoef(mean.ravel(), scores.ravel())[0, 1] > 0.999


@pytest.mark.parametrize(
    ("query", "pictures"),
    [
        ({}, ["Test card", "Ginger kitten"]),
        ({"times": 4, "ops": "max"}, ["Test card", "Ginger kitten"]),
        ({"picture": "dog"}, ["German shepherd"]),
        ({"times": 2, "lesson": "4-how-bpca-works", "step": 3}, ["Ginger kitten"]),
    ],
)
def test_the_card_gives_way_to_a_chosen_picture_or_a_lesson(
    open_page, monkeypatch, query, pictures
):
    shown = []
    monkeypatch.setattr(sheet, "show", lambda drawn, key: shown.append(drawn))
    assert not open_page("home", **query).warning
    assert [row.panels[0].alt.partition(" after")[0] for row in shown[0].rows] == pictures
