"""Feature maps as a sheet: a row for each block, a column for each operator."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bpca.analysis.maps import Block, Column, MapComparison, channel_gaps, standardised
from bpca.analysis.networks import operator
from bpca.cache import cached
from bpca.draw.colours import Scale
from bpca.draw.funnel import Funnel
from bpca.draw.sheet import Cells, Panel, Sheet, SheetRow
from bpca.pooling.sizes import shown

VIEWS = {"one": "One channel", "grid": "Channel grid", "mean": "Channels' mean"}
SCALES = {"standard": "Standardised", "raw": "Raw values"}
ORDERS = {"number": "By number", "difference": "Most different first"}
TILES = 4


@dataclass(frozen=True)
class View:
    """Which maps to draw, and how."""

    show: str = "mean"
    channel: int = 0
    """A place in `order`. A block with fewer channels counts on from its first again."""
    block: int = 0
    """Counted from 1; 0 for all of them."""
    scale: str = "standard"
    differences: bool = False
    order: str = "number"

    @property
    def tiles(self) -> int:
        return TILES if self.show == "grid" else 1

    def scaled(self, plane: np.ndarray) -> np.ndarray:
        """The values that colours follow."""
        return plane if self.scale == "raw" else standardised(plane)


@dataclass(frozen=True)
class _Selection:
    """What a view takes from one block."""

    view: View
    gaps: np.ndarray | None
    """How much the operators differ in each channel, if that is the order."""

    def _places(self, count: int) -> np.ndarray:
        return (self.view.channel + np.arange(self.view.tiles**2)) % count

    def channels(self, count: int) -> np.ndarray:
        order = np.arange(count) if self.gaps is None else np.argsort(-self.gaps, kind="stable")
        return order[self._places(count)]

    def plane(self, maps: np.ndarray) -> np.ndarray:
        """(C, H, W) maps as the one array that a panel shows."""
        if self.view.show == "mean":
            return maps.mean(axis=0)
        tiles = self.view.tiles
        chosen = maps[self.channels(len(maps))].reshape(tiles, tiles, *maps.shape[1:])
        return chosen.swapaxes(1, 2).reshape(tiles * maps.shape[1], -1)

    def subject(self, count: int) -> str:
        if self.view.show == "mean":
            return f"mean of {count} channels"
        first, last = self.channels(count)[[0, -1]]
        if self.gaps is None:
            which = f"channel {first}" if self.view.show == "one" else f"channels {first} to {last}"
            return f"{which} of {count}"
        if self.view.show == "one":
            return f"channel {first} of {count} (operators {self.gaps[first]:.2f} SD apart)"
        apart = f"{self.gaps[first]:.2f} to {self.gaps[last]:.2f} SD apart"
        return f"{count} channels by difference (operators {apart})"


def _caption(block: Block) -> str:
    if block.kept is None:
        return "New channels"
    structure, edges = block.kept.structure, block.kept.edges
    if structure is None:
        return "The input is flat"
    return f"Structure\u00a0{structure:.2f}" + (
        "" if edges is None else f" \u2002Edges\u00a0{edges:.0%}"
    )


def _place(block: Block, mode: str) -> str:
    """Which layer shrinks the maps, and how the panels relate to it."""
    site, inputs = block.site, len(block.before)
    words = f"{site.name}: {site.window.label}"
    if any(padding := site.window.padding):
        words += f", padding {padding[0] if padding[0] == padding[1] else shown(padding)}"
    if site.window.kind != "conv":
        return words
    words += f". It makes {site.channels} new channels from {inputs}."
    return f"{words} Here the operators pool those {inputs} instead." if mode == "same" else words


def _colouring(view: View, values: np.ndarray, painted: np.ndarray) -> dict[str, Any]:
    """How a panel's numbers relate to its colours. Differences are painted as they are."""
    if view.scale == "raw":
        return {}
    if painted is values:
        return {"suffix": " SD"}
    return {"standard": (float(values.mean()), float(values.std()) if painted.any() else 0.0)}


def _rows(comparison: MapComparison, index: int, view: View) -> list[SheetRow]:
    columns, name = comparison.columns, f"Block {index + 1}"
    blocks = [column.blocks[index] for column in columns]
    by_gap = view.order == "difference" and view.show != "mean"
    taken = _Selection(view, channel_gaps(comparison, index) if by_gap else None)
    first, subject = blocks[0], taken.subject(len(blocks[0].after))

    def panel(
        title: str,
        block: Block,
        values: np.ndarray,
        painted: np.ndarray,
        scale: Scale,
        column: Column | None = None,
        caption: str = "",
    ) -> Panel:
        names = [f"channel {c}" for c in taken.channels(len(block.after))]
        names = [f"mean of {len(block.after)} channels"] if view.show == "mean" else names
        window = block.site.window.kernel_size, block.site.window.stride, block.site.window.padding
        cells = Cells(values, block.site.field, view.tiles, names, window)
        cells = replace(cells, is_mean=view.show == "mean", **_colouring(view, values, painted))
        colour = operator(column.pooling).colour if column else None
        alt = f"{name}, {title}: {taken.subject(len(block.after))}"
        return Panel(scale.paint(painted), title, alt, colour, caption, cells=cells)

    # Only where the operators share their input is there one "before" to show.
    shared = comparison.mode == "same"
    planes = [taken.plane(block.after) for block in blocks] + [taken.plane(first.before)] * shared
    scaled = [view.scaled(plane) for plane in planes]
    standard = view.scale == "standard"
    unit = "standard deviations (SD)" if standard else "raw values"
    scale = Scale.shared(scaled, unit, signed=standard)
    panels = [
        panel(column.label, block, plane, painted, scale, column, _caption(block))
        for column, block, plane, painted in zip(columns, blocks, planes, scaled, strict=False)
    ]
    lead = None
    if shared:
        lead = replace(panel("Before", first, planes[-1], scaled[-1], scale), given=True)
    sizes = f"{first.before.shape[-1]} → {first.after.shape[-1]} px"
    rows = [SheetRow(panels, name, f"{subject}, {sizes}", lead, [scale])]
    if first.site.name and all(block.site.name == first.site.name for block in blocks):
        sides = [(each.before.shape[-1], each.after.shape[-1]) for each in columns[0].blocks]
        where = Funnel(sides, index, _place(first, comparison.mode))
        rows = [replace(rows[0], diagram=where)]
    if view.differences and len(columns) > 1 and len({b.after.shape for b in blocks}) == 1:
        gaps = [each - scaled[0] for each in scaled[: len(columns)]]
        scale = Scale.shared(gaps[1:], unit, signed=True)
        panels = [
            panel(
                f"{column.label} − {columns[0].label}",
                first,
                gap,
                gap,
                scale,
                column,
                f"Mean gap {np.abs(gap).mean():.2g}",
            )
            for column, gap in zip(columns, gaps, strict=True)
        ]
        note = f"differences from {columns[0].label}"
        if comparison.mode == "trained" and view.show != "mean":
            note += "; channels of networks trained apart need not match"
        rows.append(SheetRow(panels, name, note, legends=[scale]))
    return rows


@cached
def maps_sheet(comparison: MapComparison, view: View) -> Sheet:
    """The chosen blocks. Each row's maps share one stated scale."""
    indices = [view.block - 1] if view.block else range(comparison.depth)
    rows = [row for index in indices for row in _rows(comparison, index, view)]
    picture = comparison.picture
    return Sheet(comparison.title, rows, picture.aspect, picture.shown())


def maps_figure(comparison: MapComparison, view: View) -> Sheet:
    """The sheet for a file. A swap's has a row for each operator, so that it fits a slide."""
    sheet = maps_sheet(comparison, view)
    if comparison.mode != "swap":
        return sheet
    lines: dict[str, list[Panel]] = {}
    for row in sheet.rows:
        scale = next(legend for legend in row.legends if isinstance(legend, Scale))
        for panel in row.panels:
            caption = f"{panel.caption}\nColours {' to '.join(scale.ends)}"
            lines.setdefault(panel.title, []).append(
                replace(panel, title=row.label, caption=caption)
            )
    tops = {c.label: "\n".join(f"{name} {p:.0%}" for name, p in c.top) for c in comparison.columns}
    photo = Panel(comparison.picture.shown(), "Picture", "The picture")
    rows = [
        SheetRow(panels, title, lead=replace(photo, caption=tops.get(title, "")))
        for title, panels in lines.items()
    ]
    rows[0] = replace(rows[0], note=f"{sheet.rows[0].label}: {sheet.rows[0].note}")
    rows[-1] = replace(rows[-1], legends=sheet.rows[0].legends)
    return replace(sheet, rows=rows)


def top_five(comparison: MapComparison) -> list[dict[str, str]]:
    """The classifiers' answers as a table, or nothing where there are none."""
    columns = [column for column in comparison.columns if column.top]
    return [
        {"Rank": str(rank)}
        | {c.label: f"{name} {p:.0%}" for c, (name, p) in zip(columns, answers, strict=True)}
        for rank, answers in enumerate(
            zip(*(column.top for column in columns), strict=False), start=1
        )
    ]
