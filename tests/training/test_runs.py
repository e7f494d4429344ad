import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from sklearn.metrics import accuracy_score, f1_score, jaccard_score, log_loss

from bpca import BpcaError, load_checkpoint
from bpca.checkpoints import available_checkpoints, read_card, read_tensors
from bpca.data.images import load_image, to_tensor
from bpca.training import run as folders
from bpca.training.augment import augment
from bpca.training.evaluate import evaluate
from bpca.training.muon import orthogonalise
from bpca.training.recipe import make_recipe
from bpca.training.result import read_result
from bpca.training.segmenting import segmentation_loss

SMALL = ["--pooling", "max", "--size", "32", "--width", "4", "--batch-size", "4"]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def weights(folder):
    return read_tensors(folder / "model.safetensors")


def stop_after(share):
    def report(fraction, partial=None, text=""):
        if fraction > share:
            raise KeyboardInterrupt

    return report


@pytest.mark.parametrize("model", ["unet", "unetlike"])
def test_a_network_learns_and_its_scores_agree_with_scikit_learn(run, pets, tmp_path, model):
    card = run(pets, tmp_path / "run", "bpca", model, epochs=16, learning_rate=0.02)
    network = load_checkpoint(tmp_path / "run").model
    names = [f"Cat_{number}" for number in range(20, 26)]
    images = torch.stack([to_tensor(load_image(pets / f"images/{n}.jpg"), 32) for n in names])
    truth = np.ravel([Image.open(pets / f"annotations/trimaps/{n}.png") for n in names]) - 1
    probabilities = network(images).detach().double().softmax(1).movedim(1, -1).reshape(-1, 3)
    probabilities = probabilities.numpy()
    predicted = probabilities.argmax(1)
    expected = {
        "accuracy": accuracy_score(truth, predicted),
        "miou": jaccard_score(truth, predicted, average="macro"),
        "dice": f1_score(truth, predicted, average="macro"),
        "loss": log_loss(truth, probabilities),
    }
    assert {key: card.scores["test"][key] for key in expected} == pytest.approx(expected, abs=2e-3)
    assert expected["miou"] > 0.4  # Marking everything as background gives 0.22.
    result = read_result(tmp_path / "run" / "result.json")
    assert result.evaluation.names == names
    assert result.evaluation.summary(card.classes) == card.scores["test"]


@pytest.mark.parametrize("measure", ["accuracy", "miou"])
def test_the_kept_weights_are_those_of_the_best_epoch(run, pets, tmp_path, measure, monkeypatch):
    scores, seen = iter([(0.1, 0.2), (0.9, 0.3), (0.2, 0.8), (0.3, 0.1)]), []

    def validate(_task, model):
        seen.append(model.head.bias.detach().clone())
        return dict(zip(("accuracy", "miou"), next(scores), strict=True)) | {"loss": 1.0}

    monkeypatch.setattr("bpca.training.segmenting.Segmenting.validate", validate)
    best = run(pets, tmp_path, epochs=4, best_by=measure).scores["epoch"]
    assert best == {"accuracy": 2, "miou": 3}[measure]
    kept = weights(tmp_path)["head.bias"]
    assert [kept.equal(bias) for bias in seen] == [epoch == best for epoch in (1, 2, 3, 4)]


def test_validation_scores_are_those_of_evaluate(run, pets, tmp_path):
    stored = run(pets, tmp_path).scores["validation"]
    again = evaluate(load_checkpoint(tmp_path), pets, torch.device("cpu"), "validation")
    assert again.evaluation.scores.accuracy == pytest.approx(stored["accuracy"], abs=0.02)


def test_an_interrupted_run_resumes_to_the_same_weights(run, pets, tmp_path):
    run(pets, tmp_path / "whole", epochs=3)
    with pytest.raises(KeyboardInterrupt):
        run(pets, tmp_path / "broken", epochs=3, report=stop_after(0.5))
    seen = []
    run(pets, tmp_path / "broken", epochs=3, report=lambda _, row=None, text="": seen.append(row))
    assert [row["epoch"] for row in seen if row] == [2, 3]
    torch.testing.assert_close(
        weights(tmp_path / "broken"), weights(tmp_path / "whole"), rtol=0, atol=0
    )


def test_a_killed_command_resumes(bpca, pets, tmp_path):
    words = ["train", "--data", str(pets), "--out", str(tmp_path / "run"), "--epochs", "12", *SMALL]
    command = [sys.executable, "-m", "bpca", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ONE_THREAD) as process:
        assert any(line.startswith("Epoch 2/") for line in process.stderr)
        process.send_signal(signal.SIGKILL)
    done = len(read_card(tmp_path / "run" / "state.safetensors").history)
    (tmp_path / "run" / ".state.safetensors.0a.partial").write_text("half")
    status, _, err = bpca(*words)
    assert status == 0
    assert f"Epoch {done}/" not in err and f"Epoch {done + 1}/" in err
    assert [row["epoch"] for row in load_checkpoint(tmp_path / "run").card.history] == [
        *range(1, 13)
    ]
    left = {path.name for path in (tmp_path / "run").iterdir()} - {".lock"}
    assert left == {"model.safetensors", "result.json"}


def test_another_run_is_never_overwritten(run, pets, tmp_path):
    out = tmp_path / "run"
    run(pets, out, epochs=1)
    before = (out / "model.safetensors").read_bytes()
    for change in ({"pooling": "avg"}, {"seed": 1}, {"model": "unetlike"}, {"epochs": 2}):
        with pytest.raises(BpcaError, match=f"another run, which differs in: {next(iter(change))}"):
            run(pets, out, **{"epochs": 1} | change)
    run(pets, out, epochs=1, report=pytest.fail)
    with folders.claim(out), pytest.raises(BpcaError, match="Another training is running"):
        run(pets, out, epochs=1)
    for picture in (pets / "images").iterdir():
        Image.open(picture).rotate(90).save(picture)
    with pytest.raises(BpcaError, match="differs in: data"):
        run(pets, out, epochs=1)
    assert (out / "model.safetensors").read_bytes() == before


def test_two_processes_under_torchrun_share_each_batch(pets, tmp_path):
    layer = tmp_path / "spy.py"
    layer.write_text(
        "import os, pathlib, torch\n"
        "class Spy(torch.nn.MaxPool2d):\n"
        "    def __init__(self):\n"
        "        super().__init__(2)\n"
        "        self.gain = torch.nn.Parameter(torch.ones(1))\n"
        "    def forward(self, maps):\n"
        "        if self.training:\n"
        "            with open(f'{__file__}.{os.environ[\"RANK\"]}', 'a') as log:\n"
        "                print(len(maps), self.gain.item(), maps.double().sum().item(), file=log)\n"
        "        return super().forward(maps) + self.gain * maps[..., ::2, ::2]\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        "-m",
        "bpca",
    ]
    words = ["train", "--data", pets, "--out", tmp_path / "run", "--epochs", "2", *SMALL[2:]]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            *launch,
            *words,
            "--pooling",
            f"{layer}:Spy",
        ],
        capture_output=True,
        text=True,
        timeout=300,
        env=ONE_THREAD
        | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Finished") == done.stderr.count("Epoch 2/2") == 1
    calls = 2 * 4 * 4  # Epochs, steps and layers. Before those, the layer is tried on made-up maps.
    first, second = (np.loadtxt(f"{layer}.{rank}")[-calls:] for rank in (0, 1))
    assert set(first[:, 0]) == set(second[:, 0]) == {2}
    assert (first[:, 1] == second[:, 1]).all() and first[-1, 1] != 1  # the same weights, learning
    assert (first[:, 2] != second[:, 2]).all()  # from other pictures
    assert "test" in read_card(tmp_path / "run" / "model.safetensors").scores


def test_own_masks_train_and_the_run_is_listed_and_scored(bpca, own_masks, tmp_path):
    folder = own_masks((7, 3, 255))
    (folder / "classes.txt").write_text("3 ground\n7 disc\n")
    assert bpca("train", "--data", folder, "--epochs", 1, *SMALL)[0] == 0
    card = read_card(available_checkpoints()["unet-max-own-seed0"])
    assert card.classes == ["ground", "disc"]
    assert card.command.startswith("bpca train --data own --pooling max") and str(
        tmp_path
    ) not in str(card)
    words = ["--checkpoint", "unet-max-own-seed0", "--data", folder, "--save", tmp_path / "r.json"]
    printed = json.loads(bpca("evaluate", *words, "--json")[1])
    assert (printed["split"], printed["pictures"], [*printed["iou"]]) == ("all", 6, card.classes)
    stored = np.ravel([Image.open(path) for path in (folder / "masks").iterdir()])
    true_counts = read_result(tmp_path / "r.json").evaluation.tallies.sum(axis=0)[1]
    assert true_counts.tolist() == [(stored == 3).sum(), (stored == 7).sum()]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model", "resnet"], "no model 'resnet'"),
        (["--size", "100"], "multiple of 16"),
        (["--model", "vgg16", "--best-by", "miou"], "takes accuracy"),
        (["--model", "unetlike", "--unpooling"], "--unpooling is for --model unet"),
        (["--pooling", "best"], "no pooling named 'best'"),
        (["--data", "nowhere"], "no folder nowhere"),
    ],
)
def test_bad_options_end_in_one_message_and_leave_nothing(bpca, tmp_path, words, message):
    status, _, err = bpca("train", *words)
    assert status == 1 and message in err
    assert not (tmp_path / "home").exists()


def test_the_thesis_preset_is_the_thesis_recipe():
    recipe = make_recipe("unet", "thesis")
    assert (recipe.width, recipe.size, recipe.batch_size, recipe.learning_rate) == (
        64,
        256,
        64,
        1e-4,
    )


def test_views_keep_masks_on_their_pictures():
    masks = torch.zeros(8, 64, 64, dtype=torch.uint8)
    masks[:, 8:40, 4:28] = 1
    images = (masks[:, None, ::2, ::2] * 200).expand(-1, 3, -1, -1)
    views, warped = augment(images, masks, 48, torch.Generator().manual_seed(0))
    assert ((views.mean(1) > 0.4) == warped).float().mean() > 0.98
    assert len({int(mask.sum()) for mask in warped}) == 8


def test_the_loss_ignores_unlabelled_pixels():
    logits = torch.randn(2, 3, 4, 4, generator=torch.Generator().manual_seed(0)).requires_grad_()
    masks = torch.arange(32).view(2, 4, 4) % 3
    masks[:, 0] = 255
    expected = F.cross_entropy(logits[:, :, 1:], masks[:, 1:])
    torch.testing.assert_close(segmentation_loss(logits, masks, 0), expected)
    segmentation_loss(logits, masks, 1).backward()
    assert not logits.grad[:, :, 0].any() and logits.grad[:, :, 1].all()


def test_muon_keeps_a_matrixs_singular_vectors_and_levels_its_values():
    matrix = torch.randn(24, 8, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 9)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalise(matrix).float() @ right.T
    assert (core - torch.eye(8)).abs().max() < 0.35
