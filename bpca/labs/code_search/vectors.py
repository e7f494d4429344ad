"""The word vectors that training starts from."""

import torch
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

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
    axes = randomized_svd(held, dimensions, n_oversamples=0, n_iter=2, random_state=seed)[2]
    basis = torch.from_numpy(axes.T).float()
    # A vocabulary smaller than `dimensions` fills only some of them.
    basis = torch.nn.functional.pad(basis, (0, dimensions - basis.shape[1]))
    return torch.nn.functional.normalize(basis).contiguous()
