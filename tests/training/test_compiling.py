"""Compiled training, on the CPU: torch's own tracer, with a stand-in for the GPU's compiler."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func

from bpca.checkpoints import read_tensors
from bpca.training import compiling, trainer
from bpca.training.compiling import Compiled, can_compile

COMPILE = torch.compile


def as_it_is(graph, _inputs):
    return make_boxed_func(graph.forward)


def missing(_graph, _inputs):
    raise RuntimeError("Failed to find C compiler.")


@pytest.fixture
def compiler(monkeypatch):
    """Puts stand-ins for the forward and backward compilers under `torch.compile`."""

    def use(forward=as_it_is, backward=as_it_is):
        backend = aot_autograd(fw_compiler=forward, bw_compiler=backward)
        monkeypatch.setattr(torch, "compile", partial(COMPILE, backend=backend))

    yield use
    torch.compiler.reset()


class Branching(nn.Module):
    def forward(self, maps):
        return maps * 2 if maps.sum() > 0 else maps


class Counting(nn.Module):
    """Needs a new graph at every step."""

    calls = 0

    def forward(self, maps):
        self.calls += 1
        return maps * self.calls


@pytest.mark.parametrize(
    ("layer", "broken", "compiles"),
    [
        (nn.Tanh, {}, True),
        (nn.Tanh, {"forward": missing}, False),
        (nn.Tanh, {"backward": missing}, False),
        (Branching, {}, False),
        (Counting, {}, False),
    ],
)
def test_steps_are_the_same_whether_or_not_they_compile(compiler, caplog, layer, broken, compiles):
    compiler(**broken)
    plain, model = (nn.Sequential(nn.BatchNorm1d(2), layer()) for _ in range(2))
    compiled, draws = Compiled(model), torch.Generator().manual_seed(0)
    with torch._dynamo.config.patch(recompile_limit=2):
        for count in (3, 3, 5):
            inputs = torch.randn(count, 2, generator=draws)
            for each in (plain, compiled):
                each(inputs).exp().sum().backward()
    torch.testing.assert_close(model.state_dict(), plain.state_dict())
    torch.testing.assert_close(model[0].weight.grad, plain[0].weight.grad)
    assert caplog.text.count("without torch.compile") == bool(compiled.fault) == (not compiles)


def test_many_runs_in_one_process_all_compile(monkeypatch):
    monkeypatch.setattr(torch, "compile", partial(COMPILE, backend="eager"))
    with torch._dynamo.config.patch(recompile_limit=1):
        for layer in (nn.Tanh, nn.ReLU):
            compiled = Compiled(nn.Sequential(layer()))
            compiled(torch.ones(2))
            assert not compiled.fault


@pytest.mark.parametrize(
    ("kind", "triton", "disabled", "expected"),
    [("cuda", 1, 0, True), ("cuda", 0, 0, False), ("cuda", 1, 1, False), ("cpu", 1, 0, False)],
)
def test_it_is_used_on_cuda_with_triton(monkeypatch, kind, triton, disabled, expected):
    monkeypatch.setattr(compiling, "find_spec", lambda _: triton)
    with torch._dynamo.config.patch(disable=bool(disabled)):
        assert can_compile(SimpleNamespace(type=kind)) is expected


def test_a_compiled_run_resumes_uncompiled_to_the_same_weights(run, pets, tmp_path, monkeypatch):
    sides = []

    def stand_in(forward, **_):
        return lambda images: sides.append(images.shape[-1]) or forward(images)

    def stop(_fraction, row=None, text=""):
        if row and row["epoch"] == 2:
            raise KeyboardInterrupt

    recipe = {"size": 48, "width": 2, "epochs": 3, "batch_size": 16, "small_share": 0.4}
    run(pets, tmp_path / "plain", **recipe)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(torch, "compile", stand_in)
        patch.setattr(trainer, "can_compile", lambda _: True)
        run(pets, tmp_path / "mixed", report=stop, **recipe)
    run(pets, tmp_path / "mixed", **recipe)
    assert sides == [32, 48]
    weights = [read_tensors(tmp_path / name / "model.safetensors") for name in ("mixed", "plain")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
