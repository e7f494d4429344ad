"""`nn.MaxPool2d`'s arguments, and the two rivals that are no plain pooling."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from bpca import BpcaError, BPCAPool2d, BPCAUnpool2d, create_pool

quickly = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@quickly
@given(pairs(1, 4), pairs(1, 4), pairs(0, 2), st.booleans(), pairs(4, 9))
def test_bpca_is_sized_as_max_pooling_and_unpools_exactly(
    random_maps, size, stride, padding, ceil_mode, sides
):
    padding = tuple(min(margin, side // 2) for margin, side in zip(padding, size, strict=True))
    arguments, maps = (size, stride, padding, 1, False, ceil_mode), random_maps(2, 3, *sides)
    assert BPCAPool2d(*arguments)(maps).shape == nn.MaxPool2d(*arguments)(maps).shape

    pool = BPCAPool2d(*arguments, components=size[0] * size[1])
    rebuilt = BPCAUnpool2d()(*pool.with_state(maps))
    ones = torch.ones_like(maps, requires_grad=True)
    F.avg_pool2d(ones, size, stride, padding, ceil_mode).sum().backward()
    torch.testing.assert_close(rebuilt, maps * (ones.grad > 0), atol=1e-4, rtol=0)


def test_padded_oblong_bpca_agrees_with_scikit_learn(random_maps, reference):
    image = random_maps(3, 9, 8)
    padded = np.pad(image, ((0, 0), (1, 1), (1, 1)), "edge")
    blocks = np.lib.stride_tricks.sliding_window_view(padded, (3, 2), (1, 2))[:, ::2, ::1]
    expected = reference.pca(blocks.reshape(-1, 6)).reshape(blocks.shape[:3])
    np.testing.assert_allclose(BPCAPool2d((3, 2), (2, 1), 1)(image), expected, atol=1e-6)


def test_padding_leaves_bpca_blind_to_an_offset(random_maps):
    pool, maps = BPCAPool2d(3, 2, 1, ceil_mode=True), random_maps(1, 3, 8, 8)
    torch.testing.assert_close(pool(maps + 1000), pool(maps))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((2, 2, 4), "write components="),
        ((2, 2, 0, 2), "dilation must be 1"),
        ((2, 2, 0, 1, True), "with_state"),
        (((2, 2, 2),), "or a pair"),
        ((2, 2, -1), "0 or more"),
    ],
)
def test_what_bpca_cannot_do_is_refused(arguments, advice):
    with pytest.raises(BpcaError, match=advice):
        BPCAPool2d(*arguments)


def test_polyphase_keeps_each_pictures_strongest_grid(random_maps):
    maps = random_maps(8, 3, 6, 8)
    for picture, pooled in zip(maps.numpy(), create_pool("aps")(maps), strict=True):
        grids = [picture[:, row::2, column::2] for row in (0, 1) for column in (0, 1)]
        np.testing.assert_array_equal(pooled, max(grids, key=np.linalg.norm))


@pytest.mark.parametrize("window", [(2, 2, 0), (3, 3, 0), (3, 2, 1)])
def test_polyphase_turns_a_circular_shift_into_a_circular_shift(window, random_maps):
    def follows(pool, shift):
        before, after = pool(maps), pool(maps.roll(shift, (2, 3)))
        return any(after.equal(before.roll(by, (2, 3))) for by in np.ndindex(*before.shape[2:]))

    maps = random_maps(1, 3, 12, 12)
    assert all(follows(create_pool("aps", *window), shift) for shift in np.ndindex(4, 4))
    assert not follows(create_pool("subsample", *window), (0, 1))


def test_the_strided_convolution_is_torchs(random_maps):
    pool, maps = create_pool("strided-conv", 3, 2, channels=4), random_maps(2, 4, 7, 9).float()
    convolution = nn.Conv2d(4, 4, 3, 2)
    convolution.load_state_dict(pool.state_dict())
    torch.testing.assert_close(pool(maps), convolution(maps))
    assert 0.9 / 6 < pool.weight.abs().max() <= 1 / 6
    assert not pool.weight.equal(create_pool("strided-conv", 3, 2, channels=4, seed=1).weight)
    with pytest.raises(BpcaError, match="channels=3"):
        pool(maps[:, :3])


def test_without_channels_it_still_trains_and_loads(random_maps):
    pool, maps = create_pool("strided-conv"), random_maps(2, 4, 6, 6).float()
    blank, optimiser = copy.deepcopy(pool), torch.optim.SGD(pool.parameters(), 0.1)
    with torch.inference_mode():
        first = pool(maps)
    pool(maps).square().mean().backward()
    optimiser.step()
    assert pool(maps).square().mean() < first.square().mean()
    blank.load_state_dict(pool.state_dict())
    assert blank(maps).equal(pool(maps))
