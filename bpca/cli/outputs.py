"""A command's output folder, in which it replaces only what a command wrote."""

import hashlib
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from bpca.errors import BpcaError
from bpca.files import check_writable, write_atomically

LEDGER = ".bpca-outputs"
"""Lists each file written, with its digest: a file that was edited since is the user's."""


class OutputFolder:
    """Made before the work, so that a folder that cannot be written fails at once."""

    def __init__(self, path: Path, overwrite: bool = False) -> None:
        check_writable(path)
        self.path, self._overwrite, self._lock = path, overwrite, threading.Lock()
        ledger = path / LEDGER
        self._written = set(ledger.read_bytes().splitlines()) if ledger.exists() else set()

    def wrote(self, name: str) -> bool:
        """Whether a command wrote this file, and nobody has changed it since."""
        if not (self.path / name).is_file():
            return False
        with (self.path / name).open("rb") as file:
            return _line(name, hashlib.file_digest(file, "sha256").hexdigest()) in self._written

    def check(self, names: Iterable[str]) -> None:
        """Refuse, before the work, to write these files over the user's own."""
        present = [name for name in names if os.path.lexists(self.path / name)]
        if folders := [name for name in present if (self.path / name).is_dir()]:
            raise BpcaError(f"{self.path / folders[0]} is a folder. Write somewhere else.")
        if self._overwrite:
            return
        if theirs := [name for name in present if not self.wrote(name)]:
            others = f" and {len(theirs) - 1} more" if len(theirs) > 1 else ""
            raise BpcaError(
                f"This would replace {self.path / theirs[0]}{others}, which bpca did not write or "
                "which changed since. Write somewhere else, or add --overwrite."
            )

    def write(self, name: str, data: bytes) -> None:
        """Write a file whole. It is listed first, so that a crash cannot leave it unlisted."""
        self.check([name])
        line = _line(name, hashlib.sha256(data).hexdigest())
        with self._lock:
            if line not in self._written:
                self.path.mkdir(parents=True, exist_ok=True)
                with (self.path / LEDGER).open("ab") as ledger:
                    ledger.write(line + b"\n")
                self._written.add(line)
        write_atomically(self.path / name, data)

    def write_all(self, files: dict[str, bytes]) -> None:
        """Write files that belong together: all of them, or none if one is the user's."""
        self.check(files)
        for name, data in files.items():
            self.write(name, data)


def _line(name: str, digest: str) -> bytes:
    return f"{digest} {quote(os.fsencode(name))}".encode()
