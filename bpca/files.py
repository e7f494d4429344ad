"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import secrets
import tempfile
import time
from pathlib import Path

from bpca.errors import BpcaError

_REPLACE_WAITS = (0.05, 0.2, 0.5, 1.0, 2.0)


def check_writable(folder: Path) -> None:
    """Fail now if no file could be written in `folder`. It need not exist, and is not made."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise BpcaError(f"{existing} is a file, where a folder is needed.")
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise BpcaError(f"Nothing can be written in {folder}: {error.strerror}.") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data` in one step, or leave it as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Windows refuses while `path` is open, as when a page is reading a running training's card."""
    for seconds in _REPLACE_WAITS:
        try:
            partial.replace(path)
            return
        except PermissionError:
            time.sleep(seconds)
    partial.replace(path)


def readable(name: str | Path) -> str:
    """A file's name as text that any output can hold: bytes that are not UTF-8 become `\\xe9`."""
    return os.fsencode(name).decode(errors="backslashreplace")
