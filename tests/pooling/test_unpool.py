"""The fitted state, and the two unpoolings."""

import numpy as np
import pytest
import torch
from torch import nn

from bpca import BpcaError, BPCAPool2d, BPCAUnpool2d
from bpca.pooling import LearnedBPCAUnpool2d, decompose

unpool = BPCAUnpool2d()


def test_decomposition_shows_every_step(random_maps, reference):
    maps = random_maps(1, 3, 8, 10)
    steps, rows = decompose(maps), reference.blocks(maps[0]).reshape(-1, 4)
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(rows.T))[::-1]
    np.testing.assert_allclose(steps.blocks.reshape(-1, 4), rows)
    np.testing.assert_allclose(steps.state.mean[0], rows.mean(0))
    np.testing.assert_allclose(steps.state.deviation[0], rows.std(0))
    np.testing.assert_allclose(steps.explained[0], eigenvalues / 4)
    np.testing.assert_allclose(steps.scores.reshape(-1, 4), reference.pca(rows, 4), atol=1e-9)
    torch.testing.assert_close(steps.pooled(2), BPCAPool2d(components=2)(maps))
    assert not decompose(torch.ones(1, 1, 4, 4)).explained.any()


@pytest.mark.parametrize(("size", "stride"), [(2, 2), (3, 3), (2, 1), (4, 2)])
def test_all_components_rebuild_the_maps_exactly(size, stride, random_maps):
    maps = random_maps(4, 2, 6, 12)
    maps[1], maps[2], maps[3, :, ::2] = 0.3, torch.arange(12.0), 5  # ties and constant columns
    pool = BPCAPool2d(size, stride, components=size**2)
    torch.testing.assert_close(unpool(*pool.with_state(maps)), maps)


def test_the_error_is_the_variance_of_the_dropped_components(random_maps):
    maps = random_maps(1, 3, 8, 8)
    steps = decompose(maps)
    for kept in (1, 2, 3):
        error = decompose(unpool(steps.pooled(kept), steps.state, kept) - maps).blocks
        standardised = (error / steps.state.deviation).square().sum(-1).mean()
        torch.testing.assert_close(standardised, steps.eigenvalues[0, kept:].sum())


def test_an_odd_edge_comes_back_as_zeros(random_maps):
    maps = random_maps(1, 2, 5, 7)
    rebuilt = unpool(*BPCAPool2d(components=4).with_state(maps))
    torch.testing.assert_close(rebuilt, nn.functional.pad(maps[..., :4, :6], (0, 1, 0, 1)))


def test_gradients_pass_through_the_state(random_maps):
    def there_and_back(maps):
        return unpool(*BPCAPool2d().with_state(maps))

    maps = random_maps(2, 2, 4, 6).requires_grad_()
    assert torch.autograd.gradcheck(there_and_back, maps, fast_mode=True)
    assert torch.autograd.gradgradcheck(there_and_back, maps, fast_mode=True)
    inputs = (random_maps(2, 5, 2, 3).requires_grad_(), maps)
    assert torch.autograd.gradcheck(LearnedBPCAUnpool2d(5, 3).double(), inputs, fast_mode=True)


def test_learned_unpooling_recovers_what_pooling_dropped(random_maps):
    """Each block's detail follows from its level, which plain unpooling cannot know."""

    def batch(seed):
        level = random_maps(8, 1, 8, 8, seed=seed, dtype=torch.float32)
        detail = torch.tensor([[1.0, -1], [0.5, -0.5]])
        return torch.kron(level, torch.ones(2, 2)) + 0.5 * torch.kron(level.abs(), detail)

    with torch.random.fork_rng():
        torch.manual_seed(0)
        features, up = nn.Conv2d(1, 8, 1), LearnedBPCAUnpool2d(8, 1)
    optimiser, pool = (
        torch.optim.Adam([*features.parameters(), *up.parameters()], 0.03),
        BPCAPool2d(),
    )

    def error(maps):
        return (up(features(pool(maps)).relu(), maps) - maps).square().mean()

    for seed in range(120):
        optimiser.zero_grad()
        error(batch(seed)).backward()
        optimiser.step()
    unseen = batch(999)
    assert error(unseen) < 0.5 * (unpool(*pool.with_state(unseen)) - unseen).square().mean()


def test_learned_unpooling_under_autocast_with_a_flat_skip(random_maps):
    maps = random_maps(2, 6, 4, 4).float().contiguous(memory_format=torch.channels_last)
    skip = torch.zeros(2, 3, 8, 8, dtype=torch.bfloat16, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16):
        result = LearnedBPCAUnpool2d(6, 3)(maps, skip)
    result.sum().backward()
    assert result.dtype == torch.bfloat16 and result.is_contiguous(
        memory_format=torch.channels_last
    )
    assert result.shape == skip.shape and skip.grad.isfinite().all()


def test_mismatched_arguments_are_refused(random_maps):
    scores, state = BPCAPool2d().with_state(random_maps(2, 3, 8, 8))
    with pytest.raises(BpcaError, match="state that came with them"):
        unpool(scores[:1], state)
    with pytest.raises(BpcaError, match="holds 1 components"):
        unpool(scores, state, 3)
    with pytest.raises(BpcaError, match=r"skip of shape \(2, C, 8, 8\)"):
        LearnedBPCAUnpool2d(3, 3)(scores, scores)
