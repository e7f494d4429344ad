"""The GPU check's parts that need no device. test_off_the_cpu.py runs it on the pretend one."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from bpca import devices
from bpca.bench import gpu_layers, gpu_networks
from bpca.bench.agreement import Agreement, Skipped, agreement, largest, overall, without_tf32
from bpca.bench.costs import Setting
from bpca.explain import METHODS

ON_THE_CPU = Setting(devices.CPU, repeats=1)


def test_distances_by_hand():
    expected, found = torch.tensor([3.0, -4.0]), torch.tensor([4.0, -4.0])
    assert agreement("", lambda: [found], [expected], largest, 0.2).difference == 0.25
    assert agreement("", lambda: [expected, found], [expected] * 2, overall, 0.2).passed


@pytest.mark.parametrize("work", [lambda: [torch.ones(1)], lambda: [], lambda: 1 / 0])
def test_another_shape_no_answer_or_an_error_fails(work):
    found = agreement("it", work, [torch.ones(2)], largest, 1)
    assert not found.passed and str(found).startswith("FAILS") and "Error" in str(found)


def test_tf32_comes_back_as_it_was():
    with without_tf32():
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32


@pytest.mark.parametrize(("factor", "passed"), [(1, True), (1.01, False), (None, None)])
def test_a_compiler_that_is_wrong_fails_and_one_that_is_missing_is_skipped(
    monkeypatch, factor, passed
):
    monkeypatch.setattr(torch, "compile", lambda call, **_: lambda maps: call(maps) * factor)
    for name in ("can_compile", "has_fast_bfloat16"):
        monkeypatch.setattr(gpu_layers, name, lambda _: True)
    lines = list(gpu_layers.check_layers(["bpca"], ON_THE_CPU, 32))
    found = {line.check: line.passed for line in lines if isinstance(line, Agreement)}
    assert found["bpca, 2×2, bfloat16"] and found.get("bpca, 2×2, compiled") is passed
    assert isinstance(lines[-1], Skipped) == (passed is None)


@pytest.mark.parametrize("factor", [1, 1.3])
def test_the_compiled_step_is_checked_in_both_precisions_and_then_timed(monkeypatch, factor):
    monkeypatch.setattr(torch, "compile", lambda call, **_: lambda maps: call(maps) * factor)
    monkeypatch.setattr(gpu_layers, "WIDTH", 2)
    for name in ("can_compile", "has_fast_bfloat16"):
        monkeypatch.setattr(gpu_layers, name, lambda _: True)
    lines = [str(line) for line in gpu_layers.check_training(ON_THE_CPU, 32)]
    compiled = ["passes", "passes", "speed"] if factor == 1 else ["FAILS", "FAILS"]
    assert [line.split()[0] for line in lines] == ["passes", "passes", "speed", *compiled], lines


def test_wrong_gradients_fail_only_the_explanations_that_use_them(monkeypatch):
    cpu, _ = gpu_networks._pair(devices.CPU)

    class Faulty(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.predict = cpu.predict

        def forward(self, images):
            return self.predict(images + (images - images.detach()) / 20)

    monkeypatch.setattr(gpu_networks, "_pair", lambda _: (cpu, replace(cpu, predict=Faulty())))
    monkeypatch.setattr(gpu_networks, "METHODS", {n: METHODS[n] for n in ("saliency", "occlusion")})
    found = {line.check: line for line in gpu_networks.check_explanations(ON_THE_CPU, 32)}
    assert found["Saliency, float32"].difference == pytest.approx(0.05, abs=0.005)
    assert not found["Saliency, float32"].passed and found["Occlusion, float32"].passed


def test_the_cpu_is_no_gpu(bpca):
    status, _, complaint = bpca("check-gpu", "--device", "cpu")
    assert status == 1 and "There is no GPU to check" in complaint


def test_the_layers_part_needs_only_torch():
    others = "PIL", "scipy", "typer", "rich", "captum", "streamlit", "torchvision", "timm"
    script = f"import sys; sys.modules.update(dict.fromkeys({others})); import benchmarks.gpu"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
