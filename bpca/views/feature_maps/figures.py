"""Feature maps as a sheet: a row for each block, a column for each operator."""

from dataclasses import dataclass

import numpy as np

from bpca.analysis.maps import Block, Column, MapComparison
from bpca.cache import cached
from bpca.draw.colours import Scale
from bpca.draw.sheet import Cells, Panel, Sheet, SheetRow
from bpca.pooling import POOLINGS

VIEWS = {"mean": "All channels", "one": "One channel", "grid": "Channel grid"}
SCALES = {"standard": "Standardised", "raw": "Raw values"}
TILES = 4


@dataclass(frozen=True)
class View:
    """Which maps to draw, and how."""

    show: str = "mean"
    channel: int = 0
    """A block with fewer channels counts on from its first again."""
    block: int = 0
    """Counted from 1; 0 for all of them."""
    scale: str = "standard"
    differences: bool = False

    @property
    def tiles(self) -> int:
        return TILES if self.show == "grid" else 1

    def channels(self, count: int) -> np.ndarray:
        return (self.channel + np.arange(self.tiles**2)) % count

    def plane(self, maps: np.ndarray) -> np.ndarray:
        """(C, H, W) maps as the one array that a panel shows."""
        if self.show == "mean":
            return maps.mean(axis=0)
        chosen = maps[self.channels(len(maps))].reshape(self.tiles, self.tiles, *maps.shape[1:])
        return chosen.swapaxes(1, 2).reshape(self.tiles * maps.shape[1], -1)

    def subject(self, count: int) -> str:
        first, last = self.channels(count)[[0, -1]]
        return {
            "mean": f"mean of {count} channels",
            "one": f"channel {first} of {count}",
            "grid": f"channels {first} to {last} of {count}",
        }[self.show]

    def scaled(self, plane: np.ndarray) -> np.ndarray:
        """The values that colours follow."""
        if self.scale == "raw":
            return plane
        spread = plane.std() if np.ptp(plane) > 1e-5 * np.abs(plane).max() else np.inf
        return (plane - plane.mean()) / spread


def _caption(block: Block) -> str:
    structure, edges = block.kept.structure, block.kept.edges
    if structure is None:
        return "The input is flat"
    return f"Structure\u00a0{structure:.2f}" + (
        "" if edges is None else f" \u2002Edges\u00a0{edges:.0%}"
    )


def _rows(comparison: MapComparison, index: int, view: View) -> list[SheetRow]:
    columns, name = comparison.columns, f"Block {index + 1}"
    blocks = [column.blocks[index] for column in columns]
    first, subject = blocks[0], view.subject(len(blocks[0].after))

    def panel(
        title: str,
        block: Block,
        values: np.ndarray,
        shown: np.ndarray,
        scale: Scale,
        column: Column | None = None,
        caption: str = "",
    ) -> Panel:
        names = [f"channel {c}" for c in view.channels(len(block.after))]
        names = [f"mean of {len(block.after)} channels"] if view.show == "mean" else names
        cells = Cells(values, block.field, view.tiles, names)
        colour = POOLINGS[column.pooling].colour if column else None
        alt = f"{name}, {title}: {view.subject(len(block.after))}"
        return Panel(scale.paint(shown), title, alt, colour, caption, cells=cells)

    # Only where the operators share their input is there one "before" to show.
    shared = comparison.mode == "same"
    planes = [view.plane(block.after) for block in blocks] + [view.plane(first.before)] * shared
    scaled = [view.scaled(plane) for plane in planes]
    standard = view.scale == "standard"
    unit = "standard deviations" if standard else "raw values"
    scale = Scale.shared(scaled, unit, signed=standard)
    panels = [
        panel(column.label, block, plane, shown, scale, column, _caption(block))
        for column, block, plane, shown in zip(columns, blocks, planes, scaled, strict=False)
    ]
    lead = panel("Before", first, planes[-1], scaled[-1], scale) if shared else None
    sizes = f"{first.before.shape[-1]} → {first.after.shape[-1]} px"
    rows = [SheetRow(panels, name, f"{subject}, {sizes}", lead, [scale])]
    if view.differences and len(columns) > 1 and len({b.after.shape for b in blocks}) == 1:
        gaps = [shown - scaled[0] for shown in scaled[: len(columns)]]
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
