"""Fetching one archive and unpacking it. Each step yields the bytes done so far."""

import hashlib
import ssl
import tarfile
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import truststore

from bpca.errors import BpcaError

TIMEOUT = 30
_CHUNK = 2**20


class _Dropped(BpcaError):
    """The network failed; the bytes received so far are good."""


def size_of(path: Path) -> int:
    """A file's size, or 0 if there is none."""
    return path.stat().st_size if path.exists() else 0


def fetch(url: str, path: Path) -> Iterator[int]:
    """Complete the file at `path`. A dropped connection is retried for as long as it gains."""
    while True:
        before = size_of(path)
        try:
            for position, chunk in _receive(url, before):
                with path.open("ab" if position else "wb") as file:
                    file.write(chunk)
                yield position + len(chunk)
            return
        except _Dropped:
            if size_of(path) <= before:
                raise


def _receive(url: str, start: int) -> Iterator[tuple[int, bytes]]:
    """Chunks with their positions: from `start`, or from 0 if the server cannot resume."""
    host = urlsplit(url).netloc
    headers = {"User-Agent": "bpca"} | ({"Range": f"bytes={start}-"} if start else {})
    # The system's certificates: python.org's build for macOS comes with none of its own.
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with urlopen(Request(url, headers=headers), timeout=TIMEOUT, context=context) as response:
            position = start if response.status == HTTPStatus.PARTIAL_CONTENT else 0
            while chunk := response.read1(_CHUNK):
                yield position, chunk
                position += len(chunk)
            if response.length:
                raise ConnectionError("the connection closed early")
    except HTTPError as error:
        if error.code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # the file is whole already
            raise BpcaError(
                f"{host} answered {error.code} {error.reason} for {url}. Try again later."
            ) from error
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise _Dropped(
            f"Cannot download from {host} ({getattr(cause, 'strerror', None) or cause}). Check the "
            "network and try again: the download carries on where it stopped."
        ) from error


def verify(path: Path, md5: str) -> Iterator[int]:
    """Check a file against the checksum that its publisher gives, and delete it if it differs."""
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
            yield file.tell()
    if digest.hexdigest() != md5:
        path.unlink()
        raise BpcaError(
            f"{path.name} does not match its checksum, so it was deleted. Try again; if this "
            "network shows a sign-in page, sign in first."
        )


def unpack(path: Path, folder: Path) -> Iterator[int]:
    """Write a .tar.gz's plain files under `folder`. Links and devices are left out."""
    with path.open("rb") as file, tarfile.open(fileobj=file, mode="r|gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            try:
                archive.extract(member, folder, set_attrs=False, filter="data")
            except tarfile.FilterError as error:
                raise BpcaError(
                    f"{path.name} tries to write outside its folder: {member.name}."
                ) from error
            yield file.tell()
