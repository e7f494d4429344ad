"""Every command and main page on a pretend GPU, under CUDA's rules and under Apple's."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

STORED = Path(__file__).parents[1] / "fixtures" / "format1"
DISCS, RUN = STORED / "discs", STORED / "home" / "runs" / "unet-bpca-discs-seed0"
TINY = ["--data", DISCS, "--size", 32, "--width", 2, "--batch-size", 4, "--epochs", 1]


@pytest.fixture(scope="module", params=["cuda", "apple"])
def gpu(request):
    """`gpu("command", [...])` or `gpu("pages", (name, query))`; it must work, and on the device."""
    worker = [sys.executable, Path(__file__).with_name("worker.py"), request.param]
    with subprocess.Popen(
        worker, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def ask(kind, *arguments):
            if kind == "command":
                arguments = [list(map(str, arguments[0]))]
            print(json.dumps([kind, *arguments]), file=child.stdin, flush=True)
            answer = json.loads(child.stdout.readline())
            assert not answer["fault"], answer["fault"] + answer["printed"]
            assert answer["launches"] > 20
            return answer["printed"]

        yield ask


@pytest.fixture
def both(gpu, bpca, tmp_path):
    """Runs a command on the pretend GPU and on the CPU, and returns their two folders."""

    def run(*arguments):
        gpu("command", [*arguments, "--out", tmp_path / "gpu"])
        assert bpca(*arguments, "--out", tmp_path / "cpu", "--device", "cpu")[0] == 0
        return tmp_path / "gpu", tmp_path / "cpu"

    return run


def test_segment(both, photo):
    folders = both("segment", photo, DISCS / "test" / "images")
    ours, expected = (np.array(Image.open(folder / "photo_mask.png")) for folder in folders)
    assert (ours == expected).mean() > 0.999


def test_maps(both, photo):
    folders = both("maps", photo, "--mode", "swap", "--pooling", "bpca")
    ours, expected = (np.load(folder / "photo_maps.npz")["bpca_block4"] for folder in folders)
    np.testing.assert_allclose(ours, expected, atol=0.01)


@pytest.mark.parametrize("mode", ["same", "swap"])
def test_maps_of_a_users_network(both, photo, tmp_path, mode):
    (tmp_path / "own.py").write_text("import timm\nnet = lambda: timm.create_model('test_resnet')")
    network = "--checkpoint", f"{tmp_path / 'own.py'}:net", "--size", 64
    folders = both("maps", photo, *network, "--mode", mode, "--pooling", "avg")
    ours, expected = (np.load(folder / "photo_maps.npz")["avg_block2"] for folder in folders)
    np.testing.assert_allclose(ours, expected, atol=0.01)


def test_explain(both, photo):
    options = ["--method", "all", "--preset", "quick", "--samples", 8, "--steps", 4, "--grid", 2]
    folders = both("explain", photo, "--checkpoint", RUN, "--zone", "ground", *options)
    ours, expected = (pd.read_csv(folder / "scores.csv") for folder in folders)
    assert list(ours.method) == list(expected.method)
    np.testing.assert_allclose(ours.deletion, expected.deletion, atol=0.01)


@pytest.mark.parametrize("options", [["--unpooling", "--augment", "light"], ["--pooling", "avg"]])
def test_train(both, options):
    folders = both("train", *TINY, *options)
    ours, expected = (json.loads((f / "result.json").read_bytes())["loss"] for f in folders)
    assert ours == pytest.approx(expected, rel=0.05)


def test_train_a_classifier(gpu, tmp_path):
    from bpca.models import vgg

    if not vgg.weights_path():
        pytest.skip("needs VGG-16")
    for number, path in enumerate((DISCS / "train" / "images").iterdir()):
        (tmp_path / "data" / f"class{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.open(path).save(tmp_path / "data" / f"class{number % 2}" / path.name)
    options = ["--size", 48, "--epochs", 1, "--batch-size", 2, "--phase-pictures", 0]
    arguments = ["--model", "vgg16", "--data", tmp_path / "data", "--out", tmp_path / "run"]
    assert "Finished" in gpu("command", ["train", *arguments, *options])


def test_evaluate(gpu):
    printed = gpu("command", ["evaluate", "--checkpoint", RUN, "--data", DISCS, "--json"])
    stored = json.loads((RUN / "result.json").read_bytes())
    assert json.loads(printed)["loss"] == pytest.approx(stored["loss"], abs=1e-3)


def test_robustness(both):
    folders = both("robustness", "--checkpoint", RUN, "--data", DISCS, "--change", "noise", "blur")
    ours, expected = (pd.read_csv(folder / "robustness.csv") for folder in folders)
    np.testing.assert_allclose(ours.score, expected.score, atol=0.005)


def test_compare(gpu, tmp_path):
    options = ["--seeds", 1, "--pooling", "max,bpca-local", "--out", tmp_path]
    gpu("command", ["compare", *TINY, *options])
    assert json.loads((tmp_path / "comparison.json").read_bytes())["device"] == "GPU (PRETEND)"


def test_check_and_bench(gpu):
    assert "FAIL" not in gpu("command", ["check", "bpca"])
    assert "softpool" in gpu("command", ["bench", "--shape", "1,4,8,8", "--repeats", 1])
    assert "Step" in gpu("command", ["bench", "unet", "--shape", "2,3,32,32", "--repeats", 1])


GPU_CHECK = ["check-gpu", "--size", "32", "--repeats", "1", "--pooling", "bpca"]


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_a_gpu_that_rounds_to_tf32_passes_its_check(gpu):
    printed, _, ending = gpu("flawed", {"tf32": True}, [*GPU_CHECK, "--json"]).rpartition("}")
    report = json.loads(printed + "}")
    assert ending.strip() == "succeeded" and report["passed"]
    found = {each["check"]: each["difference"] for each in report["checks"]}
    assert found["segmentation, float32"] < 1e-4 < found["segmentation, as used"]
    assert {"bpca, 3×3 at stride 2", "U-Net's step, float32", "LIME, float32"} <= set(found)
    timed = {each["check"] for each in report["speeds"] if each["ratio"] > 0}
    assert {"bpca, 2×2, contiguous", "U-Net's step", "segmentation", "Occlusion"} <= timed


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
@pytest.mark.parametrize(
    ("part", "wrong", "line"),
    [
        ("layers", {"_to_copy": 1.002}, r"FAILS +bpca, 2×2, contiguous +differs by \d"),
        ("training", {"convolution_backward": 1.01}, r"FAILS +U-Net's step, float32 +differs by"),
        ("segmentation", {"convolution": 1.001}, r"FAILS +segmentation, float32 +differs by"),
        ("segmentation", {"_softmax": float("nan")}, r"FAILS +segmentation, as used +.* NaN"),
    ],
)
def test_a_gpu_that_gives_a_wrong_answer_fails_its_check(gpu, part, wrong, line):
    printed = gpu("flawed", {"wrong": wrong}, [*GPU_CHECK, part])
    assert re.search(line, printed) and "The GPU fails" in printed, printed
    assert "speed" not in printed and printed.endswith("The status is 1.\n")


def test_the_main_pages_beside_a_running_job(gpu):
    gpu(
        "pages",
        ("explanations", {"picture": "dog", "methods": "smoothgrad,grad-cam", "ops": "bpca"}),
        ("segmentation", {"picture": "coffee"}),
        ("robustness", {"change": "blur"}),
        ("feature-maps", {"picture": "wool", "mode": "swap"}),
    )
