"""Faults of the computer end in one message."""

import errno
import socket

import torch


def test_a_full_disk_names_the_file_and_keeps_the_old_one(bpca, photo, tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = tmp_path / "out" / "photo_mask.png"
    old.parent.mkdir()
    old.write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full)
    status, _, complaint = bpca("segment", photo, "--out", old.parent, "--overwrite")
    assert status == 1 and f"No space left on device: {old}" in complaint
    assert {path.name for path in old.parent.iterdir()} == {old.name, ".bpca-outputs"}
    assert old.read_bytes() == b"old"


def test_a_full_memory_is_named(bpca, photo, tmp_path, monkeypatch):
    monkeypatch.setattr("bpca.analysis.segmentation.probabilities", lambda *_: torch.empty(2**58))
    status, _, complaint = bpca("segment", photo, "--out", tmp_path / "out")
    assert status == 1 and "memory ran out" in complaint


def test_a_port_in_use_is_named(bpca):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, complaint = bpca("dashboard", "--port", port)
    assert status == 1 and f"Port {port} is in use" in complaint
