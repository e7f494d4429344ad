"""Attribution maps as sheets."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from bpca.analysis import trust
from bpca.analysis.entries import operator
from bpca.analysis.explanations import Explanation
from bpca.analysis.picture import Picture
from bpca.cache import cached
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.explain import METHODS
from bpca.explain.metrics import most_important, pixel_ranks
from bpca.views.explanations import captions
from bpca.views.explanations.overlays import KEY, backdrop, overlays, veil


def zone_panel(picture: Image.Image, found: Explanation) -> Panel:
    """What is explained, and what its score is."""
    if found.target.ndim == 1:
        words = f"Explaining {found.zone}. The score is its probability."
        return Panel(picture, "Picture", "The picture", caption=words, given=True)
    if found.score is None:
        words = ": not found"
    elif (found.target < 0).any():
        words = ". The score is how sharply the probability changes across the white line."
    else:
        words = ". The score is the mean probability inside the outline."
    return Panel(
        picture,
        f"What {operator(found.pooling).label} found",
        f"The picture, with {found.zone} marked",
        caption=f"Explaining {found.zone}{words}",
        overlay=veil(found),
        given=True,
    )


def summary(method: str) -> str:
    about = METHODS[method]
    return f"{about.summary} Drawn smoothed." if about.by_pixel else about.summary


@cached
def comparison(
    picture: Picture, columns: Sequence[Explanation], methods: Sequence[str], sign: str
) -> Sheet:
    """A row for each method and a column for each network. One network's maps share a row."""
    grey, rows = backdrop(picture), []
    lead = zone_panel(
        picture.shown(), next((c for c in columns if c.score is not None), columns[0])
    )
    title = f"What the prediction of {columns[0].zone} rests on"
    if len(columns) == 1 and len(methods) > 1:
        [found] = columns
        maps = []
        for name in methods:
            words = f"{captions.caption(found, name, sign)}\n{summary(name)}"
            maps.append(replace(_own_scale(grey, found, name, sign), caption=words))
        return Sheet(title, [_mixed_row(maps, captions.network(found), lead)], picture.aspect)
    for method in methods:
        label = METHODS[method].label
        painted, legends = overlays(columns, method, sign)
        panels = []
        for found, overlay in zip(columns, painted, strict=True):
            pooling = operator(found.pooling)
            name = f"{pooling.label} (swapped in)" if found.is_swapped else pooling.label
            alt = f"{label} for {found.zone}, with {captions.network(found)}"
            words = captions.caption(found, method, sign)
            panels.append(Panel(grey, name, alt, pooling.colour, words, overlay))
        rows.append(SheetRow(panels, label, summary(method), lead, legends))
    return Sheet(title, rows, picture.aspect)


def _own_scale(grey: Image.Image, found: Explanation, method: str, sign: str = "both") -> Panel:
    [overlay], _ = overlays([found], method, sign)
    label = METHODS[method].label
    words = captions.state(found, method, sign) or "\n".join(captions.doubts(found, method))
    return Panel(grey, label, f"{label} for {found.zone}", caption=words, overlay=overlay)


def _mixed_row(panels: Sequence[Panel], label: str, lead: Panel | None = None) -> SheetRow:
    return SheetRow(panels, label, "Each map has its own scale.", lead, [KEY])


@cached
def every_method(picture: Picture, found: Explanation) -> Sheet:
    """One network's map by each method."""
    grey = backdrop(picture)
    panels = [_own_scale(grey, found, name) for name in METHODS]
    row = _mixed_row(panels, captions.network(found), zone_panel(picture.shown(), found))
    return Sheet(f"Every method's explanation of {found.zone}", [row], picture.aspect)


def _check_title(trained: Explanation) -> str:
    return f"Explaining {trained.zone} with trained and random weights: {captions.network(trained)}"


@cached
def before_and_after(picture: Picture, trained: Explanation, untrained: Explanation) -> Sheet:
    """Each method's map with trained weights, above its map with random ones."""
    grey, alike, names = backdrop(picture), trust.likenesses(trained, untrained), list(METHODS)
    rows = []
    for start in range(0, len(names), 6):
        group = names[start : start + 6]
        before = [_own_scale(grey, trained, name) for name in group]
        after = {name: _own_scale(grey, untrained, name) for name in group}
        for name in alike.keys() & after.keys():
            after[name] = replace(after[name], caption=captions.outcome(alike[name]))
        rows += [
            _mixed_row(before, f"Trained weights, {captions.network(trained)}"),
            SheetRow(list(after.values()), "Random weights"),
        ]
    return Sheet(_check_title(trained), rows, picture.aspect)


@cached
def clearest(picture: Picture, trained: Explanation, untrained: Explanation) -> Sheet:
    """The method that fails the check worst, and the one that passes it best."""
    grey, alike, panels = backdrop(picture), trust.likenesses(trained, untrained), []
    drawn = [name for name in alike if not trust.flatness(untrained.results[name].maps)]
    failed = [name for name in drawn if alike[name].verdict == trust.FAILS]
    passed = [name for name in drawn if alike[name].verdict == trust.PASSES]
    worst = max(failed, key=lambda name: alike[name].values, default=None)
    best = min(passed, key=lambda name: alike[name].kept, default=None)
    for name in filter(None, [worst, best]):
        before, after = (_own_scale(grey, found, name) for found in (trained, untrained))
        panels += [
            replace(before, caption="Trained weights"),
            replace(after, title="With random weights", caption=captions.outcome(alike[name])),
        ]
    title = f"The clearest cases. {_check_title(trained)}"
    return Sheet(title, [SheetRow(panels)] if panels else [], picture.aspect)


@cached
def at_step(picture: Picture, ranking: trust.Ranking, method: str, step: int) -> Sheet:
    """What the network sees at one step of deletion and of insertion."""
    ranks, score = pixel_ranks(ranking.maps[method]), ranking.scores[method]
    top = most_important(ranks, step, trust.STEPS)
    pixels = (picture.tensor(len(ranks)) * 255).round().byte().permute(1, 2, 0)
    share = f"{step / trust.STEPS:.0%}"
    sides = [
        ("Deletion", ~top, f"Top {share} blackened: score {score.deletion_curve[step]:#.2g}"),
        ("Insertion", top, f"Only the top {share}: score {score.insertion_curve[step]:#.2g}"),
    ]
    panels = [  # RGBA is sent without loss.
        Panel(
            Image.fromarray((pixels * kept[..., None]).numpy()).convert("RGBA"),
            title,
            words,
            caption=words,
        )
        for title, kept, words in sides
    ]
    return Sheet(
        f"Deletion and insertion by {trust.LABELS[method]}", [SheetRow(panels)], picture.aspect
    )
