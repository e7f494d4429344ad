"""CoNCRA's sweeps and two of ours, and the record that keeps their results.

The published figures are quoted from Marcelo de Rezende Martins's thesis, on StaQC's Python pairs.
"""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bpca.errors import BpcaError
from bpca.files import write_atomically
from bpca.labs.code_search.corpus import Corpus
from bpca.labs.code_search.scoring import Estimate, RetrievalScores
from bpca.labs.code_search.settings import ENCODERS, RULES, Settings
from bpca.labs.code_search.study import Study
from bpca.labs.code_search.training import Epoch, Result, train
from bpca.paths import ASSETS
from bpca.progress import Report, silent, within

BUNDLED = ASSETS / "results" / "labs" / "code-search-staqc.json"


class SweepModel(NamedTuple):
    label: str
    settings: Settings
    published: float | None = None


class Sweep(NamedTuple):
    title: str
    about: str
    rows: list[SweepModel]


_cnn = partial(Settings, "cnn")
_BEST_CNNS = {1000: 0.690, 2000: 0.700, 4000: 0.701}
_PLAIN_CNNS = {50: 0.564, 100: 0.587, 200: 0.624, 500: 0.639, 1000: 0.654, 2000: 0.675, 4000: 0.664}
KERNELS = ((2,), (3,), (4,), (2, 3, 5, 7))
MARGINS = (0.009, 0.05, 0.1, 0.2)
FILTERS = tuple(_PLAIN_CNNS)

SWEEPS = {
    "models": Sweep(
        "Published models",
        "The published models have their published margins.",
        [
            SweepModel("Embedding, Max", Settings(pooling="max"), 0.637),
            SweepModel("Unif, Attention", Settings("unif", margin=0.2), 0.674),
            *(
                SweepModel(f"CNN, {n:,} filters", _cnn(filters=n), mrr)
                for n, mrr in _BEST_CNNS.items()
            ),
        ],
    ),
    "filters": Sweep(
        "Filters",
        "The filters are swept on a plain CNN: no batch norm, and no sharing.",
        [
            SweepModel(f"{n:,} filters", _cnn(filters=n, batch_norm=False, shared=False), mrr)
            for n, mrr in _PLAIN_CNNS.items()
        ],
    ),
    "kernels": Sweep(
        "Kernel sizes",
        "Kernel sizes are swept with 200 filters. Quoted: little change.",
        [
            SweepModel(f"Kernel {', '.join(map(str, sizes))}", _cnn(kernels=sizes))
            for sizes in KERNELS
        ],
    ),
    "layers": Sweep(
        "Batch norm and sharing",
        "Batch norm and sharing are swept with 200 filters. Quoted: each adds about 0.01.",
        [
            SweepModel("Neither", _cnn(batch_norm=False, shared=False)),
            SweepModel("Batch norm", _cnn(shared=False)),
            SweepModel("Shared filters", _cnn(batch_norm=False)),
            SweepModel("Both", _cnn()),
        ],
    ),
    "margin": Sweep(
        "Margin",
        "The margin is swept on a CNN with 200 filters. Quoted: its best CNN uses 0.05.",
        [SweepModel(f"Margin {margin}", _cnn(margin=margin)) for margin in MARGINS],
    ),
    "rule": Sweep(
        "Best epoch",
        "The rule for the best epoch is swept with 200 filters. Quoted: little difference.",
        [SweepModel(RULES[rule], _cnn(keep=rule)) for rule in ("mrr", "loss")],
    ),
    "poolings": Sweep(
        "Encoders and poolings",
        "Crossing every encoder with every pooling is our addition. Its CNN has 200 filters.",
        [
            SweepModel(each.label, each)
            for name in ENCODERS
            for each in Settings(name).with_each_pooling()
        ],
    ),
    "dimensions": Sweep(
        "Dimensions",
        "Embeddings of more than the published 100 dimensions are our addition.",
        [
            SweepModel(f"{model.label}, {size}", replace(model, dimensions=size))
            for model in (Settings(pooling="mean"), Settings("unif"))
            for size in (100, 200, 400)
        ],
    ),
}


def _design(settings: Settings) -> Settings:
    """What tells one row of the sweeps from another."""
    return replace(settings, margin=settings.hinge_margin, epochs=1, seed=0)


def result_of(study: Study, row: SweepModel) -> Result | None:
    """A row's result, if it was run."""
    wanted = _design(row.settings)
    return next((each for each in study.results if _design(each.settings) == wanted), None)


def best(study: Study) -> Result:
    """The model that dev chooses. Test scores play no part."""
    return max(study.results, key=lambda result: result.dev_mrr)


def run_sweeps(
    corpus: Corpus,
    epochs: int,
    seed: int = 0,
    most_filters: int = max(FILTERS),
    record: Path | None = None,
    report: Report = silent,
) -> Study:
    """Train each different row once, the small ones first.

    `record` is written at once and after every model. A second call goes on from the models that
    it holds, and scores BM25 afresh.
    """
    Settings(epochs=epochs, seed=seed, filters=most_filters)
    identity = {"corpus": corpus.key, "epochs": epochs, "seed": seed}
    done_before = read_record(record, identity).results if record and record.exists() else ()
    study = replace(Study.begin(corpus), results=done_before)

    def keep() -> None:
        if record:
            write_atomically(record, json.dumps({"of": identity, **asdict(study)}).encode())

    keep()
    rows = [row for sweep in SWEEPS.values() for row in sweep.rows]
    rows = sorted((r for r in rows if _filters(r) <= most_filters), key=_filters)
    for done, row in enumerate(rows):
        if result_of(study, row):
            continue
        stretch = within(report, done / len(rows), (done + 1) / len(rows), row.label)
        _, result = train(corpus, replace(row.settings, epochs=epochs, seed=seed), stretch)
        study = study.plus(result)
        keep()
    return study


def _filters(row: SweepModel) -> int:
    return row.settings.filters if row.settings.encoder == "cnn" else 0


def read_record(path: Path = BUNDLED, identity: dict[str, Any] | None = None) -> Study:
    """The sweeps that a record holds. With `identity`, it must be a record of that."""
    try:
        kept = json.loads(path.read_bytes())
        results = tuple(map(_result, kept["results"]))
        study = Study(kept["data"], kept["questions"], kept["seen"], _scores(kept["bm25"]), results)
        fits = identity in (None, kept["of"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BpcaError(f"{path} is not a record of code search sweeps. Name a new file.") from None
    if not fits:
        raise BpcaError(f"{path} holds sweeps of other data, epochs or seed. Name a new file.")
    return study


def _scores(kept: dict[str, Any]) -> RetrievalScores:
    return RetrievalScores(**{name: values and Estimate(*values) for name, values in kept.items()})


def _result(kept: dict[str, Any]) -> Result:
    settings = Settings(**kept["settings"] | {"kernels": tuple(kept["settings"]["kernels"])})
    history = tuple(Epoch(*epoch) for epoch in kept["history"])
    return Result(settings, history, kept["kept"], kept["seconds"], _scores(kept["test"]))
