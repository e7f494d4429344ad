"""A user's two-class folder gets the same scores from training, commands and the page."""

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn import metrics

from bpca import load_checkpoint, paths
from bpca.analysis import networks, segmentation
from bpca.analysis.picture import Picture
from bpca.metrics import MaskScores
from bpca.training.evaluate import evaluate
from bpca.ui import sets

CPU = torch.device("cpu")


@pytest.mark.parametrize("white", [1, 255])
def test_every_route_gives_the_same_scores(bpca, own_masks, run, tmp_path, monkeypatch, white):
    folder, other = tmp_path / "own", tmp_path / "other"
    for root, value in ((folder, white), (other, 256 - white)):
        own_masks((value, 0, value), count=8, folder=root / "train")
        own_masks((value, 0, value), count=2, folder=root / "test")
    for root in (folder, other):  # One picture is larger than the page keeps.
        for kind, how in (
            ("images", Image.Resampling.BICUBIC),
            ("masks", Image.Resampling.NEAREST),
        ):
            path = root / "test" / kind / "p1.png"
            Image.open(path).resize((1100, 1100), how).save(path)
    card = run(folder, paths.runs() / "mine")
    monkeypatch.setattr(sets, "folders", lambda: {"own": folder})

    def on_page(picture, name):
        return segmentation.compare(picture, [networks.find(name)])[0].scores

    for name in ("unet-bpca", "mine"):
        scored = evaluate(load_checkpoint(name), folder, CPU).evaluation
        recoded = evaluate(load_checkpoint(name), other, CPU).evaluation
        np.testing.assert_array_equal(scored.tallies, recoded.tallies)
        for item, tally in zip(scored.names, scored.tallies, strict=True):
            expected, picked = MaskScores.of_tally(tally), sets.picture(f"own:test/{item}")
            alone = Picture.of(picked.image, "upload", original=picked.original)
            data = (other / "test/masks" / f"{item}.png").read_bytes()
            mask = segmentation.own_mask(alone, data, "mask.png", [networks.find(name)])
            for picture in (picked, segmentation.with_truth(alone, mask)):
                found = on_page(picture, name)
                assert found.accuracy == pytest.approx(expected.accuracy, abs=1e-5)
                assert found.miou == pytest.approx(expected.miou, abs=1e-5)
    assert card.scores["test"]["accuracy"] == pytest.approx(scored.scores.accuracy)

    command = ["segment", folder / "test/images", "--checkpoint", "mine", "--out", tmp_path / "out"]
    assert bpca(*command)[0] == 0
    written = np.asarray(Image.open(tmp_path / "out/p0_mask.png")).ravel()
    true = np.asarray(Image.open(folder / "test/masks/p0.png")).ravel()
    assert set(written) <= {0, white}
    assert metrics.accuracy_score(true, written) == MaskScores.of_tally(scored.tallies[0]).accuracy
