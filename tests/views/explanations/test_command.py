import csv
import os
import shutil
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from bpca.analysis import networks
from bpca.checkpoints import load_checkpoint, save_checkpoint
from bpca.data.images import load_image, to_tensor
from bpca.explain import METHODS, attribute, fidelity
from bpca.views.explanations import files as explanation_files

FEW = ["--preset", "quick", "--samples", 4, "--steps", 3, "--grid", 2, "--stride", 8]


def table(folder):
    with (folder / "scores.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.filterwarnings("ignore::bpca.explain.RoughMapWarning")
def test_all_methods_give_overlays_arrays_and_the_librarys_scores(bpca, photo, tiny, tmp_path):
    out = tmp_path / "out"
    arguments = ["--checkpoint", tiny, "--method", "all", "--zone", "Pet", "--seed", 3, *FEW]
    status, printed, _ = bpca("explain", photo, "--out", out, *arguments)
    rows = {row["method"]: row for row in table(out)}
    assert status == 0 and list(rows) == [*METHODS, "random"] and "mufidelity" in printed
    for method in METHODS:
        assert Image.open(out / f"photo_pet_{method}.png").width > 512
        assert np.load(out / f"photo_pet_{method}.npy").shape == (32, 32)

    model, image = networks.load(networks.find(tiny)).predict, to_tensor(load_image(photo), 32)
    target = torch.from_numpy(np.load(out / "photo_pet_target.npy"))
    rise = attribute(model, image, target, "rise", 3, samples=4, grid=2)
    np.testing.assert_allclose(np.load(out / "photo_pet_rise.npy"), rise, rtol=1e-6)
    assert float(rows["rise"]["deletion"]) == pytest.approx(
        fidelity(model, image, target, rise).deletion, rel=1e-5
    )


def test_a_folder_is_done_past_a_bad_file_and_an_empty_zone(bpca, photo, tiny, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:2000])
    Image.new("RGB", (32, 32), "olive").save(tmp_path / "photo.png")
    arguments = ["--checkpoint", tiny, "--zone", "piece:pet", "--zone", "[b]ghost", "--no-fidelity"]
    status, printed, err = bpca("explain", tmp_path, "--out", tmp_path / "out", *arguments, *FEW)
    assert status == 1 and "cut.jpg is damaged" in err and "2 of 3" in printed
    assert "empty zone for [b]ghost" in err
    assert [
        (row["picture"], row["method"], row["score"] == "") for row in table(tmp_path / "out")
    ] == [(stem, *rest) for stem in ("photo", "photo-2") for rest in (("lime", False), ("", True))]
    assert len(list((tmp_path / "out").glob("*_piece-pet_lime.png"))) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "shap"], "saliency"),
        (["--zone", "dog"], "pet, background"),
        (["--zone", "between:pet"], "two different classes"),
        (["--at", "40,40"], "from 0 to 1"),
        (["--preset", "long"], "thesis"),
        (["--samples", 1], "samples must be"),
        (["--method", "sobol", "--samples", 4000], "passes of the model, roughly"),
        (["--swap", "nothing"], "nothing"),
    ],
)
def test_a_wrong_option_says_what_to_choose(bpca, photo, tiny, tmp_path, arguments, cause):
    out = tmp_path / "out"
    status, _, err = bpca("explain", photo, "--checkpoint", tiny, "--out", out, *arguments)
    assert status == 1 and cause in err
    assert not list(out.glob("*"))


@pytest.fixture
def run(bpca, photo, tiny, tmp_path):
    def explain(*arguments, picture=photo, checkpoint=tiny, method="saliency"):
        where = ["--out", tmp_path / "out", "--checkpoint", checkpoint, "--method", method]
        return bpca("explain", picture, *where, *FEW, *arguments)

    return explain


def changed(tiny, path, factor):
    loaded = load_checkpoint(tiny)
    weights = loaded.model.state_dict()
    weights["head.weight"] *= factor
    save_checkpoint(path, loaded.card, weights)
    return path


def test_an_overlay_is_drawn_with_the_scale_of_its_own_array(run, tmp_path, monkeypatch):
    sheets = []
    monkeypatch.setattr(explanation_files, "export", lambda s, *_, **__: sheets.append(s) or b"")
    run("--no-fidelity")
    values, [scale] = np.load(tmp_path / "out/photo_pet_saliency.npy"), sheets[0].rows[0].legends
    smoothed = gaussian_filter(values, len(values) / 64)
    assert scale.high == pytest.approx(np.percentile(smoothed, 99.5), rel=0.05)


def test_later_runs_keep_earlier_rows_and_a_repeat_replaces_only_its_own(run, photo, tmp_path):
    awkward = shutil.copy(photo, tmp_path / "-1.jpg")
    run(picture=awkward)
    earlier = table(tmp_path / "out")
    assert run(method="rise")[0] == run(method="rise")[0] == 0
    assert table(tmp_path / "out")[:2] == earlier
    assert run(picture=awkward)[0] == 0
    rows = [(row["picture"], row["method"]) for row in table(tmp_path / "out")]
    assert rows == [("'-1", "saliency"), ("'-1", "random"), ("photo", "rise"), ("photo", "random")]


def test_other_weights_or_another_picture_of_one_name_get_their_own_files(run, tiny, tmp_path):
    other = tmp_path / "elsewhere/photo.png"
    other.parent.mkdir()
    Image.new("RGB", (32, 32), "olive").save(other)
    for _ in range(2):
        run("--no-fidelity")
        run("--no-fidelity", picture=other)
        for factor in (2, 3):
            run("--no-fidelity", checkpoint=changed(tiny, tmp_path / "new.safetensors", factor))
    files = [row["files"] for row in table(tmp_path / "out")]
    assert len(files) == 4 and files[:2] == ["photo", "photo_tiny"]
    assert len({(tmp_path / f"out/{start}_pet_saliency.npy").read_bytes() for start in files}) == 4


@pytest.mark.parametrize("name", ["scores.csv", "photo_pet_saliency.png"])
def test_a_users_file_is_refused_before_the_work_unless_told(run, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    status, _, err = run()
    assert status == 1 and "--overwrite" in err and "Explaining" not in err
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]
    assert run("--overwrite")[0] == 0 and len(table(tmp_path / "out")) == 2


def test_nan_outputs_are_an_error(run, tiny, tmp_path):
    status, _, err = run(checkpoint=changed(tiny, tmp_path / "big.safetensors", float("nan")))
    assert status == 1 and "NaN" in err and not list((tmp_path / "out").glob("*"))


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_a_name_that_is_not_utf8_is_explained_twice(run, photo, tmp_path):
    latin = shutil.copy(photo, tmp_path / os.fsdecode(b"caf\xe9.jpg"))
    assert [run("--no-fidelity", picture=latin)[0] for _ in range(2)] == [0, 0]
    assert [row["picture"] for row in table(tmp_path / "out")] == ["caf\\xe9"]
    assert (tmp_path / "out" / os.fsdecode(b"caf\xe9_pet_saliency.png")).exists()
