"""Selectors compared over many forests, and what the learned one learned."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bpca.analysis.paired import t_interval
from bpca.cache import cached
from bpca.draw.charts import GREY, dot_plot, frame
from bpca.draw.findings import PERCENT, Findings, add_runs, points, run_rows, spread
from bpca.labs.few_labels.figures.trees import describe
from bpca.labs.few_labels.reinforce import Policy
from bpca.labs.few_labels.rounds import ROUNDS
from bpca.labs.few_labels.selectors import STATE, weights_at
from bpca.labs.few_labels.study import BEST, SELECTORS, SELF_TRAINING, SelectorComparison

NAMES = SELECTORS | {SELF_TRAINING: "scikit-learn", BEST: "Best possible"}
_COLOURS = {
    "none": GREY,
    "threshold": "#3A9FD8",
    "curriculum": "#CC3344",
    "quotas": "#C98A00",
    "learned": "#7B73FF",
    SELF_TRAINING: "#9C6B4A",
    BEST: GREY,
}


def leads(scores: Mapping[str, np.ndarray], leader: str) -> list[dict[str, str]]:
    """Each method's accuracy, and by how much `leader` beats it on the same forests."""
    rows = []
    for name, own in scores.items():
        gaps = scores[leader] - own
        ends = t_interval(gaps) if len(gaps) > 1 else gaps
        lead = {
            f"{leader} leads by": points(gaps.mean()),
            "95% interval": " to ".join(map(points, ends)),
        }
        shown = dict.fromkeys(lead, "") if name == leader else lead
        rows.append({"Method": name, "Accuracy %": spread(own)} | shown)
    return rows


def each_forest(found: SelectorComparison) -> list[dict[str, Any]]:
    """Every final accuracy, one row a seed."""
    return run_rows("seed", found.setup.seed, **found.final)


@cached
def findings(found: SelectorComparison) -> Findings:
    """Every selector's accuracy, at the end and round by round."""
    scores = {NAMES[name]: values for name, values in found.final.items()}
    colours = {NAMES[name]: colour for name, colour in _COLOURS.items()}
    dots = dot_plot(scores, colours, "Accuracy")
    rounds = frame({"title": "Round", "dtick": 1}, PERCENT, dots.layout.height)
    for name, label in SELECTORS.items():
        add_runs(rounds, label, _COLOURS[name], np.arange(ROUNDS + 1), found.accuracies[name])
    best = {"color": GREY, "dash": "dot"}
    level = [found.final[BEST].mean()] * 2
    rounds.add_scatter(x=[0, ROUNDS], y=level, name=NAMES[BEST], mode="lines", line=best)
    return Findings(
        f"Selectors on {len(found.final[BEST])} forests: {describe(found.setup)}",
        [{"One dot a forest": dots, "Round by round": rounds}],
        leads(scores, NAMES["learned"]),
        each_forest(found),
        "Mean ± standard deviation. Leads are in points, paired by forest. “None” is supervised "
        "training, “scikit-learn” its SelfTrainingClassifier, and “Best possible” knows the true "
        "Gaussians. Bands hold the middle half of the forests.",
    )


def policy_findings(policy: Policy) -> Findings:
    """The learned selector's weights, and its reward as it trained."""
    weights = frame({"title": "Weight: right admits, left refuses"}, {"autorange": "reversed"}, 340)
    moments = {"First round": 1 / ROUNDS, "Last round": 1}
    ends = {when: weights_at(np.array(policy.weights), at) for when, at in moments.items()}
    names = [name.capitalize() for name in STATE]
    for (when, values), colour in zip(ends.items(), (GREY, _COLOURS["learned"]), strict=True):
        weights.add_bar(x=values, y=names, name=when, orientation="h", marker_color=colour)
    reward = frame({"title": "Update"}, PERCENT | {"title": "Accuracy gained"}, 340)
    reward.add_scatter(x=policy.updates, y=policy.gains, line_color=_COLOURS["learned"])
    return Findings(
        "What the learned selector weighs",
        [{"Its weights": weights, "Its reward on validation forests": reward}],
        [
            {"It sees": f"{name}: {about}"}
            for name, about in zip(names, STATE.values(), strict=True)
        ],
        [
            {"when": when, **dict(zip(STATE, row.tolist(), strict=True))}
            for when, row in ends.items()
        ],
        f"A guess is admitted if its weighted sum is positive. Trained on {policy.episodes:,} "
        "episodes, each on a forest with a random mixture. It never saw a forest shown here.",
    )
