"""The thesis's figures and claims, held against the bundled results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import mean
from typing import Any, NamedTuple

from bpca.analysis import thesis
from bpca.analysis.comparison import PoolingComparison
from bpca.analysis.paired import Difference
from bpca.analysis.results import Training, between
from bpca.analysis.robustness import widest
from bpca.models import ARCHITECTURES, SEGMENTATION

POOLINGS_STUDY = "unet-poolings"
MODELS = {name: entry.label for name, entry in ARCHITECTURES.items() if entry.task == SEGMENTATION}
SETS = {"cifar100": "CIFAR-100", "food101": "Food-101"}
BARS = ("max", "avg", "bpca", thesis.LAYER)
HELD, DID_NOT_HOLD, UNCLEAR = "Held", "Did not hold", "Unclear"


class Headline(NamedTuple):
    """Our test accuracy and the thesis's validation accuracy, where each has one."""

    experiment: str
    pooling: str
    ours: float | None
    quoted: float | None


@dataclass(frozen=True)
class Finding:
    """What one experiment, with one of our layers, says of one of the thesis's claims."""

    claim: str
    experiment: str
    layer: str
    verdict: str
    evidence: Difference | float
    """A difference from max, or a ratio of times."""


def _set_label(name: str, study: PoolingComparison) -> str:
    return f"{SETS[name]}, {len(study.classes)} classes"


def headlines(
    runs: Mapping[str, Training], studies: Mapping[str, PoolingComparison]
) -> list[Headline]:
    """Each bundled experiment's accuracy with each of the `BARS`."""
    found = []
    for model, label in MODELS.items():
        for pooling in BARS:
            run, quoted = runs.get(f"{model}-{pooling}"), thesis.SEGMENTATION.get((model, pooling))
            ours = run.card.scores["test"]["accuracy"] if run and run.bundled else None
            found.append(Headline(label, pooling, ours, quoted.accuracy if quoted else None))
    for name in SETS:
        if study := studies.get(name):
            for pooling in BARS:
                seeds = study.by_pooling.get(pooling)
                phases = thesis.CLASSIFICATION[name].get(pooling)
                ours = mean(run.scores["accuracy"] for run in seeds) if seeds else None
                last = phases[-1].accuracy if phases else None
                found.append(Headline(_set_label(name, study), pooling, ours, last))
    return found


def judge(found: Difference, claimed: float) -> str:
    """A claimed gap held if ours is clear and at least half as large.

    It did not hold if our interval rules out even that half. A claim of 0 says only "higher".
    """
    sign = 1 if claimed >= 0 else -1
    least, most = sorted(sign * end for end in widest(found))
    if least > 0 and sign * found.difference >= abs(claimed) / 2:
        return HELD
    return DID_NOT_HOLD if most < abs(claimed) / 2 else UNCLEAR


class _Experiment(NamedTuple):
    """One layer's differences from max."""

    name: str
    layer: str
    differences: list[Difference]

    def findings(self, claim: str, measure: str, claimed: float) -> Iterator[Finding]:
        for found in self.differences:
            if (found.pooling, found.measure) == (self.layer, measure):
                yield Finding(claim, self.name, self.layer, judge(found, claimed), found)


def _bundled(model: str, runs: Mapping[str, Training]) -> list[_Experiment]:
    if not {f"{model}-max", f"{model}-bpca"} <= runs.keys():
        return []
    gaps = between(runs[f"{model}-max"], runs[f"{model}-bpca"])
    return [_Experiment(MODELS[model], "bpca", [replace(gap, pooling="bpca") for gap in gaps])]


def _less_accurate(
    where: str, experiments: list[_Experiment], quoted: list[thesis.Quoted]
) -> Iterator[Finding]:
    with_max, with_bpca = (figures.accuracy for figures in quoted)
    claim = f"{where} less accurate with BPCA: {with_bpca:.1%} against {with_max:.1%}."
    for experiment in experiments:
        yield from experiment.findings(claim, "accuracy", with_bpca - with_max)


def _slower(runs: Mapping[str, Training]) -> Finding:
    def seconds(history: list[dict[str, Any]]) -> float:
        return sum(row["cpu_seconds"] for row in history)

    ratio = seconds(runs["unet-bpca"].card.history) / seconds(runs["unet-max"].card.history)
    with_max, with_bpca = thesis.UNET_MINUTES["max"], thesis.UNET_MINUTES[thesis.LAYER]
    claimed = with_bpca / with_max
    claim = (
        f"The U-Net takes {claimed:.1f} times as long to train with BPCA: "
        f"{with_bpca} minutes against {with_max}."
    )
    verdict = HELD if ratio - 1 >= (claimed - 1) / 2 else DID_NOT_HOLD
    return Finding(claim, MODELS["unet"], "bpca", verdict, ratio)


def findings(
    runs: Mapping[str, Training], studies: Mapping[str, PoolingComparison]
) -> list[Finding]:
    """Every claim that the bundled results can test, on the networks of the `headlines`.

    No bundled U-Net has the thesis's own layer, so a smaller study stands in for that one alone.
    """

    def quoted(model: str) -> list[thesis.Quoted]:
        return [thesis.SEGMENTATION[model, pooling] for pooling in ("max", thesis.LAYER)]

    unets = _bundled("unet", runs)
    timed = [_slower(runs)] if unets else []
    if study := studies.get(POOLINGS_STUDY):
        name = f"Small U-Net ({study.recipe['size']} px, {study.recipe['epochs']} epochs)"
        unets.append(_Experiment(name, thesis.LAYER, study.differences))
    contours = "BPCA keeps contours better than max (the border's IoU)."
    found = [each for unet in unets for each in unet.findings(contours, "IoU border", 0)]
    found += [*_less_accurate("The U-Net is", unets, quoted("unet")), *timed]
    unetlikes = _bundled("unetlike", runs)
    found += _less_accurate("The U-Net-like network is", unetlikes, quoted("unetlike"))
    for key, label in SETS.items():
        if study := studies.get(key):
            name = _set_label(key, study)
            layers = [_Experiment(name, n, study.differences) for n in ("bpca", thesis.LAYER)]
            last = [thesis.CLASSIFICATION[key][pooling][-1] for pooling in ("max", thesis.LAYER)]
            found += _less_accurate(f"On {label}, VGG-16 is far", layers, last)
    return found
