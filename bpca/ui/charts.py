"""Showing Plotly charts."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

from bpca.ui import stage

_TALLEST_PRESENTED = 480


def show(chart: go.Figure, alt: str) -> None:
    """Draw a chart. `alt` is also its key. The browser builds a changed chart anew."""
    too_tall = stage.is_presenting() and (chart.layout.height or 0) > _TALLEST_PRESENTED
    height: Any = _TALLEST_PRESENTED if too_tall else "content"
    st.plotly_chart(chart, height=height, config={"displayModeBar": False}, alt=alt, key=alt)


def side_by_side(charts: dict[str, go.Figure]) -> None:
    """Charts under their headings, in columns that stack on a phone."""
    for column, (heading, chart) in zip(st.columns(len(charts)), charts.items(), strict=True):
        with column:
            st.markdown(f"**{heading}**")
            show(chart, heading)
