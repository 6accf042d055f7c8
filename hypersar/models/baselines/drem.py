"""DREM: (u + tanh(W · mean keyword + b))·i, by binary cross-entropy."""

import torch
from torch import Tensor, nn

from hypersar.models.base import Corpus
from hypersar.models.baselines import fm
from hypersar.models.parts.sampling import Batch
from hypersar.models.trainable import EmbeddingOptions, to_numpy
from hypersar.nn.losses import binary_cross_entropy
from hypersar.signals.scorers.deep import TanhScorer


class Model(fm.Model):
    tag, options_type = "drem", EmbeddingOptions

    def __init__(self, corpus: Corpus, options: EmbeddingOptions, seed: int) -> None:
        super().__init__(corpus, options, seed)
        self.mixing = self.normal(options.dim, options.dim, std=(3 * options.dim) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(options.dim))

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        user, items, query = self.vectors(batch)
        context = user + torch.addmm(self.bias, query, self.mixing).tanh()
        return self.weighted(binary_cross_entropy(*(context * items).sum(2)), batch)

    def scorer(self) -> TanhScorer:
        plain = vars(super().scorer())
        plain["keywords"] = to_numpy(self.keywords @ self.mixing)
        return TanhScorer(**plain, bias=to_numpy(self.bias))
