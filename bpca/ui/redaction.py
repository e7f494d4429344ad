"""Taking the server's folders out of a message, so that a visitor reads only a file's name."""

import os
import re
from functools import cache
from pathlib import Path

from bpca import paths
from bpca.ui import settings

_WORD = r"[^\s\\/:]+"
# A folder's name may hold spaces, but none after a file's suffix or the end of a clause.
_FOLDER = rf"(?:(?!\S*(?:\.\w+|[.,;]) ){_WORD} ){{0,4}}{_WORD}[\\/]+"


@cache
def _leading_folders() -> re.Pattern[str]:
    """A whole path up to its last name. `km/h` and `/s` are none: they start at no real folder."""
    tops = "|".join(re.escape(top.name) for top in Path("/").iterdir())
    return re.compile(rf"(?<![\w/\\])(?:/(?:{tops})/|[A-Za-z]:[\\/]+|\\\\+|~/)(?:{_FOLDER})*")


def without_paths(text: str) -> str:
    """Folders that the server was given are found whatever their names, and others by pattern."""
    if "/" not in text and "\\" not in text:
        return text
    known = [paths.home(), paths.APP_DIR, Path.home(), *settings.current.folders.values()]
    for folder in sorted((f.absolute() for f in known), key=lambda f: -len(f.parts)):
        if len(folder.parts) > 2:
            text = text.replace(f"{folder}{os.sep}", "~/").replace(str(folder), folder.name)
    return _leading_folders().sub("", text)
