"""Our sweeps beside the published figures."""

from collections.abc import Sequence

from bpca.draw.findings import Findings
from bpca.labs.code_search.figures.scores import Line, interval_chart, protocol
from bpca.labs.code_search.study import Study
from bpca.labs.code_search.sweeps import SWEEPS, best, result_of


def _lines(study: Study, name: str) -> list[Line]:
    lines = []
    for row in SWEEPS[name].rows:
        result = result_of(study, row)
        lines.append(Line(row.label, result.test if result else None, result, row.published))
    if name == "models":
        chosen = best(study)
        lines += [Line("Our best on dev", chosen.test, chosen), Line("BM25", study.bm25)]
    return lines


def findings(study: Study, names: Sequence[str] = tuple(SWEEPS)) -> Findings:
    """A chart for each of the named sweeps, and one table."""
    sweeps = {SWEEPS[name].title: _lines(study, name) for name in names}
    lines = [(title, line) for title, some in sweeps.items() for line in some]
    table = []
    for _, line in lines:
        cells = list(line.cells(study).items())
        if any(line.published for _, line in lines):
            cells.insert(0, ("Quoted", f"{line.published:.3f}" if line.published else ""))
        table.append({"Model": line.label, **dict(cells)})
    chosen = best(study).settings
    size = f"{chosen.filters:,} filters, " * (chosen.encoder == "cnn")
    notes = [
        *(SWEEPS[name].about for name in names),
        f"Ours are sized for a CPU, with one seed and up to epoch {chosen.epochs}. They are "
        "trained in another way than the published models, whose figures are quoted from CoNCRA.",
        f"The best of {len(study.results)} models on dev is {chosen.label}, with {size}"
        f"{chosen.dimensions} dimensions.",
        protocol(study),
    ]
    return Findings(
        "Code search: the sweeps",
        [{title: interval_chart(some)} for title, some in sweeps.items()],
        table,
        [{"sweep": title, "published": line.published, **line.numbers()} for title, line in lines],
        " ".join(notes),
    )
