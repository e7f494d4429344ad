"""`bpca check`, `bpca bench`, and layers of one's own."""

import json

import pytest
import torch

from bpca import POOLINGS, BpcaError, create_pool
from bpca.bench import check
from bpca.bench.measure import peak_bytes
from bpca.pooling import register_pooling

QUICK = ("--repeats", "1", "--device", "cpu")


@pytest.fixture(autouse=True)
def quick_speed_check(monkeypatch):
    monkeypatch.setattr(check, "_SPEED_SHAPE", (1, 4, 8, 8))


@pytest.mark.parametrize("name", list(POOLINGS))
def test_every_operator_passes_the_check(name, bpca):
    status, out, _ = bpca("check", name)
    assert status == 0 and "FAIL" not in out and "max pooling's time" in out


@pytest.mark.parametrize(
    ("body", "failed"),
    [
        ("return F.max_pool2d(x, 2, ceil_mode=True)", {"shapes"}),
        ("return F.avg_pool2d(x - x.mean(), 2)", {"batch independence"}),
        ("return F.avg_pool2d(x * x, 2).sqrt()", {"finite gradients"}),
        ("return F.avg_pool2d(x.detach(), 2)", {"finite gradients", "speed"}),
        ("return F.avg_pool2d(x.relu_(), 2)", {"input handling"}),
        (
            "return F.avg_pool2d(x * x, 2) / F.max_pool2d(x, 2)",
            {"constant inputs", "finite gradients"},
        ),
    ],
)
def test_the_check_finds_each_fault(body, failed, own_layer, bpca):
    status, out, _ = bpca("check", own_layer(body), "--json")
    assert status == 1
    assert {found["check"] for found in json.loads(out)["checks"] if not found["passed"]} == failed


def test_a_layer_of_ones_own_joins_the_registry(own_layer):
    spec = own_layer("return -F.max_pool2d(-x, 2)")
    assert register_pooling(spec) == register_pooling(spec) == "MyPool"
    assert create_pool("MyPool")(torch.tensor([[[4.0, 2], [3, 5]]])).item() == 2
    with pytest.raises(BpcaError, match="give its constructor a kernel_size"):
        create_pool("MyPool", 3)


def test_files_that_give_no_layer_are_refused(own_layer):
    spec = own_layer("return x")
    for bad, cause in [
        (spec.replace("MyPool", "Other"), "defines no class Other"),
        ("missing.py:MyPool", "no file missing.py"),
        (own_layer("return (", "Typo"), "SyntaxError"),
        (own_layer("return x", "max"), "already named max"),
    ]:
        with pytest.raises(BpcaError, match=cause):
            register_pooling(bad)


def test_bench_gives_every_operator_as_a_ratio_to_max(bpca):
    status, out, _ = bpca("bench", "--shape", "1,4,32,32", "--json", *QUICK)
    rows = json.loads(out)["results"]
    assert status == 0 and [row["pooling"] for row in rows] == 2 * list(POOLINGS)
    largest, _, ours = rows[:3]
    assert ours["time_ratio"] == pytest.approx(ours["milliseconds"] / largest["milliseconds"])
    assert largest["kept_share"] == 0.5  # one int64 index for four float32 values
    assert ours["memory_ratio"] < largest["memory_ratio"] == 1


def test_bench_counts_one_threads_cpu_time(bpca):
    threads = torch.get_num_threads()
    try:
        _, out, _ = bpca("bench", "--shape", "1,4,8,8", "--pooling", "avg", "--cpu-time", "--json")
    finally:
        torch.set_num_threads(threads)
    assert json.loads(out)["threads"] == 1
    status, _, err = bpca("bench", "--cpu-time", "--device", "cuda")
    assert status and "leave out --cpu-time" in err


def test_bench_scales_and_runs_a_unet(bpca, own_layer):
    _, out, _ = bpca("bench", "scaling", "--shape", "1,8,64,64", "--json", *QUICK)
    assert all(9 < row["memory_growth"] <= 10 for row in json.loads(out)["results"])
    mine = own_layer("return F.avg_pool2d(x, 2)")
    status, out, _ = bpca("bench", "unet", "--shape", "2,3,16,16", "--pooling", mine, *QUICK)
    assert status == 0 and "Inference" in out and "MyPool" in out


def test_peak_memory_counts_what_is_alive_at_once():
    assert peak_bytes(lambda: torch.ones(1000).exp().exp().exp()[:10]) == 8000


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("--shape", "8,8"), "four positive numbers"),
        (("--shape", "999,999,999,999"), "smaller shape"),
        (("--shape", "1,1,1,1"), "larger input"),
        (("--dtype", "int8"), "Choose from float64"),
        (("--pooling", "median"), "no pooling named"),
        (("unet", "--shape", "1,3,16,16"), "at least 2"),
    ],
)
def test_bench_refuses_bad_arguments(arguments, advice, bpca):
    status, _, err = bpca("bench", *arguments)
    assert status == 1 and advice in err


def test_bench_reports_a_failing_layer(bpca, own_layer):
    status, _, err = bpca("bench", "--pooling", own_layer("return x.view(7)"), *QUICK)
    assert status == 1 and "bpca check" in err
