import shutil

import numpy as np
import pytest

from bpca.analysis import robustness
from bpca.analysis.robustness import Curves
from bpca.data.changes import conditions

PICTURES = 400


@pytest.fixture
def made_up():
    """`made_up("shape", max=0.5, bpca=[0.6, 0.7, 0.8])`: classifiers with these accuracies.

    One number stands for three seeds that differ a little. On unchanged pictures all score alike.
    """

    def make(augment, **accuracies):
        runs, wanted = [], conditions()
        for number, (name, level) in enumerate(accuracies.items()):
            near = level if np.ndim(level) else level + np.roll([-0.005, 0, 0.005], number)
            for seed, accuracy in enumerate(near):
                tallies = np.ones((len(wanted), PICTURES, 3, 1), np.int64)
                tallies[1:, round(accuracy * PICTURES) :, 0] = 0
                about = f"{name}{seed}", name.replace("_", "-"), "", seed, augment, "made", "test"
                runs.append(Curves(*about, tuple(map(str, range(PICTURES))), wanted, tallies))
        return runs

    return make


@pytest.fixture
def bundle(monkeypatch, tmp_path):
    """`bundle(runs, ...)` puts these halves in place of the bundled study, in an empty home."""
    folder = tmp_path / "bundled"
    shutil.copytree(robustness.BUNDLED, folder, ignore=shutil.ignore_patterns("study-*"))
    monkeypatch.setattr(robustness, "BUNDLED", folder)
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))

    def put(*halves):
        for runs in halves:
            (folder / f"study-{runs[0].augment}.npz").write_bytes(robustness.to_bytes(runs))

    return put
