"""A trainable model from outside hypersar: embeddings smoothed over the log's hypergraph."""

from dataclasses import dataclass

import torch

from hypersar.models.trainable import TrainableModel, to_numpy
from hypersar.nn import HyperSaRConv, cim_loss
from hypersar.nn.csr import SparseLinear
from hypersar.nn.hypergraph import hyperedge_index_of
from hypersar.signals.scorers.dot import DotScorer


@dataclass
class Options:
    dim: int = 32
    layers: int = 2


class Smoothed(TrainableModel):
    tag, options_type = "smoothed", Options

    def __init__(self, corpus, options, seed):
        super().__init__(corpus, options, seed)
        self.words = self.normal(len(corpus.vocabulary), options.dim)
        self.queries = SparseLinear(corpus.bags)
        graph, nodes = (
            hyperedge_index_of(corpus.log, corpus.bags),
            len(self.entities) + len(self.words),
        )
        self.convolution = HyperSaRConv(options.layers).cache(graph, nodes)

    def embeddings(self):
        return self.convolution(torch.cat([self.entities, self.words]))

    def loss(self, batch, generator):
        user, (item, negative) = self.look_up(self.embeddings(), batch)
        context = user + self.queries.lookup(self.words, self.query[batch.rows])
        return cim_loss(context, item, negative) * len(batch.rows) / len(batch.whole)

    def scorer(self):
        sizes = self.user_count, self.item_count, len(self.words)
        users, items, _ = map(to_numpy, self.embeddings().split(sizes))
        return DotScorer(items, users[None], to_numpy(self.words))
