"""What is said under a map, and of a whole ranking or check."""

from collections.abc import Iterable, Mapping

from bpca.analysis import trust
from bpca.analysis.entries import operator
from bpca.analysis.explanations import Explanation
from bpca.explain import METHODS
from bpca.views.explanations.overlays import lacking


def network(found: Explanation) -> str:
    """Its pooling, and all that sets it apart from a network that was trained with that."""
    swap = "swapped in, not retrained" if found.is_swapped else ""
    parts = [f"{operator(found.pooling).label} pooling", swap, found.warning.lower()]
    return ", ".join(filter(None, parts))


def state(found: Explanation, method: str, sign: str = "both") -> str:
    """Why a panel shows no finished map, if it does not."""
    if found.score is None:
        return "Empty zone: this network predicts no such place"
    if reason := lacking(method, sign):
        return reason
    if method not in found.finished:
        return "Rough map, still at work" if method in found.results else "Not started"
    flat = trust.flatness(found.results[method].maps)
    return flat and f"{flat.capitalize()}: no pixel stands out"


def doubts(found: Explanation, method: str) -> list[str]:
    """How near a finished map is to an endless run's, and where its method misleads."""
    result = found.results[method]
    accuracy = f"Rough. {result.accuracy}" if result.is_rough else result.accuracy
    return list(filter(None, [accuracy, METHODS[method].caveat]))


def caption(found: Explanation, method: str, sign: str = "both") -> str:
    """A map's score, and all that its run says about how far to believe it."""
    if words := state(found, method, sign):
        return words
    result, parts = found.results[method], [f"Score {found.score:#.2g}"]
    if result.superpixels is not None:
        parts[0] += f", {int(result.superpixels.max()) + 1} superpixels"
        parts.append(f"Fit: R² {result.fits[0]:.2f} (1 is perfect)")
    if result.completeness:
        parts[0] += f", {result.completeness[0].steps} steps"
    parts += doubts(found, method)
    if method in found.agreement:
        parts.append("Over {1} seeds: r {0:.2f} (1 is the same)".format(*found.agreement[method]))
    if found.is_swapped:
        parts.append("Swapped in, not retrained")
    return "\n".join(filter(None, [*parts, found.warning]))


def _listed(names: Iterable[str]) -> str:
    *first, last = (trust.LABELS[name] for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def winner(ranking: trust.Ranking, metric: str) -> str:
    leaders = ranking.leaders(metric)
    if not leaders:
        return "No method clearly beats the random map"
    if len(leaders) == 1:
        return f"{_listed(leaders)} wins"
    return f"{_listed(leaders)} tie" if len(leaders) <= 3 else f"{len(leaders)} methods tie"


def overall(ranking: trust.Ranking) -> str:
    leaders = [ranking.leaders(metric) for metric in trust.METRICS]
    best = [name for name in leaders[0] if all(name in others for others in leaders)]
    if not best:
        return "No method wins all three tests."
    return f"{_listed(best)} {'come' if best[1:] else 'comes'} first in all three tests."


def deletion_caveat(ranking: trust.Ranking) -> str:
    values = list(ranking.ordered("deletion"))
    beaten, methods = len(values) - 1 - values.index(trust.RANDOM), len(values) - 1
    return (
        "Deletion flatters speckled maps, as scattered black pixels upset a network wherever they "
        f"are: here the random map beats {beaten} of the {methods} methods."
    )


def outcome(alike: trust.Likeness) -> str:
    return f"{alike.verdict}: {alike.reason}\nLikeness {alike.values:z.2f}".replace("-", "−")


def outcomes(alike: Mapping[str, trust.Likeness]) -> dict[str, str]:
    """The methods that pass, those that fail, and the rest."""
    groups = {
        verdict: [name for name, each in alike.items() if each.verdict == verdict]
        for verdict in trust.VERDICTS
    }
    return {verdict: _listed(names) for verdict, names in groups.items() if names}
