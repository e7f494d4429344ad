"""The forms of the passes against each other."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from bpca import BPCAPool2d, BPCAUnpool2d, create_pool, swap_pooling
from bpca.bench.measure import kept_bytes
from bpca.pooling import passes
from bpca.pooling.passes import sweep

ARRANGEMENTS = {
    "contiguous": lambda maps: maps,
    "channels-last": lambda maps: maps.contiguous(memory_format=torch.channels_last),
    "transposed": lambda maps: maps.mT.contiguous().mT,
    "sliced": lambda maps: maps.repeat_interleave(2, 1)[:, ::2],
    "broadcast": lambda maps: maps[:1].expand_as(maps),
}


def both_ways(pool, maps):
    maps = maps.detach().requires_grad_()
    pooled = pool(maps)
    grad = torch.arange(pooled.numel()).sin().bfloat16().view(pooled.shape).to(pooled.dtype)
    return pooled, torch.autograd.grad(pooled, maps, grad)[0]


def exactly(pool, maps):
    """Worked in float64, with the gradient that autograd finds by itself."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bpca.pooling.tracing.is_traced", lambda: True)
        return both_ways(pool, maps)


def assert_rounded(results, expected):
    """Within a few roundings of the largest value."""
    for result, exact in zip(results, expected, strict=True):
        tolerance = max(1e-7, 8 * torch.finfo(result.dtype).eps) * exact.abs().max().item()
        torch.testing.assert_close(result, exact, atol=tolerance, rtol=0)


@pytest.fixture(params=["tuned", "plain", "fused"])
def form(request, monkeypatch):
    """Only this form of the passes runs. The tuned one is given NaN for empty memory."""
    if request.param == "tuned":
        new = torch.Tensor.new_empty_strided
        poisoned = lambda *given, **named: new(*given, **named).fill_(torch.nan)  # noqa: E731
        monkeypatch.setattr(torch.Tensor, "new_empty_strided", poisoned)
        monkeypatch.setattr(sweep, "_BLOCKS_PER_SLICE", 1)
        monkeypatch.delattr(passes, "PlainPasses")
    else:
        monkeypatch.setattr(passes, "can_tune", lambda: False)
        monkeypatch.setattr(passes, "is_fusable", lambda *_: request.param == "fused")


@pytest.mark.parametrize("name", ["bpca", "bpca-published", "bpca-local"])
@settings(max_examples=20, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 20), st.integers(6, 21), st.integers(2, 37)),
    arrangement=st.sampled_from(list(ARRANGEMENTS)),
    dtype=st.sampled_from([torch.float64, torch.float32, torch.bfloat16]),
)
def test_tuned_and_plain_agree(name, random_maps, shape, arrangement, dtype):
    pool, maps = create_pool(name), ARRANGEMENTS[arrangement](random_maps(*shape, dtype=dtype))
    assert_rounded(both_ways(pool, maps), exactly(pool, maps))


@pytest.mark.parametrize("arrangement", ["contiguous", "channels-last"])
@pytest.mark.parametrize(
    ("pool", "shape", "dtype"),
    [
        (BPCAPool2d(3, 2, 1), (5, 11, 17, 23), torch.float32),
        (BPCAPool2d((2, 3), 2), (1, 32, 6, 10), torch.float32),
        (BPCAPool2d(components=4), (2, 8, 9, 17), torch.float32),
        (BPCAPool2d((5, 1), (1, 2), (2, 0)), (2, 5, 23, 9), torch.bfloat16),
        (BPCAPool2d((1, 2), 3, ceil_mode=True, components=2), (2, 3, 14, 31), torch.float64),
    ],
    ids=["resnet", "wide", "components", "overlapping", "gaps"],
)
def test_every_form_takes_any_window(form, pool, shape, dtype, arrangement, random_maps):
    maps = ARRANGEMENTS[arrangement](random_maps(*shape, dtype=dtype))
    pooled, grad = both_ways(pool, maps)
    assert_rounded((pooled, grad), exactly(pool, maps))
    assert grad.stride() == maps.stride() and (pooled.stride(1) == 1) == (maps.stride(1) == 1)


def test_every_form_survives_awkward_maps(form, random_maps):
    noise = random_maps(1, 11, 17, 23, dtype=torch.float32)
    outlier, constant = 1000 + 0.01 * noise, noise.clone()
    outlier[0, 0, 0, 0], constant[..., ::2, ::2] = 999, 0.1
    pool = BPCAPool2d(3, 2, 1)
    for maps in (outlier, constant, 1e-20 * noise, 1e25 * noise, 0 * noise + 0.1):
        assert_rounded(both_ways(pool, maps), exactly(pool, maps))


def test_every_form_breaks_a_tie_by_the_average(form):
    blocks = torch.cartesian_prod(*[torch.tensor([-1.0, 1])] * 4).repeat(16, 1)
    pooled = BPCAPool2d()(blocks.view(1, -1, 2, 2).requires_grad_())
    torch.testing.assert_close(pooled.add_(1).flatten(), 1 + blocks.sum(1) / 2)


def test_the_state_and_local_bpca_take_overlapping_windows(random_maps):
    maps, pool = random_maps(2, 8, 9, 11), BPCAPool2d((3, 1), 2, (1, 0))
    for layer in (
        lambda x: BPCAUnpool2d()(*pool.with_state(x)),
        create_pool("bpca-local", (3, 1), 2),
    ):
        assert_rounded(both_ways(layer, maps), exactly(layer, maps))


def test_padding_keeps_no_padded_copy(random_maps):
    maps = random_maps(1, 11, 17, 23, dtype=torch.float32).requires_grad_()
    swapped = swap_pooling(torch.nn.Sequential(torch.nn.MaxPool2d(3, 2, 1)), "bpca", kernel_size=3)
    assert swapped(maps).equal(BPCAPool2d(3, 2, 1)(maps))
    assert kept_bytes(swapped, maps) < 1000


def test_bfloat16_rounds_as_torch_does_and_keeps_nan(random_maps):
    pool, maps = create_pool("bpca"), random_maps(2, 16, 32, 32, dtype=torch.bfloat16)
    maps[1, 3, 4, 5] = torch.nan
    assert pool(maps)[0].equal(pool(maps.float())[0].bfloat16())
    assert pool(maps)[1].isnan().all()


@pytest.mark.parametrize("layer", [BPCAPool2d(), BPCAPool2d(3, 2, 1)], ids=["2x2", "3x3"])
def test_results_do_not_depend_on_threads(layer, random_maps):
    batches = [random_maps(2, 11, 192, 95, seed=seed, dtype=torch.float32) for seed in range(4)]
    expected, threads = [both_ways(layer, maps) for maps in batches], torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda maps: both_ways(layer, maps), batches))
    finally:
        torch.set_num_threads(threads)
    torch.testing.assert_close(results, expected, atol=0, rtol=0)


def test_inference_mode_gives_the_same_scores(random_maps):
    pool, maps = create_pool("bpca"), random_maps(2, 3, 6, 7).requires_grad_()
    with torch.inference_mode():
        inferred = pool(maps)
    assert inferred.equal(pool(maps))


def test_without_llvmlite_the_plain_passes_serve(monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    monkeypatch.setattr(passes, "can_tune", passes.can_tune.__wrapped__)
    maps = torch.arange(8.0).view(1, 1, 2, 4)
    monkeypatch.delattr(passes, "run_tuned")
    assert create_pool("bpca")(maps).flatten().tolist() == [-2, 2]


def test_a_first_call_needs_no_compiler_and_no_slow_import():
    script = (
        "import sys, torch, bpca\n"
        "for name in ('bpca', 'bpca-local', 'bpca-published'):\n"
        "    bpca.create_pool(name)(torch.rand(1, 4, 6, 6, requires_grad=True)).sum().backward()\n"
        "print(*sys.modules)"
    )
    bare = os.environ | {"PATH": "", "CC": "missing", "CXX": "missing"}
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, env=bare).split()
    assert "llvmlite" in loaded
    assert not {"sympy", "torch._dynamo", "streamlit", "captum", "PIL"} & set(loaded)
