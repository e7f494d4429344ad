import io

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage

from bpca import BpcaError
from bpca.data.changes import CHANGES, UNCHANGED, Condition, condition, conditions, to_pixels
from bpca.data.images import to_tensor
from bpca.data.samples import load_sample


@pytest.fixture(scope="module")
def pictures():
    return torch.stack([to_tensor(load_sample(name), 32) for name in ("kitten", "dog", "wool")])


@pytest.mark.parametrize("name", CHANGES)
def test_each_amount_changes_more_and_stays_a_picture(pictures, name):
    kept, distances = pictures.clone(), []
    for amount in CHANGES[name].steps:
        changed = condition(name, amount).picture(pictures)
        assert changed.shape == pictures.shape and 0 <= changed.min() <= changed.max() <= 1
        distances.append((changed - pictures).abs().mean().item())
    assert distances[0] == 0 and (np.diff(distances) > 0).all()
    assert torch.equal(pictures, kept)


@pytest.mark.parametrize("name", CHANGES)
def test_neither_batch_nor_order_nor_global_seed_matters(pictures, name):
    strongest = Condition(name, CHANGES[name].amounts[-1])
    together = strongest.picture(pictures)
    torch.rand(5)
    torch.testing.assert_close(strongest.picture(pictures[2:]), together[2:])
    torch.testing.assert_close(strongest.picture(pictures.flip(0)), together.flip(0))


def test_light_against_hand_worked_values():
    picture = torch.tensor([0.2, 0.6]).expand(1, 3, 1, 2)
    expected = {("dark", 0.25): [0.05, 0.15], ("flat", 0.5): [0.3, 0.5], ("fog", 0.5): [0.6, 0.8]}
    for each, values in expected.items():
        assert each in conditions()
        assert Condition(*each).picture(picture)[0, 0, 0].tolist() == pytest.approx(values)


def test_noise_has_its_deviation_and_differs_between_pictures():
    greys = torch.tensor([0.4, 0.6]).view(2, 1, 1, 1).expand(2, 3, 64, 64)
    noise = (Condition("noise", 0.05).picture(greys) - greys).flatten(1)
    assert noise.std(dim=1).tolist() == pytest.approx([0.05, 0.05], rel=0.03)
    assert abs(np.corrcoef(noise)[0, 1]) < 0.05


@pytest.mark.parametrize("sigma", [1, 4])
def test_blur_agrees_with_scipy(pictures, sigma):
    expected = ndimage.gaussian_filter(pictures, sigma, mode="nearest", truncate=3, axes=(2, 3))
    assert np.allclose(Condition("blur", sigma).picture(pictures), expected, atol=1e-5)


def test_compression_is_a_saved_jpeg(pictures):
    file = io.BytesIO()
    load_sample("dog").resize((32, 32), Image.Resampling.BILINEAR).save(file, "JPEG", quality=10)
    compressed = Condition("compression", 10).picture(pictures)[1]
    assert np.array_equal(to_pixels(compressed), Image.open(file))


def test_only_a_shift_moves_the_mask_and_by_its_own_pixels():
    picture, mask = torch.zeros(1, 3, 8, 8), np.zeros((4, 24), np.uint8)
    picture[..., 1], mask[:, 3:6] = 1, 1
    moved = Condition("shift", 2)
    assert moved.picture(picture)[0, 0, 0].nonzero().tolist() == [[3]]
    assert moved.mask(mask, 8)[0].nonzero()[0].tolist() == [9, 10, 11]
    others = conditions(name for name in CHANGES if name != "shift")
    assert all(np.array_equal(each.mask(mask, 8), mask) for each in others)


def test_the_unchanged_picture_is_listed_once():
    listed = conditions(["dark", "fog", "dark"])
    assert len(listed) == 9 and listed[0] == UNCHANGED == condition("dark", 1)
    with pytest.raises(BpcaError, match="Choose from dark"):
        conditions(["rain"])
