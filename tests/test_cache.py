import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plotly.graph_objects as go
import pytest
import torch
from PIL import Image

from bpca import cache, memory
from bpca.analysis import networks
from bpca.analysis.picture import Picture
from bpca.cache import cached
from bpca.devices import pick_device
from bpca.sizes import weigh


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(cache, "_store", cache.Store(2 << 20, largest=3 << 20))


def test_all_functions_share_one_budget(small_budget):
    calls = []

    def megabyte(number):
        calls.append(number)
        return {"array": np.zeros(2**20, np.uint8)}

    functions = {number: cached(megabyte) for number in (1, 2, 3)}
    for number in (1, 2, 1, 3, 1, 2):
        functions[number](number)
    assert calls == [1, 2, 3, 2]


def test_weights_that_results_share_count_once(small_budget):
    layer = torch.nn.Linear(512, 1024)  # 2 MB
    for number in range(4):
        cache.remember(number, torch.nn.Sequential(layer))
    assert all(cache.recall(number) for number in range(4))
    cache.remember("other", torch.zeros(2**19)[:1])
    assert not any(cache.recall(number) for number in range(4))
    cache.remember("too large", bytes(4 << 20))
    assert cache.recall("too large") is None and cache.recall("other") is not None


def test_the_largest_result_comes_on_top_of_the_budget():
    store = cache.Store(3 << 20)
    store.put("network", bytes(10 << 20))
    for number in range(4):
        store.put(number, bytes(1 << 20))
        assert store.get("network")
    assert [number for number in range(4) if store.get(number)] == [2, 3]


def test_a_servers_very_large_work_borrows_from_the_cache(monkeypatch):
    monkeypatch.setattr(cache, "_store", cache.Store(5 << 20))
    monkeypatch.setattr(memory, "_is_server", True)
    for number in range(5):
        cache.remember(number, bytes(1 << 20))
    with memory.room(memory._large.total // 2):
        assert all(map(cache.recall, range(5)))
    with memory.room(memory._large.total):
        assert [number for number in range(5) if cache.recall(number)] == [4]


def test_weighing_a_result_holds_nobody_up(small_budget):
    class Table:
        def memory_usage(self, deep):
            asked.append(pool.submit(cache.recall, "other").result(30))
            return 1

    asked = []
    cache.remember("other", "there")
    with ThreadPoolExecutor(1) as pool:
        cached(Table)()
    assert asked == ["there"]


def test_a_key_does_not_depend_on_how_arguments_were_passed():
    fresh = cached(lambda names, size=2, options=None: object())
    assert fresh(["a"]) is fresh(("a",), 2) is fresh(size=2, names=["a"]) is not fresh(["a"], 3)
    assert fresh("a", options={"x": 1, "y": 2}) is fresh("a", 2, {"y": 2, "x": 1})
    entry = networks.find("unet-max")
    assert networks.load(entry) is networks.load(entry, device=str(pick_device()))


def test_threads_that_ask_at_once_share_one_computation():
    calls = []

    @cached
    def slow():
        calls.append(time.sleep(0.05))
        return object()

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: slow(), range(6)))) == len(calls) == 1


def test_a_cache_does_not_keep_the_picture_that_it_was_asked_about():
    width = cached(lambda picture: picture.image.width)
    picture = Picture.of(Image.new("RGB", (7, 5)), "upload")
    watched = weakref.ref(picture)
    assert width(picture) == 7
    del picture
    gc.collect(0)
    assert watched() is None


@pytest.mark.parametrize("count", [10, 1500, 20_000])
def test_a_long_list_is_weighed_well_enough(count):
    assert weigh([np.zeros(500) for _ in range(count)]) == pytest.approx(4000 * count, rel=0.02)


@pytest.mark.parametrize("kind", [go.Figure, go.Frame])
def test_a_chart_or_one_frame_of_it_weighs_its_numbers(kind):
    values = np.linspace(0, 1, 100_000)
    assert values.nbytes < weigh(kind(data=[go.Scatter(y=values)])) < 2 * values.nbytes
