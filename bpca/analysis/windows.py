"""An operator on one small map: its outputs, their gradients, and what a shift does to them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from bpca.analysis.picture import Picture
from bpca.analysis.shift import consistency, shifted
from bpca.errors import BpcaError
from bpca.pooling import create_pool, find_pooling

Box = tuple[int, int, int, int]
"""Top, left, height and width, in cells."""

PICTURE_SIDE = 96  # every kernel size on offer divides it


@dataclass(frozen=True)
class Window:
    """A square window on a square map. Its places, the steps, are counted row by row."""

    side: int
    kernel: int
    stride: int

    @property
    def outputs(self) -> int:
        """The output's side."""
        return (self.side - self.kernel) // self.stride + 1

    @property
    def steps(self) -> range:
        return range(self.outputs**2)

    def box(self, step: int) -> Box:
        row, column = divmod(step, self.outputs)
        return row * self.stride, column * self.stride, self.kernel, self.kernel

    def owners(self) -> np.ndarray:
        """For each cell, the nearest step whose window covers it, or −1."""
        centres = np.arange(self.outputs) * self.stride + (self.kernel - 1) / 2
        distances = np.abs(np.arange(self.side)[:, None] - centres)
        nearest, covered = distances.argmin(1), distances.min(1) < self.kernel / 2
        return np.where(np.outer(covered, covered), nearest[:, None] * self.outputs + nearest, -1)


@dataclass(frozen=True, eq=False)
class Pooled:
    """A layer's (H', W') output, and the (steps, H, W) gradient of each of its cells."""

    layer: nn.Module
    output: np.ndarray
    gradients: np.ndarray

    def reach(self, window: Window, step: int) -> Box:
        """The window, widened to every cell that this output depends on."""
        depends = np.abs(self.gradients[step]) > 1e-6
        cut(depends, window.box(step))[:] = True
        rows, columns = np.nonzero(depends)
        return int(rows.min()), int(columns.min()), int(np.ptp(rows)) + 1, int(np.ptp(columns)) + 1


def cut(values: np.ndarray, box: Box) -> np.ndarray:
    top, left, height, width = box
    return values[top : top + height, left : left + width]


def pool(name: str, values: np.ndarray, window: Window, *, gradients: bool = True) -> Pooled:
    """Run an operator as it runs in a trained network. Whatever goes wrong is a `BpcaError`."""
    label = find_pooling(name).label
    layer = create_pool(name, window.kernel, window.stride, channels=1).eval()
    maps = torch.tensor(values, dtype=torch.float32, requires_grad=gradients)
    try:
        output = layer(maps[None, None].clone())
        shape = tuple(output.shape)
        if shape != (1, 1, window.outputs, window.outputs):
            raise BpcaError(
                f"{label} returns the shape {shape}, and this page follows layers that give one "
                f"{window.outputs}×{window.outputs} map here, as MaxPool2d does."
            )
        slopes = _gradients(output, maps) if gradients else np.empty(0)
    except BpcaError:
        raise
    except Exception as error:  # a user's layer may raise anything
        raise BpcaError(
            f"{label} cannot pool one channel. {type(error).__name__}: {error}"
        ) from error
    return Pooled(layer, output[0, 0].detach().double().numpy(), slopes)


def _gradients(output: Tensor, maps: Tensor) -> np.ndarray:
    if not output.requires_grad:
        return np.zeros((output.numel(), *maps.shape))
    each = [
        torch.autograd.grad(cell, maps, retain_graph=True, materialize_grads=True)[0]
        for cell in output.flatten().unbind()
    ]
    return torch.stack(each).double().numpy()


def grey(picture: Picture) -> np.ndarray:
    """The whole picture as one small square map, from 0 to 255."""
    return np.asarray(picture.image.convert("L").resize((PICTURE_SIDE, PICTURE_SIDE)), np.float64)


def consistency_by_shift(name: str, values: np.ndarray, window: Window, most: int) -> list[float]:
    """An operator's consistency for each shift from 1 to `most`."""
    before, *after = (
        pool(name, shifted(values, by), window, gradients=False).output for by in range(most + 1)
    )
    return [consistency(before, out, by // window.stride) for by, out in enumerate(after, 1)]
