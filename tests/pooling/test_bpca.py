"""The default layer: its values, its invariances, and torch's tools."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bpca import BpcaError, BPCAPool2d, create_pool
from bpca.bench.measure import kept_bytes
from bpca.pooling import GlobalBPCAPool2d

examples = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize(
    ("size", "stride", "components"), [(2, 2, 1), (2, 2, 4), (2, 1, 2), (3, 3, 1), (4, 3, 5)]
)
def test_scores_are_scikit_learns(size, stride, components, random_maps, reference):
    maps = random_maps(2, 5, 13, 19)
    expected = [reference.bpca(image, size, stride, components) for image in maps]
    np.testing.assert_allclose(
        BPCAPool2d(size, stride, components=components)(maps), expected, atol=1e-7
    )


def test_float32_survives_a_large_offset_and_an_outlying_first_block(random_maps, reference):
    image = (1000 + 0.01 * random_maps(4, 64, 64)).float()
    image[0, :2, :2] = 0
    np.testing.assert_allclose(BPCAPool2d()(image), reference.bpca(image), atol=1e-4)


@examples
@given(st.integers(0, 999), st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_scores_ignore_scale_offset_and_channel_order(random_maps, seed, scale, offset):
    pool, maps = BPCAPool2d(), random_maps(1, 3, 8, 8, seed=seed)
    pooled = pool(maps)
    torch.testing.assert_close(pool(scale * (maps + offset)), pooled)
    torch.testing.assert_close(pool(maps.flip(1)), pooled.flip(1))
    torch.testing.assert_close(pool(maps.mT), pooled.mT)
    assert pooled.mean().abs() < 1e-9 and 1 <= pooled.var(correction=0) <= 4


@pytest.mark.parametrize("traced", [False, True])
def test_ties_and_zero_sums_follow_fixed_rules(traced):
    pool = torch.func.vmap(BPCAPool2d()) if traced else BPCAPool2d()
    # Two blocks on the axis (½, −½, −½, ½), whose sum is zero: the first entry is made positive.
    board = torch.tensor([[[[1.0, 0, 0, 1], [0, 1, 1, 0]]]])
    assert pool(board).flatten().tolist() == pytest.approx([2, -2])
    # Uncorrelated columns tie on every axis: the average wins.
    blocks = torch.cartesian_prod(*[torch.tensor([-1.0, 1])] * 4)
    torch.testing.assert_close(pool(blocks.view(1, 16, 2, 2)).flatten(), blocks.sum(1) / 2)


def test_a_constant_column_counts_for_nothing(random_maps, reference):
    image = random_maps(2, 8, 8)
    image[:, ::2, ::2] = 0.1
    expected = reference.pca(reference.blocks(image).reshape(-1, 4)[:, 1:])
    np.testing.assert_allclose(BPCAPool2d()(image).flatten(), expected[:, 0], atol=1e-9)


@pytest.mark.parametrize("options", [(2, 2, 1), (2, 2, 4), (2, 1, 2), (2, 3, 1)])
def test_every_entry_of_the_jacobian_is_exact(options, random_maps):
    maps = random_maps(1, 2, 5, 6).requires_grad_()
    assert torch.autograd.gradcheck(
        BPCAPool2d(*options[:2], components=options[2]), maps, check_batched_grad=True
    )


@pytest.mark.parametrize("name", ["bpca", "bpca-local"])
def test_a_recorded_backward_pass_runs_a_hook_once(name, random_maps):
    maps, calls = random_maps(1, 2, 4, 6).requires_grad_(), []
    maps.register_hook(calls.append)
    torch.autograd.grad(create_pool(name)(maps).sin().sum(), maps, create_graph=True)
    assert len(calls) == 1


@pytest.mark.parametrize("options", [(2, 2, 1), (3, 2, 2)])
def test_it_keeps_no_copy_of_its_input(options, random_maps):
    maps = random_maps(1, 16, 33, 33).requires_grad_()
    assert kept_bytes(BPCAPool2d(*options[:2], components=options[2]), maps) < 1000


@pytest.mark.parametrize("name", ["bpca", "bpca-published", "bpca-local"])
def test_compiles_as_one_graph_with_the_same_gradients(name, random_maps):
    pool, maps = create_pool(name), random_maps(2, 4, 6, 7, dtype=torch.float32)
    maps[1] = 0
    maps.requires_grad_()
    torch.compiler.reset()
    outputs = [pool(maps), torch.compile(pool, fullgraph=True, backend="aot_eager")(maps)]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(out.sin().sum(), maps) for out in outputs))


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_a_padded_window_compiles_with_a_free_batch(as_on_a_gpu, random_maps, monkeypatch):
    if as_on_a_gpu:
        monkeypatch.setattr("bpca.pooling.function._is_opaque", lambda _: False)
    pool, maps = BPCAPool2d((3, 1), 2, (1, 0)), random_maps(2, 3, 9, 12).requires_grad_()
    torch.compiler.reset()
    torch._dynamo.mark_dynamic(maps, 0)
    outputs = [pool(maps), torch.compile(pool, fullgraph=True, backend="eager")(maps)]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(out.sin().sum(), maps) for out in outputs))


def test_exports_with_free_sizes(random_maps):
    pool, free = BPCAPool2d(), dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    program = torch.export.export(pool, (random_maps(2, 3, 8, 12),), dynamic_shapes=(free,))
    maps = random_maps(5, 3, 11, 9, seed=1)
    torch.testing.assert_close(program.module()(maps), pool(maps))


def test_torch_func_and_the_meta_device(random_maps):
    pool, maps = BPCAPool2d(), random_maps(2, 3, 6, 6).requires_grad_()
    each = torch.func.vmap(torch.func.grad(lambda image: pool(image).sin().sum()))(maps)
    torch.testing.assert_close(each, torch.autograd.grad(pool(maps).sin().sum(), maps)[0])
    # Meta tensors have no values, so this fails if any step reads one, as a wait for a GPU would.
    empty = maps.detach().to("meta").requires_grad_()
    assert torch.autograd.grad(pool(empty).sum(), empty)[0].shape == maps.shape


def test_too_many_components_are_refused():
    with pytest.raises(BpcaError, match="has 4 components, not 5"):
        BPCAPool2d(components=5)


@pytest.mark.parametrize("shape", [(12, 3, 3), (5, 4, 6)])
def test_global_bpca_takes_a_channel_as_one_block(shape, random_maps, reference):
    pool, maps = GlobalBPCAPool2d(), random_maps(2, *shape)
    expected = [reference.pca(image.flatten(1).numpy())[..., None] for image in maps]
    np.testing.assert_allclose(pool(maps), expected, atol=1e-8)
    assert torch.autograd.gradcheck(pool, maps.requires_grad_(), fast_mode=True)
    flat = torch.full(shape, 0.1, requires_grad=True)
    pool(flat).sum().backward()
    assert not pool(flat).any() and flat.grad.isfinite().all()
