"""Where the product's own files and the user's files live."""

import os
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).resolve().parent

APP_DIR = _PACKAGE / "_app" if (_PACKAGE / "_app" / "pages").is_dir() else _PACKAGE.parent
"""The folder of `app.py`: inside the package in a wheel, beside it in a clone."""

ASSETS = APP_DIR / "assets"


def home() -> Path:
    """The folder for downloads and training runs; `BPCA_HOME` moves it."""
    return Path(os.environ.get("BPCA_HOME") or user_data_path("bpca", appauthor=False))


def runs() -> Path:
    """The folder that holds one folder for each training run."""
    return home() / "runs"


def comparisons() -> Path:
    """The folder that holds one folder for each `bpca compare`."""
    return home() / "comparisons"


def robustness() -> Path:
    """The folder for robustness curves that belong to no comparison."""
    return home() / "robustness"


def lessons() -> Path:
    """The folder for a teacher's own lessons."""
    return home() / "lessons"
