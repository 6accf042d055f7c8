"""JSR: u·i by binary cross-entropy, plus a language model of each item that ranks searches."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hypersar.models.base import Corpus
from hypersar.models.parts.sampling import Batch
from hypersar.models.trainable import EmbeddingOptions, TrainableModel, to_numpy
from hypersar.nn import losses
from hypersar.nn.csr import SparseLinear
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.precision import product_dtype
from hypersar.util.sparse import scale_rows

ITEMS_AT_ONCE = 1024


@dataclass
class Options(EmbeddingOptions):
    language_weight: float
    prior: float


class Model(TrainableModel):
    """The word vectors are frozen: the embedder's, or random ones under `emb=random`."""

    tag, options_type = "jsr", Options
    uses_embedder = True
    words: Tensor
    has_keywords: Tensor

    def __init__(self, corpus: Corpus, options: Options, seed: int) -> None:
        super().__init__(corpus, options, seed)
        words = to_numpy(self.normal(len(corpus.vocabulary), options.dim, std=options.dim**-0.5))
        self.constant("words", words if corpus.features is None else corpus.features.values)
        self.constant("has_keywords", np.diff(corpus.bags.indptr) > 0)
        self.projection = self.normal(options.dim, self.words.shape[1], std=options.dim**-0.5)
        self.mean = SparseLinear(scale_rows(corpus.bags))

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        user, items = self.look_up(self.entities, batch)
        loss = self.weighted(losses.binary_cross_entropy(*(user * items).sum(2)), batch)
        if not len(self.words):
            return loss
        query, projected = self.query[batch.rows], items[0] @ self.projection
        searches = self.has_keywords[self.query[batch.whole]].sum().clamp(1)
        weights = self.has_keywords[query] * self.weight[batch.rows] / searches
        dtype = product_dtype("auto", projected.device)
        log_z = losses.log_partition(projected, self.words, weights, dtype)
        matches = (projected * self.mean.lookup(self.words, query)).sum(1) @ weights
        return loss + self.options.language_weight * (log_z - matches)

    def scorer(self) -> DotScorer:
        """log p(w|i) = [projected i, log Z(i)]·[w, -1], so searches are dot products too.

        Bayes' rule adds log p(i), here `prior` times the item's log popularity.
        """
        users, items = self.entities.split([self.user_count, self.item_count])
        projected, words = items @ self.projection, to_numpy(self.words)
        log_z = items.new_zeros(len(items))
        if len(words):
            parts = projected.split(ITEMS_AT_ONCE)
            log_z = torch.cat([(part @ self.words.T).logsumexp(1) for part in parts])
        rec = np.pad(to_numpy(users), ((0, 0), (0, words.shape[1] + 1)))
        words = np.pad(words, ((0, 0), (self.options.dim, 1)))
        words[:, -1] = -1
        prior = self.options.prior * np.log1p(self.corpus.popularity)
        vectors = np.column_stack([to_numpy(items), to_numpy(projected), to_numpy(log_z) - prior])
        return DotScorer(vectors, np.stack([rec, np.zeros_like(rec)]), words, pooling=1.0)
