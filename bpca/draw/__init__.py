"""Sheets, boards and charts, and their files. Nothing here knows a page."""

from typing import Literal

Format = Literal["png", "svg", "pdf"]
