"""No command replaces a file that it did not write, and none works before it can write."""

import os
import shutil
from pathlib import Path

import pytest
import torch

from bpca.checkpoints import find_checkpoint, read_card, read_tensors, write_tensors
from bpca.files import write_atomically

STORED = Path(__file__).parents[1] / "fixtures" / "format1"
DISCS, RUN = STORED / "discs", STORED / "home" / "runs" / "unet-bpca-discs-seed0"
PICTURE = DISCS / "test" / "images" / "p8.png"
TINY = ["--data", DISCS, "--size", 32, "--width", 1, "--epochs", 1]
SALIENCY = ["--method", "saliency", "--no-fidelity"]

COMMANDS = {
    "p8_mask.png": ["segment", PICTURE, "--checkpoint", RUN, "--out", "out"],
    "p8_maps.csv": ["maps", PICTURE, "--checkpoint", RUN, "--out", "out"],
    "scores.csv": ["explain", PICTURE, "--checkpoint", RUN, *SALIENCY, "--out", "out"],
    "saved.json": ["evaluate", "--checkpoint", RUN, "--data", DISCS, "--save", "out/saved.json"],
    "pictures.tex": ["compare", "--images", PICTURE.parent, "--size", 16, "--out", "out"],
    "comparison.md": ["compare", *TINY, "--seeds", 1, "--pooling", "max,avg", "--out", "out"],
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize("name", COMMANDS)
def test_only_a_commands_own_files_are_replaced(bpca, name):
    command, file = COMMANDS[name], Path("out", name)
    write_atomically(file, b"mine")
    status, _, complaint = bpca(*command)
    assert status == 1 and name in complaint and "--overwrite" in complaint
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == b"mine"
    assert bpca(*command, "--overwrite")[0] == 0 and file.read_bytes() != b"mine"
    assert bpca(*command)[0] == 0
    file.write_bytes(edited := file.read_bytes() + b"\n")
    assert bpca(*command)[0] == 1 and file.read_bytes() == edited


@pytest.mark.parametrize("command", [*COMMANDS.values(), ["train", *TINY, "--out", "out"]])
def test_a_folder_that_cannot_be_written_fails_before_the_work(bpca, command, monkeypatch):
    Path("out").write_text("a file")
    monkeypatch.setattr(torch.nn.Module, "__call__", lambda *_: pytest.fail("A network ran."))
    status, _, complaint = bpca(*command)
    assert status == 1 and "out is a file" in complaint


def test_two_folders_of_one_name_keep_a_report_each(bpca):
    for split in ("train", "test", "test"):
        assert bpca("compare", "--images", DISCS / split / "images", "--size", 16)[0] == 0
    assert len(list(Path("home/comparisons").glob("*/pictures.json"))) == 2


@pytest.mark.parametrize("name", ["p8_mask.png", "p8_maps.csv", "scores.csv", "saved.json"])
def test_a_network_that_gives_nan_is_an_error(bpca, name):
    checkpoint = find_checkpoint(RUN)
    weights = read_tensors(checkpoint)
    weights["blocks.0.0.weight"][0] = torch.nan
    write_tensors(Path("nan.safetensors"), read_card(checkpoint), weights)
    status, _, complaint = bpca(*["nan.safetensors" if w is RUN else w for w in COMMANDS[name]])
    assert status == 1 and "NaN" in complaint and not Path("out", name).exists()


def test_a_layer_that_gives_nan_only_when_scored_finishes_no_run(bpca):
    Path("late.py").write_text(
        "import torch\n"
        "class LateNaN(torch.nn.MaxPool2d):\n"
        "    def forward(self, maps):\n"
        "        return super().forward(maps) * (1 if self.training else torch.nan)\n"
    )
    from bpca import POOLINGS

    status, _, complaint = bpca("train", *TINY, "--pooling", "late.py:LateNaN", "--out", "run")
    del POOLINGS["LateNaN"]
    assert status == 1 and "NaN" in complaint and not Path("run/model.safetensors").exists()


@pytest.mark.skipif(os.name == "nt" or os.uname().sysname == "Darwin", reason="needs such names")
def test_names_that_are_not_utf8_break_nothing(bpca, open_page):
    odd = os.fsdecode(b"caf\xe9")
    data = shutil.copytree(DISCS, Path(odd))
    for kind in ("images", "masks"):
        (data / "test" / kind / "p8.png").rename(data / "test" / kind / f"{odd}.png")
    picture, run = data / "test" / "images" / f"{odd}.png", Path("home/runs", odd)
    for command in (
        ["train", *TINY, "--data", data, "--out", run],
        ["compare", *TINY, "--data", data, "--seeds", 1, "--pooling", "max,avg"],
        ["compare", "--images", picture.parent, "--size", 16],
        ["evaluate", "--checkpoint", run, "--data", data, "--save", f"{odd}.json"],
        ["segment", picture, "--checkpoint", run, "--out", f"{odd}-out"],
        ["maps", picture, "--checkpoint", run, "--out", f"{odd}-out"],
        ["explain", picture, "--checkpoint", run, *SALIENCY, "--out", f"{odd}-out"],
    ):
        assert bpca(*command)[0] == 0, command
    assert Path(f"{odd}-out", f"{odd}_mask.png").exists()
    assert not open_page("results").error and not open_page("segmentation").error


def test_the_bytes_are_on_disk_when_fsync_is_called(monkeypatch):
    sizes = []
    monkeypatch.setattr("os.fsync", lambda descriptor: sizes.append(os.fstat(descriptor).st_size))
    write_atomically(Path("n" * 250), b"12345")
    assert sizes == [5]


def test_a_file_that_is_open_for_a_moment_is_still_replaced(monkeypatch):
    """Windows denies it while another program reads the file."""
    replace, denials = Path.replace, [PermissionError(), PermissionError()]

    def denied(source, target):
        if denials:
            raise denials.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", denied)
    write_atomically(Path("card"), b"new")
    assert Path("card").read_bytes() == b"new"
