"""Which method the ranking's charts call the winner."""

import torch

from bpca.analysis import trust
from bpca.analysis.explanations import Explanation
from bpca.explain import Fidelity
from bpca.views.explanations import captions
from bpca.views.explanations.fidelity_charts import bar_charts


def ranked(**values):
    scores = {name: Fidelity(*three, (1, 0), (0, 1)) for name, three in values.items()}
    found = Explanation("max", "trained", "“pet”", torch.ones(2), 0.5)
    ranking = trust.Ranking(found, scores=scores, samples=100)
    return ranking, [heading.split("\n")[1] for heading in bar_charts(ranking)]


def test_each_metric_has_its_own_winner_and_the_control_is_never_one():
    ranking, words = ranked(rise=(0.2, 0.5, 0.6), lime=(0.3, 0.8, 0.0), random=(0.1, 0.1, 0.2))
    assert words == ["No method clearly beats the random map", "LIME wins", "RISE wins"]
    assert list(ranking.ordered("deletion")) == ["random", "rise", "lime"]
    assert captions.overall(ranking) == "No method wins all three tests."
    assert captions.deletion_caveat(ranking).endswith("beats 2 of the 2 methods.")


def test_a_method_that_leads_everywhere_is_named():
    ranking, _ = ranked(rise=(0.1, 0.9, 0.6), lime=(0.1, 0.5, 0.2), random=(0.4, 0.1, 0))
    assert captions.overall(ranking) == "RISE comes first in all three tests."


def test_a_tie_has_no_winner():
    ranking, words = ranked(rise=(0.2, 0.5, 0.6), lime=(0.2, 0.505, 0.56), random=(0.4, 0.1, 0))
    assert words == ["RISE and LIME tie", "LIME and RISE tie", "RISE and LIME tie"]
    assert ranking.leaders("insertion") == ["lime", "rise"]
    _, words = ranked(rise=(0.2, 0.5, 0.05), random=(0.2, 0.495, 0))
    assert words == ["No method clearly beats the random map"] * 3
