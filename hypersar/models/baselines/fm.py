"""A factorisation machine: u·i + u·q + i·q, with q the mean keyword embedding, by BPR."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from hypersar.models.base import Corpus
from hypersar.models.parts.sampling import Batch
from hypersar.models.trainable import EmbeddingOptions, TrainableModel, to_numpy
from hypersar.nn.csr import SparseLinear
from hypersar.nn.losses import bpr
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.sparse import scale_rows


class Model(TrainableModel):
    tag = "fm"
    options_type: ClassVar[type] = EmbeddingOptions

    def __init__(self, corpus: Corpus, options: EmbeddingOptions, seed: int) -> None:
        super().__init__(corpus, options, seed)
        self.keywords = self.normal(len(corpus.vocabulary), options.dim)
        self.mean = SparseLinear(scale_rows(corpus.bags))

    def vectors(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the users, the items [2, rows, width] (positive, negative) and the queries."""
        user, items = self.look_up(self.entities, batch)
        return user, items, self.mean.lookup(self.keywords, self.query[batch.rows])

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        user, items, query = self.vectors(batch)
        return self.weighted(bpr(*((user + query) * items).sum(2)), batch)

    def scorer(self) -> DotScorer:
        users, items = np.split(to_numpy(self.entities), [self.user_count])
        return DotScorer(items, users[None], to_numpy(self.keywords), pooling=1.0)
