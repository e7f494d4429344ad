"""A module in memory works wherever a checkpoint does, and its results show as figures."""

import io
from pathlib import Path

import nbformat
import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from PIL import Image
from torch import nn

from bpca import BpcaError, load_checkpoint, notebook, swap_pooling
from bpca.data.images import to_tensor
from bpca.data.samples import load_sample

EXAMPLE = Path(__file__).parents[1] / "examples" / "resnet.ipynb"
DOG = load_sample("dog")


def figure_and_words(result):
    shown, _ = DisplayFormatter().format(result)
    assert len(shown["text/plain"]) < 400
    return "image/png" in shown and Image.open(io.BytesIO(shown["image/png"])), shown["text/plain"]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    import sys

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    yield InteractiveShell.instance()
    InteractiveShell.clear_instance()


def test_the_example_runs_from_a_timm_model_to_pdfs(shell, untrained, monkeypatch, tmp_path):
    small = {"channels": (8, 8, 8, 8), "pretrained_cfg_overlay": {"input_size": (3, 64, 64)}}
    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda name, pretrained: untrained(lambda: create(name, **small))
    )
    example = nbformat.read(EXAMPLE, as_version=4)
    nbformat.validate(example)
    runs = [shell.run_cell(cell.source) for cell in example.cells if cell.cell_type == "code"]
    for run in runs:
        run.raise_error()
    shown = [figure_and_words(run.result) for run in runs if run.result is not None]
    assert [bool(figure) for figure, _ in shown] == [True, True, False, True, True]
    assert "resnet18 (untrained) + BPCA" in shown[2][1] and "Replaced maxpool" in shown[2][1]
    for name in ("maps.pdf", "robustness.pdf"):
        assert (tmp_path / name).read_bytes().startswith(b"%PDF")


def test_a_checkpoints_module_gives_what_the_checkpoint_gives(tmp_path):
    loaded = load_checkpoint("unet-max")
    own = notebook.network(loaded.model, size=128, classes=loaded.card.classes)
    by_name, by_module = (notebook.predict(each, DOG) for each in ("unet-max", own))
    torch.testing.assert_close(by_module.probabilities, by_name.probabilities, atol=1e-4, rtol=0)
    assert figure_and_words(by_module)[0]
    first, second = (notebook.feature_maps(e, DOG, "bpca").columns[0] for e in ("unet-max", own))
    for staged, traced in zip(first.blocks, second.blocks, strict=True):
        np.testing.assert_allclose(traced.after, staged.after, atol=1e-3)
        assert traced.site.field == pytest.approx(staged.site.field)
    with pytest.raises(BpcaError, match="must end in"):
        by_module.save(tmp_path / "mask.jpg")


class Ending(nn.Module):
    def __init__(self, classes, end):
        super().__init__()
        self.mix, self.norm, self.end = nn.Conv2d(3, classes, 2, 2), nn.BatchNorm2d(classes), end

    def forward(self, x):
        return self.end(self.norm(self.mix(x)).mean((2, 3)))


@pytest.mark.parametrize(
    ("classes", "end"),
    [
        (3, lambda x: x.softmax(1)),
        (3, lambda x: F.log_softmax(x, 1)),
        (3, lambda x: (x, x.sum())),
        (3, lambda x: x[..., None, None]),
        (1, lambda x: x.squeeze()),
        (1, torch.sigmoid),
    ],
)
def test_every_usual_ending_gives_the_same_probabilities(classes, end, untrained):
    model = untrained(lambda: Ending(classes, lambda x: x))
    logits = model((to_tensor(DOG, 8)[None] - 0.5) / 0.25)[0].detach()
    expected = logits.softmax(0) if classes > 1 else torch.cat([-logits, logits]).sigmoid()
    model.end = end
    network = notebook.network(model, size=8, mean=0.5, std=0.25)
    torch.testing.assert_close(notebook.predict(network, DOG).probabilities, expected)


def test_the_module_is_left_alone_and_its_later_changes_count_only_when_passed_again(untrained):
    model = untrained(lambda: Ending(3, lambda x: x)).train()
    first = notebook.network(model, size=8)
    assert model.training and model.mix.weight.requires_grad and not model.norm.running_mean.any()
    assert first.entry.untrained
    model(torch.ones(2, 3, 8, 8))
    second = notebook.network(model, size=8)
    model.end = torch.neg
    third = notebook.network(model, size=8)
    answers = [notebook.predict(each, DOG).probabilities for each in (first, second, third)]
    assert not second.entry.untrained
    assert len({tuple(answer.tolist()) for answer in answers}) == 3


def test_a_network_with_no_max_pooling_is_shown_as_built_beside_its_swaps(untrained):
    model = untrained(lambda: Ending(3, lambda x: x))
    found = notebook.feature_maps(notebook.network(model, size=16), DOG, "max", "swap")
    assert [column.label for column in found.columns] == ["As built", "Max"]
    assert found.notes == [
        "Ending (untrained) has random weights.",
        "Replaced mix (2×2 convolution, stride 2).",
    ]
    assert [column.blocks[0].kept for column in found.columns] == [None, None]
    swapped = notebook.network(swap_pooling(model, "avg", kinds="conv"), size=16)
    assert swapped.label == "As built" and not swapped.entry.can_swap
