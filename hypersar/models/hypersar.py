"""HyperSaR: hypergraph convolution, trained with context-item matching and query likelihood."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hypersar.data.log import Log
from hypersar.models.base import Corpus
from hypersar.models.nn import losses
from hypersar.models.nn.convolution import HypergraphConvolution
from hypersar.models.nn.csr import EdgeDropout, SparseLinear, distinct
from hypersar.models.nn.hypergraph import adjacency, incidence
from hypersar.models.nn.keywords import KeywordEmbedding
from hypersar.models.nn.query_memory import QueryMemory
from hypersar.models.nn.sampling import Batch, NegativeSampler
from hypersar.models.nn.unit import unit
from hypersar.models.nn.whitening import whiten
from hypersar.models.trainable import EmbeddingOptions, TrainableModel, gather, keep_mask, to_numpy
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.settings import require, require_positive, require_share
from hypersar.util.sparse import scale_rows

INITIAL_MEMORY_GATE = 0.5
WHITENINGS = (0.0, 0.1, 0.2, 0.3)


@dataclass
class Options(EmbeddingOptions):
    """docs/configuration.md explains each."""

    layers: int
    input_weight: float
    edge_dropout: float
    query_layer: str
    pooling: float
    ql_weight: float
    ql_rows: int | None
    l2: float
    negatives: int
    group_size: int
    negative_power: float
    pair_power: float
    rec_weight: float
    gates: bool
    user_dropout: float
    residual_dropout: float
    cosine: bool
    rec_temperature: float
    search_temperature: float
    prior: float
    prior_boost: float
    whitening: float | None
    memory: bool
    precision: str

    def __post_init__(self) -> None:
        super().__post_init__()
        temperatures = ("rec_temperature", "search_temperature")
        require_positive("model", self, "negatives", "group_size", "rec_weight", *temperatures)
        require_positive("model", self, "ql_rows")
        require_share("model", self, "edge_dropout", "user_dropout", "residual_dropout")
        require(self.layers >= 0, "model.layers must not be negative")
        require(self.query_layer in ("input", "final"), "model.query_layer must be input or final")
        require(
            self.precision in ("auto", "float32", "bfloat16"),
            "model.precision must be auto, float32 or bfloat16",
        )
        require(
            self.cosine or not (self.memory or self.prior or self.prior_boost or self.whitening),
            "model.memory, .prior, .prior_boost and .whitening need model.cosine=true",
        )

    @property
    def layer_weights(self) -> list[float]:
        first = self.input_weight if self.layers else 1.0
        return [weight / (self.layers + 1) for weight in [first] + [1.0] * self.layers]


class Model(TrainableModel):
    """Scores (u + q)·i: the term u·q is the same for every item and cancels out of CIM."""

    uses_embedder = True
    options: Options
    weight: Tensor
    has_keywords: Tensor
    log_popularity: Tensor
    sharpness: Tensor

    def __init__(self, corpus: Corpus, options: Options, seed: int) -> None:
        super().__init__(corpus, options, seed)
        log, bags = corpus.log, corpus.bags
        self.keywords = KeywordEmbedding(self, options.residual_dropout)
        graph = adjacency(incidence(log, bags))
        self.convolution = HypergraphConvolution(graph, options.layer_weights)
        self.pool = SparseLinear(scale_rows(bags, options.pooling))
        self.mean = SparseLinear(scale_rows(bags))
        self.sampler = NegativeSampler(
            np.bincount(log.item, minlength=self.item_count),
            options.negative_power,
            options.negatives,
            options.group_size,
        )
        self.constant("weight", row_weights(log, options.pair_power, options.rec_weight))
        self.constant("has_keywords", np.diff(bags.indptr) > 0)
        self.constant("log_popularity", np.log1p(corpus.popularity))
        self.constant("sharpness", 1 / np.array(self.temperatures))
        if options.gates:
            self.user_gates = nn.Parameter(torch.ones(2, options.dim))
        if options.memory:
            self.memory = QueryMemory(corpus)
            self.memory_gates = nn.Parameter(torch.full((2, options.dim), INITIAL_MEMORY_GATE))

    @property
    def temperatures(self) -> list[float]:
        return [self.options.rec_temperature, self.options.search_temperature]

    def rec_choices(self) -> list[dict[str, float]]:
        is_open = self.options.cosine and self.options.whitening is None
        return [{"whitening": power} for power in WHITENINGS] if is_open else []

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        options, rows = self.options, batch.rows
        keywords = self.keywords(generator)
        inputs = torch.cat([self.entities, keywords])
        dropout = EdgeDropout(options.edge_dropout, batch.seed)
        user, item = self.user[rows], self.item[rows]
        candidates = torch.cat([item, batch.negatives.flatten()])
        places = torch.cat([user, candidates + self.user_count])
        if options.memory or options.query_layer == "final":
            final = self.convolution(inputs, None, dropout)
            all_users, all_items, final_keywords = self._by_kind(final)
            keywords = final_keywords if options.query_layer == "final" else keywords
            all_items = unit(all_items) if options.cosine else all_items
            users, items = gather(all_users, user), gather(all_items, candidates)
        else:
            needed, places = distinct(places)
            final = self.convolution(inputs, needed, dropout)
            users, items = gather(final, places).split([len(rows), len(candidates)])
            items = unit(items) if options.cosine else items
        positives, negatives = items.split([len(rows), batch.negatives.numel()])
        recalled = self.memory(all_items, rows, positives) if options.memory else None
        contexts = self._contexts(rows, users, keywords, recalled, generator)
        loss = self._matching(batch, contexts, positives, negatives)
        if options.ql_weight and len(keywords):
            sides = places[: 2 * len(rows)].view(2, -1)
            loss = loss + options.ql_weight * self._query_likelihood(batch, final, sides, keywords)
        if options.l2:
            loss = loss + options.l2 * inputs.square().sum() * len(rows) / len(batch.whole)
        return loss

    def _by_kind(self, nodes: Tensor) -> tuple[Tensor, ...]:
        return nodes.split([self.user_count, self.item_count, len(self.corpus.vocabulary)])

    def _dtype(self) -> torch.dtype:
        return losses.product_dtype(self.options.precision, self.entities.device)

    def _contexts(
        self,
        rows: Tensor,
        users: Tensor,
        keywords: Tensor,
        recalled: Tensor | None,
        generator: torch.Generator,
    ) -> Tensor:
        options, query = self.options, self.query[rows]
        kind = torch.stack([query == 0, query > 0], dim=1).float()
        contexts = self.pool.lookup(keywords, query)
        present = kind
        if options.user_dropout:
            present = kind * keep_mask((len(rows), 1), options.user_dropout, generator)
        # A product with the one-hot kind picks a gate, and has a much quicker gradient.
        gates = present @ self.user_gates if options.gates else present.sum(1, keepdim=True)
        contexts = contexts.addcmul(users, gates)
        if recalled is not None:
            contexts = contexts.addcmul(recalled, kind @ self.memory_gates)
        return unit(contexts, kind @ self.sharpness) if options.cosine else contexts

    def _matching(
        self, batch: Batch, contexts: Tensor, positives: Tensor, negatives: Tensor
    ) -> Tensor:
        """CIM. BPR is the sampled softmax with one negative a row."""
        offsets = self.options.prior * self.log_popularity - self.sampler.log_expected
        positive = (contexts * positives).sum(1) + offsets[self.item[batch.rows]]
        weights = self.weight[batch.rows] / len(batch.whole)
        groups, count = batch.negatives.shape
        if count == batch.group_size == 1:
            negative = (contexts * negatives).sum(1) + offsets[batch.negatives[:, 0]]
            return losses.bpr(positive, negative) @ weights

        def grouped(tensor: Tensor) -> Tensor:
            if padding := groups * batch.group_size - len(tensor):
                tensor = torch.cat([tensor, tensor.new_zeros(padding, *tensor.shape[1:])])
            return tensor.unflatten(0, (groups, batch.group_size))

        return losses.sampled_softmax(
            grouped(contexts),
            grouped(positive),
            negatives.unflatten(0, (groups, count)),
            offsets[batch.negatives],
            grouped(weights),
            self._dtype(),
        )

    def _query_likelihood(
        self, batch: Batch, nodes: Tensor, sides: Tensor, keywords: Tensor
    ) -> Tensor:
        # The batch is shuffled, so every n-th row is a fair sample of it.
        stride = math.ceil(len(batch.whole) / (self.options.ql_rows or len(batch.whole)))
        sample = slice(-batch.start % stride, None, stride)
        query, sides = self.query[batch.rows[sample]], sides[:, sample]
        searches = self.has_keywords[self.query[batch.whole[::stride]]].sum()
        weights = self.has_keywords[query] / searches.clamp(1)
        means = self.mean.lookup(keywords, query)
        return losses.query_likelihood(nodes, sides, means, keywords, weights, self._dtype())

    @torch.no_grad()
    def scorer(self) -> DotScorer:
        options, inputs = self.options, self.keywords()
        final = self.convolution(torch.cat([self.entities, inputs]))
        users, items, keywords = map(to_numpy, self._by_kind(final))
        keywords = keywords if options.query_layer == "final" else to_numpy(inputs)
        users = users * to_numpy(self.user_gates)[:, None] if options.gates else users[None]
        if options.cosine:
            return self._cosine_scorer(users, items, keywords)
        return DotScorer(items, users, keywords, options.pooling)

    def _cosine_scorer(
        self, users: np.ndarray, items: np.ndarray, keywords: np.ndarray
    ) -> CosineScorer:
        options = self.options
        items = to_numpy(F.normalize(torch.from_numpy(items)))
        memory, keys = self.corpus.seen[:0], np.zeros(0, np.int64)
        gates = np.zeros((2, options.dim), np.float32)
        if options.memory:
            memory, keys = self.memory.search_items, self.memory.keys
            gates = to_numpy(self.memory_gates)
            # The memory of rec rows does not depend on a query, so it joins the user's vector.
            recalled = gates[0] * (scale_rows(self.memory.rec_items, 0.5) @ items)
            users = np.stack([users[0] + recalled, users[-1]])
        if options.whitening:
            users = np.stack([whiten(users[0], options.whitening), users[-1]])
        return CosineScorer(
            items=np.column_stack([items, to_numpy(self.log_popularity)]),
            users=users,
            keywords=keywords,
            pooling=options.pooling,
            temperatures=self.temperatures,
            prior=options.prior + options.prior_boost,
            memory=memory,
            memory_keys=keys,
            memory_gate=gates[1],
        )


def row_weights(log: Log, pair_power: float, rec_weight: float) -> np.ndarray:
    """Weigh down the rows of a (user, item) pair that has many of their kind. The mean is 1."""
    _, group, sizes = np.unique(
        log.pair * 2 + log.is_search, return_inverse=True, return_counts=True
    )
    weights = sizes[group] ** -float(pair_power) * np.where(log.is_search, 1, rec_weight)
    return weights / weights.mean()
