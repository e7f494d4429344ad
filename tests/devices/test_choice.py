"""Which device "auto" means, with stand-ins for the GPUs."""

import pytest
import torch

from bpca import BpcaError, devices


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have these GPUs. `fault` is what an operation on them raises."""

    def set_up(*gpus, fault=None):
        ones = torch.ones

        def make(*shape, device):
            if fault:
                raise RuntimeError(fault)
            return ones(*shape)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in gpus)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus.count("cuda"))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in gpus)
        monkeypatch.setattr(torch, "ones", make)

    monkeypatch.setattr(devices, "_preferred", None)
    devices._automatic.cache_clear()
    yield set_up
    devices._automatic.cache_clear()
    devices._fault.cache_clear()


def test_a_gpu_that_works_is_picked(machine, caplog):
    machine("cuda")
    assert devices.pick_device().type == "cuda" and not caplog.text


def test_a_card_too_old_for_torch_gives_the_cpu_and_the_reason(machine, caplog):
    machine("cuda", fault="CUDA error: no kernel image is available\nfor execution")
    assert devices.pick_device().type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(BpcaError, match=r"no kernel image.*--device cpu"):
        devices.pick_device("cuda")


def test_apples_gpu_is_used_only_when_named(machine, caplog):
    machine("mps")
    assert devices.pick_device().type == "cpu" and "--device mps" in caplog.text
    mps = devices.pick_device("mps")
    assert devices.memory_format(mps) == torch.contiguous_format
    assert not devices.allows_threads(mps)


def test_a_torch_without_cuda_is_named_beside_an_nvidia_driver(machine, monkeypatch, caplog):
    machine()
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(torch.version, "cuda", None)
    assert devices.pick_device().type == "cpu" and "built without CUDA" in caplog.text


def test_the_dashboards_device_serves_its_pages(machine, monkeypatch, bpca):
    machine("cuda")
    monkeypatch.setattr("bpca.ui.launch.serve", lambda *_, **__: None)
    assert bpca("dashboard", "--device", "cpu", "--no-browser")[0] == 0
    assert devices.pick_device().type == "cpu"
    status, _, complaint = bpca("dashboard", "--device", "mps")
    assert status == 1 and "no device 'mps'" in complaint


@pytest.mark.parametrize("side", [1, 2, 3, 6, 7])
def test_the_classifiers_head_pools_as_adaptive_pooling_does(side):
    from bpca.models.classifier import _quarters

    maps = torch.rand(2, 3, side, side + 2)
    expected = torch.nn.functional.adaptive_avg_pool2d(maps, 2).flatten(1)
    torch.testing.assert_close(_quarters(maps), expected)
