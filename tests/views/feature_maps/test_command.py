import csv
import subprocess
import sys

import numpy as np
from PIL import Image

MIN_POOL = """
from torch import nn

class MinPool(nn.Module):
    def forward(self, maps):
        return -nn.functional.max_pool2d(-maps, 2)
"""


def test_maps_writes_a_figure_a_table_and_arrays(bpca, photo, tmp_path):
    assert bpca("maps", photo, "--out", tmp_path, "--differences", "--grid")[0] == 0
    arrays = np.load(tmp_path / "photo_maps.npz")
    assert arrays["bpca_block1"].shape == (16, 64, 64)
    assert (arrays["max_block4"] >= arrays["avg_block4"] - 1e-6).all()
    rows = list(csv.DictReader((tmp_path / "photo_maps.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 12 and all(0 < float(row["structure"]) <= 1 for row in rows)
    assert Image.open(tmp_path / "photo_maps.png").width > 1200


def test_a_users_layer_becomes_a_column(photo, tmp_path):
    (tmp_path / "layer.py").write_text(MIN_POOL)
    command = ["maps", photo, "--out", ".", "--pooling", "avg", "--pooling", "layer.py:MinPool"]
    subprocess.run([sys.executable, "-m", "bpca", *command], cwd=tmp_path, check=True)
    arrays = np.load(tmp_path / "photo_maps.npz")
    assert (arrays["MinPool_block2"] <= arrays["avg_block2"] + 1e-6).all()
    assert (arrays["MinPool_block2"] < arrays["avg_block2"]).any()


def test_a_network_that_was_never_trained_is_refused(bpca, photo, tmp_path):
    status, _, err = bpca("maps", photo, "--out", tmp_path, "--mode", "trained", "--pooling", "lp")
    assert status == 1 and "--mode swap" in err


def test_help_imports_neither_torch_nor_streamlit():
    command = [sys.executable, "-X", "importtime", "-m", "bpca", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and "segment" in result.stdout
    assert not imported & {"torch", "streamlit"}


def test_the_figure_comes_in_the_format_asked_for_and_spares_a_users_own(bpca, photo, tmp_path):
    (tmp_path / "photo_maps.svg").write_text("mine")
    status, _, err = bpca("maps", photo, "--out", tmp_path, "--format", "svg")
    assert status == 1 and "photo_maps.svg" in err
    status, out, _ = bpca("maps", photo, "--out", tmp_path, "--format", "pdf")
    assert status == 0 and "photo_maps.pdf" in out
    assert (tmp_path / "photo_maps.pdf").read_bytes().startswith(b"%PDF")
    assert not (tmp_path / "photo_maps.png").exists()


def test_ordering_by_difference_shows_a_channel_and_needs_one_network(bpca, photo, tmp_path):
    asked = ["maps", photo, "--out", tmp_path, "--order", "difference", "--format", "svg"]
    status, _, err = bpca(*asked, "--mode", "trained")
    assert status == 1 and "trained apart" in err and not list(tmp_path.glob("*_maps.*"))
    assert bpca(*asked)[0] == 0
    assert "SD apart" in (tmp_path / "photo_maps.svg").read_text()
