"""Plotly charts redrawn on a Matplotlib figure, which needs no browser.

It knows scatter, bar and heatmap traces, bands with `fill="toself"`, and the rules of `add_hline`
and `add_vline` with their `label`.
"""

import html
import re
import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator, PercentFormatter

from bpca.draw.charts import Charts

_DASHES = {"dash": "--", "dot": ":", "dashdot": "-."}
_SYMBOLS = {"square": "s", "diamond": "D", "triangle-up": "^", "x": "X", "star": "*"}
_POINTS = 0.75  # to a CSS pixel


def _plain(text: object) -> str:
    words = re.sub(r"</?[a-z]+>", "", str(text or "").replace("<br>", "\n"))
    return html.unescape(words)


def _colour(colour: Any) -> Any:
    if isinstance(colour, tuple | np.ndarray):
        return [_colour(each) for each in colour]
    if isinstance(colour, str) and colour.startswith("rgb"):
        parts = [float(part) for part in re.findall(r"[\d.]+", colour)]
        return (*(part / 255 for part in parts[:3]), *parts[3:])
    return colour


def _line(line: Any) -> dict[str, Any]:
    width = _POINTS * (2 if line.width is None else line.width)
    return {"color": _colour(line.color), "lw": width, "ls": _DASHES.get(line.dash, "-")}


def _places(values: Any, names: list[str]) -> np.ndarray:
    """Numbers as they are, and categories at their place in `names`, which grows."""
    names += dict.fromkeys(v for v in values if isinstance(v, str) and v not in names)
    return np.array([names.index(v) if isinstance(v, str) else v for v in values], float)


def _scatter(axes: Axes, trace: go.Scatter, x: np.ndarray, y: np.ndarray, name: str) -> None:
    mode, marker = trace.mode or "lines+markers", trace.marker
    if trace.fill == "toself":
        axes.fill(x, y, color=_colour(trace.fillcolor), lw=0)
    if "lines" in mode:
        steps = "steps-post" if trace.line.shape == "hv" else "default"
        axes.plot(x, y, **_line(trace.line), drawstyle=steps, alpha=trace.opacity, label=name)
    if "markers" in mode:
        symbol = marker.symbol or "circle"
        fill, edge = _colour(marker.color or trace.line.color), _colour(marker.line.color)
        if symbol.endswith("-open"):
            fill, edge = "none", fill
        area = (_POINTS * np.asarray(6 if marker.size is None else marker.size)) ** 2
        style = {"facecolors": fill, "edgecolors": edge or "none", "alpha": marker.opacity}
        shape = _SYMBOLS.get(symbol.removesuffix("-open"), "o")
        label = "" if "lines" in mode else name
        axes.scatter(x, y, area, marker=shape, label=label, zorder=3, **style)
    if "text" in mode:
        for across, up, text in zip(x, y, trace.text, strict=True):
            colour = _colour(trace.textfont.color) or "0.2"
            axes.text(across, up, _plain(text), ha="center", va="center", color=colour, zorder=4)


def _group(chart: go.Figure, trace: Any) -> tuple[float, float]:
    """How far a trace stands from its category's middle, and its bars' width."""
    bars = [bar.offsetgroup or id(bar) for bar in chart.data if bar.type == "bar"]
    groups, own = list(dict.fromkeys(bars)), trace.offsetgroup or id(trace)
    if own not in groups or chart.layout.barmode == "overlay":
        return 0, 0.8
    width = 0.8 / len(groups)
    return (groups.index(own) + 0.5) * width - 0.4, width


def _bars(axes: Axes, trace: go.Bar, x: np.ndarray, y: np.ndarray, width: float, name: str) -> None:
    style = {"color": _colour(trace.marker.color), "label": name}
    across = trace.orientation == "h"
    bars = axes.barh(y, x, width, **style) if across else axes.bar(x, y, width, **style)
    if digits := re.fullmatch(r"%\{[xy]:(.+)\}", trace.texttemplate or ""):
        place: Any = "center" if trace.textposition == "inside" else "edge"
        colour = _colour(trace.textfont.color) or "0.2"
        axes.bar_label(bars, fmt=f"{{:{digits[1]}}}", label_type=place, color=colour, padding=2)


def _heatmap(axes: Axes, trace: go.Heatmap, x: np.ndarray, y: np.ndarray) -> None:
    ramp = LinearSegmentedColormap.from_list("", [(at, _colour(c)) for at, c in trace.colorscale])
    cells = axes.pcolormesh(x, y, np.array(trace.z, float), cmap=ramp)
    # Edges in the cells' own colours close the seams that PDF viewers leave between shapes.
    cells.set(clim=(trace.zmin, trace.zmax), edgecolor="face", linewidth=0.3)
    for (row, column), text in np.ndenumerate(np.array(trace.text if trace.texttemplate else [])):
        axes.text(x[column], y[row], _plain(text), ha="center", va="center")


def _axis(axes: Axes, side: str, about: Any, names: list[str]) -> None:
    axis, is_log = getattr(axes, f"{side}axis"), about.type == "log"
    axes.set(**{f"{side}label": _plain(about.title.text)})
    if is_log:
        axes.set(**{f"{side}scale": "log"})
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter(LogFormatter())
    if names or about.tickvals is not None:
        places = range(len(names)) if names else about.tickvals
        texts = names or about.ticktext or places
        axis.set_ticks(places, [_plain(text) for text in texts])
        for label, text in zip(axis.get_ticklabels(), texts, strict=True):
            label.set_fontweight("bold" if str(text).startswith("<b>") else "normal")
        axis.minorticks_off()
    elif (about.tickformat or "").endswith("%") or about.ticksuffix == "%":
        axis.set_major_formatter(PercentFormatter(100 if about.ticksuffix else 1))
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if about.range:
        axes.set(**{f"{side}lim": 10.0 ** np.array(about.range) if is_log else about.range})
    if about.autorange == "reversed":
        axis.set_inverted(True)
    if about.visible is False:
        axis.set_visible(False)
        axes.spines["bottom" if side == "x" else "left"].set_visible(False)


def _rule(axes: Axes, shape: Any) -> None:
    label = _plain(shape.label.text)
    if shape.x0 == shape.x1:
        axes.axvline(shape.x0, **_line(shape.line))
        axes.text(shape.x0, 1, f" {label}", va="top", transform=axes.get_xaxis_transform())
    else:
        axes.axhline(shape.y0, **_line(shape.line))
        axes.text(0, shape.y0, f" {label}", va="bottom", transform=axes.get_yaxis_transform())


def _chart(axes: Axes, chart: go.Figure) -> None:
    layout = chart.layout
    names: dict[str, list[str]] = {"x": [], "y": []}
    for trace in chart.data:
        x, y = (_places(trace[side], names[side]) for side in "xy")
        if trace.type == "heatmap":
            _heatmap(axes, trace, x, y)
            continue
        shift, width = _group(chart, trace)
        x, y = (x, y + shift) if trace.orientation == "h" else (x + shift, y)
        name = "" if trace.showlegend is False else _plain(trace.name)
        if trace.type == "bar":
            _bars(axes, trace, x, y, width, name)
        else:
            _scatter(axes, trace, x, y, name)
    for shape in layout.shapes:
        _rule(axes, shape)
    for side in "xy":
        _axis(axes, side, layout[f"{side}axis"], names[side])
    axes.spines[["top", "right"]].set_visible(False)
    if layout.showlegend is not False and axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False)


def draw(titled: Charts) -> Figure:
    count = len(titled.charts)
    columns = 2 if count == 4 else min(3, count)
    rows, width = -(-count // columns), max(9, 5.4 * columns)
    figure = Figure((width, 0.6 + 5 * rows), dpi=150, layout="constrained")
    figure.suptitle(textwrap.fill(titled.title, int(width * 7)), weight="bold", size=15)
    figure.supxlabel(textwrap.fill(titled.note, int(width * 12)), size=10)
    for place, (heading, chart) in enumerate(titled.charts.items(), 1):
        _chart(figure.add_subplot(rows, columns, place, title=heading), chart)
    return figure
