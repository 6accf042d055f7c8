"""DeepFM: FM plus an MLP with one hidden layer on [u, i, q], by BPR."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hypersar.models.base import Corpus
from hypersar.models.baselines import fm
from hypersar.models.parts.sampling import Batch
from hypersar.models.trainable import EmbeddingOptions, keep_mask, to_numpy
from hypersar.nn.losses import bpr
from hypersar.signals.scorers.deep import DeepScorer
from hypersar.util.settings import require_positive, require_share


@dataclass
class Options(EmbeddingOptions):
    hidden: int
    dropout: float
    mlp_scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("model", self, "hidden", "mlp_scale")
        require_share("model", self, "dropout")


class Model(fm.Model):
    tag, options_type = "deepfm", Options

    def __init__(self, corpus: Corpus, options: Options, seed: int) -> None:
        super().__init__(corpus, options, seed)
        self.inner = self.normal(3, options.dim, options.hidden, std=(9 * options.dim) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(options.hidden))
        self.outer = self.normal(options.hidden, std=(3 * options.hidden) ** -0.5)

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        user, items, query = self.vectors(batch)
        from_user, from_item, from_query = self.inner
        hidden = (user @ from_user + query @ from_query + self.bias + items @ from_item).relu()
        rate = self.options.dropout
        hidden = hidden * keep_mask(hidden.shape, rate, generator) / (1 - rate)
        deep = hidden @ self.outer * self.options.mlp_scale
        return self.weighted(bpr(*((user + query) * items).sum(2) + deep), batch)

    def scorer(self) -> DeepScorer:
        inner, bias, outer = map(to_numpy, (self.inner, self.bias, self.outer))
        outer *= self.options.mlp_scale
        return DeepScorer(**vars(super().scorer()), inner=inner, bias=bias, outer=outer)
