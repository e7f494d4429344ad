from itertools import combinations

import numpy as np
import pytest
import torch
from PIL import Image

from bpca import paths
from bpca.analysis import networks, robustness, robustness_scoring
from bpca.analysis.robustness_picture import respond
from bpca.checkpoints import load_checkpoint
from bpca.data.changes import UNCHANGED, Condition, conditions
from bpca.pooling import create_pool
from bpca.training.result import read_result
from bpca.ui import picker, settings, sheet
from bpca.views.robustness.figures import response_sheet

THREE = {"Max": "unet-max", "Average": "unet-avg", "BPCA": "unet-bpca"}


def said(app):
    return " ".join(e.value for e in [*app.markdown, *app.caption, *app.info]).replace("\\", "")


def bundled():
    return {c.network: c for name in ("unet", "unetlike") for c in robustness.stored()[0][name]}


@pytest.fixture
def sheets(monkeypatch):
    shown = []
    monkeypatch.setattr(sheet, "show", lambda drawn, *_, **__: shown.append(drawn))
    return shown


@pytest.fixture
def own_folder(tmp_path):
    for number in range(3):
        mask = np.full((40, 60), 2, np.uint8)
        mask[8:32, 10 * number : 42] = 3
        mask[10:30, 10 * number : 40] = 1
        for kind, pixels in (("images", np.dstack([mask * 80] * 3)), ("masks", mask)):
            (tmp_path / "own" / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / "own" / kind / f"{number}.png")
    return tmp_path / "own"


def test_the_bundled_curves_are_whole_and_of_the_bundled_checkpoints():
    assert len(bundled()) == 6
    for name, curves in bundled().items():
        assert curves.weights == robustness_scoring.weights_of(networks.find(name))
        assert curves.conditions == conditions()
        result = read_result(paths.ASSETS / "results" / "checkpoints" / f"{name}.json").evaluation
        assert list(curves.pictures) == result.names
        assert curves.scores([UNCHANGED])[0] == pytest.approx(result.scores.miou, abs=1e-4)


def test_the_page_opens_on_masks_that_differ_and_are_the_networks_own(open_page, sheets):
    app = open_page("robustness")
    assert not app.error and not app.info and "217 pictures" in said(app)
    [row] = sheets[0].rows
    assert row.lead.caption == "Noise σ: 0.1"  # The lesson's links count on this default.
    masks = [np.asarray(panel.overlay) for panel in row.panels]
    assert all(np.mean(a != b) > 0.05 for a, b in combinations(masks, 2))
    seen = torch.tensor(np.array(row.lead.image)).permute(2, 0, 1)[None] / 255
    for name, mask in zip(THREE.values(), masks, strict=True):
        logits = load_checkpoint(name).model(seen)
        expected = torch.nn.functional.interpolate(logits, mask.shape, mode="bilinear").argmax(1)
        assert np.mean(expected[0].numpy() == mask) > 0.97


def test_a_pictures_score_is_the_one_in_the_curves(own_folder, monkeypatch):
    from bpca.metrics import main_score
    from bpca.ui import sets

    monkeypatch.setattr(sets, "folders", lambda: {"own": own_folder})
    network = networks.load(networks.find("unet-max"))
    wanted = [Condition("noise", 0.1), Condition("shift", 8)]
    split = robustness_scoring.open_split(network, own_folder)
    curves = robustness_scoring.score(network, split, wanted)
    dataset = sets.open_dataset(own_folder)
    picture = sets.picture(f"own:{dataset.items(dataset.classes[0])[0]}")
    for condition, tallies in zip(wanted, curves.tallies, strict=True):
        [response] = respond(picture, [network.entry], condition)
        assert response.after.scores.miou == pytest.approx(main_score(tallies[0]), abs=2e-3)


def test_a_classifier_shows_its_top_classes(random_vgg):
    picture, entry = picker.sample("dog"), networks.find("cifar100-max")
    responses = respond(picture, [entry], Condition("dark", 0.25))
    [panel] = response_sheet(picture, responses).rows[0].panels
    shares = networks.load(entry).predict(picture.tensor(entry.size)[None] * 0.25)[0]
    assert panel.overlay is None and len(panel.caption.splitlines()) == 3
    assert panel.caption.startswith(f"{entry.classes[shares.argmax()]} {shares.max():.0%}")


def test_missing_curves_are_computed_on_request(open_page, finish, tiny, own_folder, monkeypatch):
    app = open_page("robustness", models=f"unet-max,{tiny}", change="dark")
    assert "no curves yet for tiny" in said(app)
    assert "bpca robustness --checkpoint unet-max tiny" in app.code[0].value
    monkeypatch.setattr(settings.current, "folders", {"own": own_folder})
    next(b for b in app.run().button if b.label == "Compute the curves").click().run()
    assert "3 pictures of own" in said(finish(app)) and not app.info
    monkeypatch.setattr(settings.current, "class_code", "1234")
    app = open_page("robustness", models=tiny, change="fog")
    assert app.code and "Compute the curves" not in [b.label for b in app.button]


@pytest.mark.parametrize("halves", [(), ("shape",), ("light",), ("shape", "light")])
def test_the_study_says_what_its_files_hold(open_page, bundle, made_up, halves):
    runs = {
        "shape": made_up("shape", max=0.5, bpca=0.7, max_std=0.7),
        "light": made_up("light", max=0.8, bpca=0.7, max_std=0.8),
    }
    bundle(*(runs[half] for half in halves))
    app = open_page("robustness", change="dark")
    text = said(app)
    assert not app.error and len(app.get("plotly_chart")) == 1 + len(halves)
    assert ("Not in this copy" in text) == (len(halves) < 2)
    assert ("BPCA leads max in poor light: accuracy +0.200" in text) == ("shape" in halves)
    assert ("Standardising, with no PCA, is enough" in text) == ("shape" in halves)
    assert ("BPCA trails max in poor light" in text) == (halves == ("light",))
    assert ("leaves BPCA no clear lead" in text) == (len(halves) == 2)


def test_a_users_comparison_is_shown_and_a_damaged_one_named(open_page, bundle, made_up):
    files = {"mine": robustness.to_bytes(made_up("colour", max=0.5, Own=0.7)), "cut": b"PK"}
    for name, data in files.items():
        (paths.comparisons() / name).mkdir(parents=True)
        (paths.comparisons() / name / robustness.CURVES).write_bytes(data)
    app = open_page("robustness", study="comparisons/mine")
    assert not app.error and not app.warning and "comparisons/cut is left out" in said(app)
    assert '"name":"Own"' in app.get("plotly_chart")[1].proto.spec


def test_standardising_undoes_darkness_and_fog():
    maps = torch.rand(1, 2, 8, 8, generator=torch.Generator().manual_seed(0))
    for name in ("bpca", "max-std", "avg-std"):
        pool = create_pool(name)
        torch.testing.assert_close(pool(maps / 20 + 0.5), pool(maps), atol=1e-3, rtol=0)
