"""`bpca lab few-labels`."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from bpca.cli import options
from bpca.cli.console import reporting
from bpca.cli.findings import Folder, Seed, deliver, files, reserve


class Experiment(StrEnum):
    selectors = "selectors"
    timeline = "timeline"
    crowns = "crowns"
    train = "train"


def few_labels(
    experiment: Annotated[
        Experiment,
        typer.Argument(
            help="Compare the selectors, follow one forest, compare operators on crown patches, "
            "or train the learned selector anew and compare with it."
        ),
    ] = Experiment.selectors,
    labels: Annotated[int, typer.Option(help="Trees that begin with a label, 4 to 200.")] = 12,
    forest: Annotated[
        str | None,
        typer.Option(
            help="“random” for another mixture at each seed, or 20 numbers between commas: two "
            "means, two variances and a weight for each species.",
            show_default="the dashboard's",
        ),
    ] = None,
    selector: Annotated[
        str,
        typer.Option(help="For timeline and crowns: none, threshold, curriculum, quotas, learned."),
    ] = "learned",
    threshold: Annotated[float, typer.Option(help="The confidence that admits a guess.")] = 0.75,
    accumulate: Annotated[
        bool, typer.Option("--accumulate", help="Keep a pseudo-label once it is admitted.")
    ] = False,
    pooling: Annotated[
        list[str] | None,
        typer.Option(
            help="Pool the features from crown patches: a name or FILE.py:CLASS. For crowns it may "
            "be given several times.",
            show_default="for crowns, max, avg and bpca",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=2, max=300, help="Forests to compare on.")] = 30,
    seed: Seed = 0,
    folder: Folder = None,
    format: options.FigureFormat = "png",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Pseudo-label a simulated forest from a few labelled trees."""
    from bpca.labs.few_labels import reinforce, study
    from bpca.labs.few_labels.figures import comparisons, timeline
    from bpca.labs.few_labels.forest import Mixture

    if len(options.split_poolings(pooling)) > 1 and experiment != "crowns":
        raise typer.BadParameter(
            "only “crowns” compares several operators.", param_hint="--pooling"
        )
    names = options.pooling_names(pooling) if pooling else []
    mixture = None if forest == "random" else Mixture.parse(forest) if forest else Mixture()
    setup = study.Setup(mixture, labels, next(iter(names), None), threshold, accumulate, seed)
    stem = f"few-labels-{experiment}"
    policy_file = [reinforce.BUNDLED.name] if experiment == "train" else []
    outputs = reserve(folder, overwrite, *files(stem, format), *policy_file)
    if experiment == "train":
        with reporting("Training the selector") as report:
            policy = reinforce.train_policy(seed, report=report)
        setup = replace(setup, policy=policy)
        if outputs:
            outputs.write(reinforce.BUNDLED.name, policy.to_json())
    with reporting("Labelling forests") as report:
        if experiment == "timeline":
            found = timeline.findings(study.run(setup, selector))
        elif experiment == "crowns":
            from bpca.labs.few_labels.figures import crowns

            names = names or ["max", "avg", "bpca"]
            found = crowns.findings(study.compare_poolings(setup, selector, names, seeds, report))
        else:
            found = comparisons.findings(study.compare_selectors(setup, seeds, report))
    deliver(found, stem, format, as_json, outputs)
