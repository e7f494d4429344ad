"""Zones on a prediction that is drawn by hand."""

import pytest
import torch
import torch.nn.functional as F

from bpca import BpcaError
from bpca.explain import attribute, border_zone, class_zone, common_border, connected_zone

PREDICTED = """
000011
000011
010000
102220
002220
"""


def grid(text):
    signs = {"+": 1, "-": -1, ".": 0, "0": 0, "1": 1, "2": 2}
    return torch.tensor([[signs[cell] for cell in line] for line in text.split()])


@pytest.fixture
def probabilities():
    return (3.0 * F.one_hot(grid(PREDICTED), 4)).permute(2, 0, 1).softmax(0)


def only(index, text):
    target = torch.zeros(4, 5, 6)
    target[index] = grid(text)
    return target


def test_a_class_is_the_pixels_predicted_as_it(probabilities):
    assert torch.equal(class_zone(probabilities, 1), only(1, "....++ ....++ .+.... +..... ......"))
    assert class_zone(torch.tensor([0.7, 0.2, 0.1]), 2).tolist() == [0, 0, 1]


def test_a_piece_holds_together_at_corners(probabilities):
    diagonal = only(1, "...... ...... .+.... +..... ......")
    assert torch.equal(connected_zone(probabilities, (2, 1)), diagonal)
    assert torch.equal(connected_zone(probabilities, (4, 0), index=1), diagonal)
    assert connected_zone(probabilities, index=1).sum() == 4


def test_a_border_has_two_sides_and_stops_at_the_pictures_edge(probabilities):
    border = border_zone(class_zone(probabilities, 2))
    assert torch.equal(border, only(2, "...... ...... .----- .-+++- .-+.+-"))


def test_a_common_border_is_where_two_borders_meet(probabilities):
    common = common_border(connected_zone(probabilities, (2, 1)), class_zone(probabilities, 2))
    expected = only(1, "...... ...... .+-... .--... .-....")
    assert torch.equal(common, expected + only(2, "...... ...... .--... .-+... .-...."))


def test_the_score_is_the_mean_over_the_zone(probabilities):
    border = border_zone(class_zone(probabilities, 2))
    found = attribute(torch.nn.Identity(), probabilities, border, "gradient-input")
    torch.testing.assert_close(found, border[2] * probabilities[2] / 14 / 4)


def test_what_is_not_there_is_empty_or_refused(probabilities):
    assert not border_zone(connected_zone(probabilities, (0, 0), index=3)).any()
    with pytest.raises(BpcaError, match=r"column.* 0 to 5"):
        connected_zone(probabilities, (0, 6))
    with pytest.raises(BpcaError, match=r"class.* 0 to 3"):
        class_zone(probabilities, 4)


def test_an_output_may_keep_its_batch_axis(probabilities):
    assert torch.equal(class_zone(probabilities[None], 1), class_zone(probabilities, 1))
    assert connected_zone(probabilities[None], index=1).sum() == 4
    assert class_zone(torch.tensor([[0.7, 0.2, 0.1]]), 2).tolist() == [0, 0, 1]
    for batch in (torch.stack([probabilities] * 2), torch.full((2, 4), 0.25)):
        with pytest.raises(BpcaError, match="one picture"):
            class_zone(batch, 0)


def test_a_sigmoids_zone_is_where_it_passes_a_half():
    logits, expected = 2.0 * grid(PREDICTED) - 3, only(0, "...... ...... ...... ..+++. ..+++.")[:1]
    for output in (logits.sigmoid(), logits.sigmoid()[None], logits[None, None]):
        assert torch.equal(class_zone(output, 0), expected)
        assert torch.equal(connected_zone(output, (3, 3)), expected)
    labels = torch.stack([logits, logits - 1e-3]).sigmoid()
    assert torch.equal(class_zone(labels, 1)[1:], expected)
