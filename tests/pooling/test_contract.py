"""What every registered operator promises."""

import copy
import re

import pytest
import torch
import torch.nn.functional as F

from bpca import POOLINGS, BpcaError, create_pool

pytestmark = pytest.mark.parametrize("name", list(POOLINGS))
LAYOUTS = [torch.contiguous_format, torch.channels_last]


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (2, 2), (2, 1), (3, 2), (3, 3), (2, 3)])
def test_sizes_are_those_of_max_pooling(name, size, stride, random_maps):
    for shape in [(2, 4, 7, 10), (1, 1, size, size), (0, 4, 6, 6), (3, 8, 9)]:
        maps = random_maps(*shape)
        assert create_pool(name, size, stride)(maps).shape == F.max_pool2d(maps, size, stride).shape


@pytest.mark.parametrize(
    "window", [(3, 2, 1), (5, 1, 2), (2, 2, 1), ((2, 3), (2, 3), 0), ((3, 2), (1, 2), (1, 0))]
)
def test_pairs_and_padding_are_those_of_max_pooling(name, window, random_maps):
    for shape in [(2, 4, 7, 12), (3, 8, 9)]:
        maps = random_maps(*shape)
        pooled = create_pool(name, *window, channels=shape[-3])(maps)
        assert pooled.shape == F.max_pool2d(maps, *window).shape
    maps = random_maps(2, 4, 7, 12).contiguous(memory_format=torch.channels_last)
    assert create_pool(name, *window)(maps).is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_dtype_and_memory_format_are_kept(name, dtype, layout, random_maps):
    pool = create_pool(name).eval()
    maps = random_maps(2, 12, 7, 20, dtype=dtype).contiguous(memory_format=layout).requires_grad_()
    pooled = pool(maps)
    assert pooled.dtype == dtype and pooled.is_contiguous(memory_format=layout)
    tolerance = 8 * torch.finfo(dtype).eps
    exact = pool(maps.double().contiguous())
    torch.testing.assert_close(pooled.double(), exact, atol=tolerance, rtol=tolerance)
    pooled.sum().backward()
    assert maps.grad.isfinite().all()


def test_autocast_changes_little(name, random_maps):
    pool, maps = create_pool(name).eval(), random_maps(2, 4, 8, 8, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        pooled = pool(maps)
    torch.testing.assert_close(pooled, pool(maps), atol=0.02, rtol=0.02)


def test_batch_neighbours_do_not_change_a_result(name, random_maps):
    pool, batch = create_pool(name).eval(), random_maps(3, 4, 8, 8)
    batch[0], batch[2, 0, 0, 0] = 100 * batch[0] + 5, torch.nan
    torch.testing.assert_close(pool(batch)[1:2], pool(batch[1:2]))


@pytest.mark.parametrize("window", [(2, 2), (3, 2), ((3, 2), (2, 1), (1, 0))])
def test_first_and_second_derivatives_are_exact(name, window, random_maps):
    pool, maps = create_pool(name, *window).eval(), random_maps(2, 4, 5, 6).requires_grad_()
    assert torch.autograd.gradcheck(pool, maps, fast_mode=True)
    assert torch.autograd.gradgradcheck(pool, maps, fast_mode=True)


@pytest.mark.parametrize("training", [False, True])
def test_awkward_maps_stay_finite(name, training, random_maps):
    noise = random_maps(1, 4, 6, 6, dtype=torch.float32)
    dead, lone = noise.relu(), torch.zeros_like(noise)
    dead[:, :3], lone[0, 0, 0, 0] = 0, 1
    stripes = (torch.arange(6.0) % 2).expand_as(noise)
    batch = [0 * noise, 0 * noise + 0.1, dead, lone, stripes, 1e-20 * noise, 1e25 * noise]
    maps = torch.cat(batch).requires_grad_()
    pooled = create_pool(name).train(training)(maps)
    pooled.backward(noise[..., :3, :3].expand_as(pooled))
    assert pooled.isfinite().all() and maps.grad.isfinite().all()


@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1)])
def test_a_flat_map_keeps_its_level_or_scores_zero(name, window):
    pooled = create_pool(name, *window)(torch.full((1, 4, 6, 6), 0.7))
    level = torch.tensor(0 if POOLINGS[name].signed else 0.7, dtype=torch.float32)
    if POOLINGS[name].signed and POOLINGS[name].learns:  # Each channel's weights set its level.
        level = pooled[..., 1:2, 1:2]
    torch.testing.assert_close(pooled, level.expand_as(pooled))


def test_weights_follow_their_seed_alone_and_all_learn(name, random_maps):
    before, maps = torch.get_rng_state(), random_maps(2, 4, 6, 6)
    pool, unsized = create_pool(name, channels=4).eval(), create_pool(name).eval()
    pooled = pool(maps)
    assert pooled.equal(unsized(maps)) and torch.get_rng_state().equal(before)
    assert POOLINGS[name].learns == bool(list(pool.parameters()))
    if POOLINGS[name].learns:
        pooled.square().sum().backward()
        assert all(weights.grad.any() for weights in pool.parameters())


def test_the_output_may_be_changed_in_place(name, random_maps):
    for shape in [(1, 4, 2, 2), (2, 3, 6, 6)]:
        maps = random_maps(*shape).requires_grad_()
        create_pool(name)(maps).add_(1).sum().backward()
        assert maps.equal(random_maps(*shape))


def test_evaluation_draws_no_random_numbers_and_copies_agree(name, random_maps):
    pool, maps = create_pool(name).eval(), random_maps(1, 4, 6, 6)
    before = torch.get_rng_state()
    with torch.inference_mode():
        assert pool(maps).equal(copy.deepcopy(pool)(maps))
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize(
    ("maps", "advice"),
    [
        (torch.ones(1, 1, 1, 8), "smaller kernel_size"),
        (torch.ones(8, 8), "(N, C, H, W)"),
        (torch.ones(1, 1, 1, 8, 8), "(N, C, H, W)"),
        (torch.ones(1, 1, 8, 8, dtype=torch.uint8), "maps.float()"),
        (torch.ones(1, 1, 8, 8).numpy(), "torch.as_tensor"),
    ],
)
def test_bad_maps_are_refused_with_the_fix(name, maps, advice):
    with pytest.raises(BpcaError, match=re.escape(advice)):
        create_pool(name)(maps)


def test_its_colour_is_its_own_and_reads_on_light_and_dark(name):
    colour = POOLINGS[name].colour
    assert [entry.colour for entry in POOLINGS.values()].count(colour) == 1
    linear = [((part / 255 + 0.055) / 1.055) ** 2.4 for part in bytes.fromhex(colour[1:])]
    luminance = 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
    assert min(1.05 / (luminance + 0.05), (luminance + 0.05) / 0.056) > 2.9
