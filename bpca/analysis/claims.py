"""The thesis's figures and claims, held against the bundled results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import mean
from typing import NamedTuple

from bpca.analysis import thesis
from bpca.analysis.comparison import PoolingComparison
from bpca.analysis.paired import UNCLEAR, Difference
from bpca.analysis.results import Training, between
from bpca.models import ARCHITECTURES, SEGMENTATION

POOLINGS_STUDY = "unet-poolings"
MODELS = {name: entry.label for name, entry in ARCHITECTURES.items() if entry.task == SEGMENTATION}
SETS = {"cifar100": "CIFAR-100", "food101": "Food-101"}
LAYERS = ("bpca", "bpca-published")


class Headline(NamedTuple):
    """Our test accuracy, beside the thesis's validation accuracy if it gives one."""

    experiment: str
    pooling: str
    ours: float
    quoted: float | None


@dataclass(frozen=True)
class Finding:
    """What one of our layers says of a claim."""

    verdict: str
    evidence: Difference | float
    """A difference from max, or a ratio of times."""


@dataclass(frozen=True)
class Claim:
    """Something that the thesis says or shows of BPCA against max, with a finding by layer."""

    text: str
    findings: dict[str, Finding]


def headlines(
    runs: Mapping[str, Training], studies: Mapping[str, PoolingComparison]
) -> list[Headline]:
    """Each bundled experiment's accuracy with max and with BPCA."""
    found = []
    for pooling in ("max", "bpca"):
        for model, label in MODELS.items():
            if (run := runs.get(f"{model}-{pooling}")) and run.bundled:
                quoted = thesis.SEGMENTATION.get((model, pooling))
                ours = run.card.scores["test"]["accuracy"]
                found.append(Headline(label, pooling, ours, quoted.accuracy if quoted else None))
        for name in SETS.keys() & studies.keys():
            ours = mean(run.scores["accuracy"] for run in studies[name].by_pooling[pooling])
            label = f"{SETS[name]}, {len(studies[name].classes)} classes"
            found.append(
                Headline(label, pooling, ours, thesis.CLASSIFICATION[name][pooling][-1].accuracy)
            )
    order = [*MODELS.values(), *SETS.values()]
    return sorted(found, key=lambda line: order.index(line.experiment.partition(",")[0]))


def judge(found: Difference, claimed: float) -> Finding:
    """A claimed gap holds if ours is clear, has its sign, and is at least half its size.

    A claim of 0 says only that the score is higher.
    """
    if found.verdict == UNCLEAR:
        return Finding("No clear difference", found)
    if (found.difference > 0) != (claimed >= 0):
        return Finding("The opposite", found)
    return Finding("Held" if abs(found.difference) >= abs(claimed) / 2 else "Much smaller", found)


def _findings(found: list[Difference], measure: str, claimed: float) -> dict[str, Finding]:
    chosen = (d for d in found if d.measure == measure and d.pooling in LAYERS)
    return {difference.pooling: judge(difference, claimed) for difference in chosen}


def _accuracy_claim(where: str, found: list[Difference], quoted: list[thesis.Quoted]) -> Claim:
    with_max, with_bpca = (figures.accuracy for figures in quoted)
    text = f"{where} less accurate with BPCA: {with_bpca:.1%} against {with_max:.1%}."
    return Claim(text, _findings(found, "accuracy", with_bpca - with_max))


def _time_claim(study: PoolingComparison) -> Claim:
    seconds = {
        pooling: mean(sum(row[study.clock] for row in run.history) for run in runs)
        for pooling, runs in study.by_pooling.items()
    }
    claimed = thesis.UNET_MINUTES["bpca"] / thesis.UNET_MINUTES["max"]
    ratios = {layer: seconds[layer] / seconds["max"] for layer in LAYERS}
    findings = {
        layer: Finding("Held" if ratio - 1 >= (claimed - 1) / 2 else "Much smaller", ratio)
        for layer, ratio in ratios.items()
    }
    return Claim(f"The U-Net takes {claimed:.1f} times as long to train with BPCA.", findings)


def claims(runs: Mapping[str, Training], studies: Mapping[str, PoolingComparison]) -> list[Claim]:
    """Every claim that the bundled results can test."""

    def quoted(model: str) -> list[thesis.Quoted]:
        return [thesis.SEGMENTATION[model, pooling] for pooling in ("max", "bpca")]

    found = []
    if study := studies.get(POOLINGS_STUDY):
        contours = _findings(study.differences, "IoU border", 0)
        found.append(Claim("BPCA keeps contours better than max (the border's IoU).", contours))
        found.append(_accuracy_claim("The U-Net is", study.differences, quoted("unet")))
        found.append(_time_claim(study))
    if {"unetlike-max", "unetlike-bpca"} <= runs.keys():
        gaps = between(runs["unetlike-max"], runs["unetlike-bpca"])
        gaps = [replace(gap, pooling="bpca") for gap in gaps]
        found.append(_accuracy_claim("The U-Net-like network is", gaps, quoted("unetlike")))
    for name, label in SETS.items():
        if study := studies.get(name):
            last = [thesis.CLASSIFICATION[name][pooling][-1] for pooling in ("max", "bpca")]
            found.append(_accuracy_claim(f"On {label}, VGG-16 is far", study.differences, last))
    return found
