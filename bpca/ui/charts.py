"""Showing Plotly charts."""

import plotly.graph_objects as go
import streamlit as st


def show(chart: go.Figure, alt: str) -> None:
    """Draw a chart. `alt` is also its key, so a chart that changes is redrawn in place."""
    st.plotly_chart(chart, config={"displayModeBar": False}, alt=alt, key=alt)


def side_by_side(charts: dict[str, go.Figure]) -> None:
    """Charts under their headings, in columns that stack on a phone."""
    for column, (heading, chart) in zip(st.columns(len(charts)), charts.items(), strict=True):
        with column:
            st.markdown(f"**{heading}**")
            show(chart, heading)
