"""The passes under `torch.compile` on a GPU: formulas on views of the maps, for it to fuse."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bpca.pooling.blocks import is_channels_last, like
from bpca.pooling.padding import fold_margins, pad_maps
from bpca.pooling.passes import formulas
from bpca.pooling.passes.formulas import Row, Rows
from bpca.pooling.passes.plain import PlainPasses
from bpca.pooling.sizes import Tiling, pair


class FusedPasses(PlainPasses):
    """The results of `PlainPasses`, with no columns written and the moments in float64."""

    def __init__(self, maps: Tensor, tiling: Tiling, components: int) -> None:
        super().__init__(maps, tiling, components)
        self.dtype = torch.promote_types(maps.dtype, torch.float32)
        self.tiles = self._tiles(pad_maps(maps, tiling.margins)).to(self.dtype)
        self.cells = [cell for row in self.tiles.unbind(2) for cell in row.unbind(2)]
        self.in_memory = (0, 1, 2, 4, 3, 5) if is_channels_last(maps) else (0, 1, 4, 2, 5, 3)

    def moments(self) -> tuple[Tensor, Tensor]:
        origin = self.tiles[:, 0, :, :, 0, 0].double().flatten(1).unsqueeze(-1)
        x = [cell.double() - row[0] for cell, row in zip(self.cells, _entries(origin), strict=True)]
        return origin, _means(formulas.moments(x, []))

    def project(self, mean: Tensor, weights: Tensor) -> Tensor:
        centre, weights = self._stored(self._split(mean), weights)
        scores = formulas.project(_centred(self.cells, _entries(centre)), [], _entries(weights))
        return self._pooled(torch.stack([row[0] for row in scores], 2))

    def correlate(self, mean: Tensor, grad: Tensor) -> Tensor:
        x = _centred(self.cells, _entries(self._split(mean)))
        return _means(formulas.correlate(x, self._gradients(grad)))

    def spread(self, mean: Tensor, grad: Tensor, scale: Tensor, *gradient: Tensor) -> Tensor:
        centre, scale, own, left, right, start = self._stored(self._split(mean), scale, *gradient)
        x, g = _centred(self.cells, _entries(centre)), self._gradients(grad)
        common = formulas.shared(x, g, _entries(right), _entries(start))
        common = [value[:, :, None, None].permute(self.in_memory) for value in common]

        def column(j: int) -> Tensor:
            """The blocks' column j, as one broadcast cell. Joining rows too would copy them."""

            def view(cells: Tensor) -> Tensor:
                return cells[:, :, :, j : j + 1].permute(self.in_memory)

            def rows(matrix: Tensor) -> Rows:
                return [[view(self._each_cell(part)) for part in matrix.split(1, -1)]]

            cell = _centred([view(self.tiles)], rows(centre))
            return formulas.each_cell(cell, common, rows(scale), rows(own), rows(left))[0][0]

        columns = [column(j) for j in range(self.tiles.shape[3])]
        blocks = torch.cat(columns, self.in_memory.index(3))
        return self._add_up(blocks.movedim(-1, 1) if is_channels_last(self.maps) else blocks)

    def _add_up(self, blocks: Tensor) -> Tensor:
        """(N, C, H', height, W', width) blocks as maps, a stride's worth of each at a time."""
        down, across = pair(self.tiling.stride)
        height, width = self.tiling.padded(self.maps.shape[2:])
        layers = []
        for top in range(0, blocks.shape[3], down):
            for left in range(0, blocks.shape[5], across):
                piece = blocks[:, :, :, top : top + down, :, left : left + across]
                piece = _pad(piece, 0, across - piece.shape[5], 0, 0, 0, down - piece.shape[3])
                piece = piece.flatten(4).flatten(2, 3)
                right, bottom = width - left - piece.shape[3], height - top - piece.shape[2]
                layers.append(_pad(piece, left, right, top, bottom))
        return like(fold_margins(sum(layers[1:], layers[0]), self.tiling.margins), self.maps)

    def _split(self, mean: Tensor) -> Tensor:
        """The mean, rounded, beside what rounding took off."""
        rounded = mean.to(self.dtype)
        return torch.cat([rounded, (mean - rounded).to(self.dtype)], -1)

    def _stored(self, *matrices: Tensor) -> list[Tensor]:
        """In the working dtype and in one array, lest the loops work them out for each block."""
        flat = torch.cat([matrix.to(self.dtype).flatten(1) for matrix in matrices], 1)
        parts = flat.split([matrix.shape[1] * matrix.shape[2] for matrix in matrices], 1)
        return [part.reshape(matrix.shape) for part, matrix in zip(parts, matrices, strict=True)]

    def _gradients(self, grad: Tensor) -> Row:
        return self._unpooled(grad).to(self.dtype).unbind(2)


def _centred(cells: Row, centre: Rows) -> Row:
    return [cell - rounded - rest for cell, (rounded, rest) in zip(cells, centre, strict=True)]


def _pad(tensor: Tensor, *sides: int) -> Tensor:
    return F.pad(tensor, sides) if any(side != 0 for side in sides) else tensor


def _entries(matrix: Tensor) -> Rows:
    """(N, rows, columns) as lists of (N, 1, 1, 1)."""
    return [row.unbind(1) for row in matrix[..., None, None, None].unbind(1)]


def _means(rows: Rows) -> Tensor:
    """Each entry's mean over an image, as (N, rows, columns)."""
    parts = torch.stack([entry.mean((2, 3)) for row in rows for entry in row], 1)
    return parts.double().mean(-1).unflatten(1, (len(rows), -1))
