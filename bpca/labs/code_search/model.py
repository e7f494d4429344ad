"""The encoders: a question and a snippet each become a unit vector, compared by their cosine."""

import copy
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bpca.labs.code_search import pools
from bpca.labs.code_search.bags import bag
from bpca.labs.code_search.branches import Activation, Branch, ConvBranch
from bpca.labs.code_search.scoring import CHUNK
from bpca.labs.code_search.settings import Settings
from bpca.labs.code_search.tokens import Texts
from bpca.progress import Report, silent

Side = Literal["question", "code"]


class Model(nn.Module):
    """Both sides of the encoder that `settings` describe, starting from (words, D) `vectors`."""

    def __init__(self, settings: Settings, vectors: Tensor, random: np.random.Generator) -> None:
        super().__init__()
        table, is_unif = nn.Parameter(vectors.clone()), settings.encoder == "unif"
        code_table = nn.Parameter(vectors.clone()) if is_unif else table
        banks = _filter_banks(settings, random)
        code_banks = banks if settings.shared else copy.deepcopy(banks)
        self.question = _branches(settings, table, banks, "mean" if is_unif else settings.pooling)
        self.code = _branches(settings, code_table, code_banks, settings.pooling)

    def forward(
        self, side: Side, texts: Texts, random: np.random.Generator | None = None
    ) -> Tensor:
        """(texts, channels) unit vectors. With `random`, some windows are dropped."""
        parts = [branch(bag(texts, branch.width, random)) for branch in getattr(self, side)]
        return functional.normalize(torch.cat(parts, 1), eps=1e-6)

    @torch.no_grad()
    def encode(self, side: Side, texts: Texts, report: Report = silent) -> Tensor:
        """`forward` for any number of texts."""
        chunks = []
        for start in range(0, len(texts), CHUNK):
            report(start / len(texts))
            chunks.append(self(side, texts[start : start + CHUNK]))
        return torch.cat(chunks)

    @torch.no_grad()
    def shares(self, side: Side, text: Texts) -> np.ndarray:
        """Each token's part in one text's vector. With no unknown words, the parts sum to one."""
        return np.mean([each.shares(bag(text, each.width)) for each in getattr(self, side)], 0)


def _filter_banks(settings: Settings, random: np.random.Generator) -> dict[int, nn.Parameter]:
    """A CNN's filters, by kernel size."""
    count, size = settings.filters // len(settings.kernels), settings.dimensions
    widths = settings.kernels if settings.encoder == "cnn" else ()
    banks = {width: random.normal(0, size**-0.5, (width * count, size)) for width in widths}
    return {width: nn.Parameter(torch.tensor(bank).float()) for width, bank in banks.items()}


def _branches(
    settings: Settings, table: nn.Parameter, banks: dict[int, nn.Parameter], pooling: str
) -> nn.ModuleList:
    branches: list[Branch] = []
    for width, bank in banks.items():
        channels = len(bank) // width
        activation = Activation(channels, settings.batch_norm)
        branches.append(ConvBranch(table, pools.create(pooling, channels), bank, activation))
    return nn.ModuleList(branches or [Branch(table, pools.create(pooling, settings.dimensions))])
