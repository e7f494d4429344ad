"""Results that show themselves as figures in Jupyter, and save themselves for papers."""

from importlib import import_module
from pathlib import Path
from typing import Any


class Displayed:
    """A result that `bpca.notebook.figures` can draw.

    That module stands above the library, and is imported only when a figure is asked for.
    """

    def _repr_png_(self) -> bytes:
        return import_module("bpca.notebook.figures").figure(self, "png")

    def save(self, path: str | Path, **view: Any) -> None:
        """Write the figure as .png, .svg or .pdf. Maps take a `View`'s fields, such as `block`."""
        import_module("bpca.notebook.figures").save(self, Path(path), **view)
