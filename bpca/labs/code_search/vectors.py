"""The word vectors that training starts from."""

import numpy as np
import torch
from scipy import sparse

from bpca.cache import cached
from bpca.labs.code_search.bm25 import rarity
from bpca.labs.code_search.data import Data


@cached
def starting_vectors(data: Data, dimensions: int, seed: int) -> torch.Tensor:
    """(words, dimensions) unit vectors, alike for words that occur in the same training pairs.

    This is latent semantic analysis, by a randomised SVD. It stands in for word2vec.
    """
    train, words = data.train, len(data.vocabulary)
    held = (train.questions.counts(words)[train.answers] + train.snippets.counts(words)).sign()
    held = held @ sparse.diags_array(rarity(held))
    held = sparse.diags_array((held.power(2).sum(1) + 1e-6) ** -0.5) @ held
    noise = np.random.default_rng(seed).standard_normal((words, dimensions), np.float32)
    basis = torch.from_numpy(noise)
    for _ in range(2):
        basis = torch.linalg.qr(torch.from_numpy(held.T @ (held @ basis.numpy()))).Q
    # A vocabulary smaller than `dimensions` fills only some of them.
    basis = torch.nn.functional.pad(basis, (0, dimensions - basis.shape[1]))
    return torch.nn.functional.normalize(basis).contiguous()
