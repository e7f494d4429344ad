"""An explanation as files."""

import io
import re
from collections.abc import Iterable

import numpy as np

from bpca.analysis.explanations import Explanation
from bpca.analysis.networks import Network
from bpca.analysis.picture import Picture
from bpca.draw import Format
from bpca.draw.export import export
from bpca.draw.sheet import Panel, Sheet, SheetRow
from bpca.explain import METHODS
from bpca.views.explanations import captions
from bpca.views.explanations.figures import summary, zone_panel
from bpca.views.explanations.overlays import OPACITY, backdrop, overlays

_SIDE = 512


def _name(zone: str, part: str, suffix: str) -> str:
    slug = re.sub(r"\W+", "-", zone)
    return f"{slug}_{part}.{suffix}"


def network_name(network: Network) -> str:
    """As tables and file names have it."""
    return network.entry.name + (f"+{network.pooling}" if network.origin != "trained" else "")


def possible_names(zones: Iterable[str], methods: Iterable[str], format: Format) -> set[str]:
    """Every name that `explanation_files` may give for these zones and methods."""
    parts = [("target", "npy"), ("superpixels", "npy")]
    parts += [(method, suffix) for method in methods for suffix in (format, "npy")]
    return {_name(zone, *part) for zone in zones for part in parts}


def explanation_files(
    picture: Picture, zone: str, found: Explanation, format: Format
) -> dict[str, bytes]:
    """`<zone>_<method>.<format>` overlays, each with its scale, and `.npy` arrays."""
    if not found.results:
        return {}
    files, grey = {}, backdrop(picture, _SIDE)
    for method in found.results:
        label = METHODS[method].label
        [overlay], legends = overlays([found], method)
        panel = Panel(grey, label, label, caption=captions.caption(found, method), overlay=overlay)
        lead = zone_panel(picture.shown(_SIDE), found)
        row = SheetRow([panel], f"{captions.network(found)}.", summary(method), lead, legends)
        sheet = Sheet(f"What the prediction of {found.zone} rests on", [row], picture.aspect)
        files[_name(zone, method, format)] = export(sheet, format, opacity=OPACITY)
    for name, values in found.arrays().items():
        buffer = io.BytesIO()
        np.save(buffer, values)
        files[_name(zone, name, "npy")] = buffer.getvalue()
    return files
