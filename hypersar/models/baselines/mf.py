"""Matrix factorisation: u·i, by BPR on all rows. The query is ignored."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from hypersar.models.parts.sampling import Batch
from hypersar.models.trainable import EmbeddingOptions, TrainableModel, to_numpy
from hypersar.nn.losses import bpr
from hypersar.signals.scorers.dot import DotScorer


class Model(TrainableModel):
    tag = "mf"
    options_type: ClassVar[type] = EmbeddingOptions

    def embeddings(self, batch: Batch | None = None) -> Tensor:
        return self.entities

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        user, items = self.look_up(self.embeddings(batch), batch)
        return self.weighted(bpr(*(user * items).sum(2)), batch)

    def scorer(self) -> DotScorer:
        users, items = np.split(to_numpy(self.embeddings()), [self.user_count])
        return DotScorer(items, users[None], keywords=items[:0])
