"""Sheets, boards and charts, and their files. Nothing here knows a page."""
