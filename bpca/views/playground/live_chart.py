"""The curves as plain HTML. Streamlit rebuilds a Plotly chart when it changes, which flickers."""

import base64
import html

import numpy as np
import plotly.graph_objects as go

from bpca.draw.charts import GREY

_WIDTH, _HEIGHT = 460, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 444, 6, 208


def _text(x: float, y: float, words: str, anchor: str = "middle", turn: int = 0) -> str:
    place = f"translate({x:.1f} {y:.1f}) rotate({turn})"
    return f'<text transform="{place}" text-anchor="{anchor}">{html.escape(words)}</text>'


def _svg(chart: go.Figure) -> str:
    across, up = chart.layout.xaxis, chart.layout.yaxis
    parts = [
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 4, across.title.text),
        _text(12, (_TOP + _BOTTOM) / 2, up.title.text, turn=-90),
    ]
    for step in np.linspace(across.range[0], across.range[1], 5):
        x = float(np.interp(step, across.range, (_LEFT, _RIGHT)))
        parts.append(_text(x, _BOTTOM + 18, f"{step:.0f}"))
    for share in (share for share in np.linspace(0, 1, 6) if share >= up.range[0]):
        y = float(np.interp(share, up.range, (_BOTTOM, _TOP)))
        parts.append(_text(_LEFT - 6, y + 5, f"{share:.0%}", "end"))
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{_RIGHT}" stroke="{GREY}" opacity="0.2"/>')
    for trace in chart.data:
        xs = np.interp(trace.x, across.range, (_LEFT, _RIGHT))
        ys = np.interp(trace.y, up.range, (_BOTTOM, _TOP))
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        dashes = "3 3" if trace.line.dash else "none"
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{trace.line.color}" '
            f'stroke-width="{trace.line.width}" stroke-dasharray="{dashes}" '
            f'stroke-linejoin="round" opacity="{trace.opacity or 1}"/>'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'font-family="sans-serif" font-size="14" fill="{GREY}">{"".join(parts)}</svg>'
    )


def as_html(chart: go.Figure, alt: str) -> str:
    """A line chart of shares, whose axes have set ranges, under its legend."""
    legend = "".join(
        f'<span style="border-color: {trace.line.color}; '
        f'border-style: {"dotted" if trace.line.dash else "solid"}">'
        f"{html.escape(trace.name)}</span>"
        for trace in chart.data
        if trace.name
    )
    source = f"data:image/svg+xml;base64,{base64.b64encode(_svg(chart).encode()).decode()}"
    size = f'width="{_WIDTH}" height="{_HEIGHT}"'
    image = f'<img src="{source}" alt="{html.escape(alt)}" {size} decoding="sync">'
    return f'<div class="bp-curves"><div>{legend}</div>{image}</div>'
