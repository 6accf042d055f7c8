"""HyperSaR: hypergraph convolution, trained with context-item matching and query likelihood."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hypersar.data.ids import Ids
from hypersar.data.log import Log
from hypersar.models.base import Corpus
from hypersar.models.nn import losses
from hypersar.models.nn.convolution import HypergraphConvolution
from hypersar.models.nn.csr import EdgeDropout, SparseLinear, distinct
from hypersar.models.nn.hypergraph import adjacency, incidence
from hypersar.models.nn.keywords import KeywordEmbedding
from hypersar.models.nn.order import RecentItems
from hypersar.models.nn.query_memory import QueryMemory
from hypersar.models.nn.sampling import Batch, NegativeSampler
from hypersar.models.nn.unit import unit
from hypersar.models.nn.whitening import whiten
from hypersar.models.options import REC_TEMPERATURES, WHITENINGS, Options
from hypersar.models.trainable import TrainableModel, gather, keep_mask, to_numpy
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.signals.scorers.sequence import SequenceScorer
from hypersar.util.precision import product_dtype
from hypersar.util.sparse import one_hot, scale_rows

INITIAL_MEMORY_GATE = 0.5
ORDERED_STEP_FACTOR = 16


class Model(TrainableModel):
    """Scores (u + q)·i: the term u·q is the same for every item and cancels out of CIM.

    With `content`, only the items that have rows are trained: `kept` has their numbers. With
    `order`, u is read from the person's earlier items. Users then leave the graph, through which
    a row would see its own item and its person's later ones.
    """

    tag, options_type = "hypersar", Options
    uses_embedder = True
    options: Options
    has_keywords: Tensor
    log_popularity: Tensor
    sharpness: Tensor

    @classmethod
    def reads_content(cls, options: Options) -> bool:
        return options.content

    @classmethod
    def trials(cls, options: Options, log: Log) -> list[dict[str, Any]]:
        return options.trials(log)

    def __init__(self, corpus: Corpus, options: Options, seed: int) -> None:
        self.whole = corpus
        log, self.kept = corpus.log, np.arange(len(corpus.log.items))
        if options.content:
            self.kept, item = np.unique(log.item, return_inverse=True)
            log = replace(log, catalogue=log.catalogue.take(self.kept), item=item)
        nodes = replace(log, users=Ids(), user=np.full(len(log), -1)) if options.order else log
        super().__init__(replace(corpus, log=nodes), options, seed)
        bags = self.corpus.bags
        self.keywords = KeywordEmbedding(self, options.residual_dropout)
        self.convolution = _convolution(nodes, bags, options)
        self.pool = SparseLinear(scale_rows(bags, options.pooling))
        self.mean = SparseLinear(scale_rows(bags))
        self.described = None
        if corpus.content is not None and corpus.content[self.kept].nnz:
            self.described = SparseLinear(scale_rows(corpus.content[self.kept], 0.5))
        self.sampler = NegativeSampler(
            np.bincount(log.item, minlength=self.item_count),
            options.negative_power,
            options.negatives,
            options.group_size,
        )
        self.constant("weight", row_weights(log, options))
        self.constant("has_keywords", np.diff(bags.indptr) > 0)
        self.constant("log_popularity", np.log1p(log.popularity))
        self.constant("sharpness", 1 / np.array(self.temperatures))
        self.has_searches = bags.nnz > 0
        if options.gates:
            self.user_gates = nn.Parameter(torch.ones(2, options.dim))
        self.recent = self.memory = None
        if options.order:
            self.recent = RecentItems(self, log, options.window, options.hidden)
            self.step_factor = ORDERED_STEP_FACTOR
        elif options.memory:
            self.memory = QueryMemory(self.corpus)
            self.memory_gates = nn.Parameter(torch.full((2, options.dim), INITIAL_MEMORY_GATE))

    def gates(self) -> list[nn.Parameter]:
        found = [self.user_gates] if self.options.gates else []
        found += [self.recent.gates] if self.recent else []
        return found + ([self.memory_gates] if self.memory else [])

    @property
    def temperatures(self) -> list[float]:
        return [
            self.options.rec_temperature or REC_TEMPERATURES[0],
            self.options.search_temperature,
        ]

    def layer_zero(
        self, generator: torch.Generator | None = None
    ) -> tuple[Tensor, Tensor, Tensor | float]:
        """Return all nodes, the keywords alone, and which items keep what is their own.

        Without a generator nothing is dropped.
        """
        keywords = self.keywords(generator)
        kept: Tensor | float = 1.0
        if self.described is None:
            return torch.cat([self.entities, keywords]), keywords, kept
        users, items = self.entities.split([self.user_count, self.item_count])
        if generator is not None and self.options.item_dropout:
            kept = keep_mask((len(items), 1), self.options.item_dropout, generator)
        return torch.cat([users, items * kept + self.described(keywords), keywords]), keywords, kept

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        options, rows = self.options, batch.rows
        inputs, keywords, kept = self.layer_zero(generator)
        dropout = EdgeDropout(options.edge_dropout, batch.seed)
        user, item = self.user[rows], self.item[rows]
        candidates = torch.cat([item, batch.negatives.flatten()])
        places = torch.cat([user.clamp(min=0), candidates + self.user_count])
        if self.recent or self.memory or options.query_layer == "final":
            final = self.convolution(inputs, None, dropout)
            _, all_items, final_keywords = self._by_kind(final)
            keywords = final_keywords if options.query_layer == "final" else keywords
            all_items = unit(all_items) if options.cosine else all_items
            items = gather(all_items, candidates)
            if self.recent:
                read = all_items + self.recent.offsets * kept
                users = self.recent(read, rows, options.history_dropout, generator, self._dtype())
            else:
                users = gather(final, places[: len(rows)]) * (user >= 0)[:, None]
        else:
            needed, places = distinct(places)
            final = self.convolution(inputs, needed, dropout)
            users, items = gather(final, places).split([len(rows), len(candidates)])
            users, items = users * (user >= 0)[:, None], unit(items) if options.cosine else items
        positives, negatives = items.split([len(rows), batch.negatives.numel()])
        recalled = self.memory(all_items, rows, positives) if self.memory else None
        contexts = self._contexts(rows, users, keywords, recalled, generator)
        loss = self._matching(batch, contexts, positives, negatives)
        if options.ql_weight and self.has_searches:
            sides = places[: 2 * len(rows)].view(2, -1)
            # An anonymous row has no user to predict its query, so its item does that twice.
            sides = torch.stack([torch.where(user >= 0, sides[0], sides[1]), sides[1]])
            loss = loss + options.ql_weight * self._query_likelihood(batch, final, sides, keywords)
        if options.l2:
            loss = loss + options.l2 * inputs.square().sum() * len(rows) / len(batch.whole)
        return loss

    def _by_kind(self, nodes: Tensor) -> tuple[Tensor, ...]:
        return nodes.split([self.user_count, self.item_count, len(self.corpus.vocabulary)])

    def _dtype(self) -> torch.dtype:
        return product_dtype(self.options.precision, self.entities.device)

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
        present = kind
        if options.user_dropout:
            kept = keep_mask((len(rows), 1), options.user_dropout, generator)
            # Without its history, an ordered rec row would have nothing left to teach.
            present = kind * (kept.maximum(kind[:, :1]) if self.recent else kept)
        # A product with the one-hot kind picks a gate, and has a much quicker gradient.
        contexts = users * (present @ self.user_gates if options.gates else present.sum(1, True))
        if self.has_searches:
            contexts = contexts + self.pool.lookup(keywords, query)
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

    def rec_variants(self) -> Iterator[tuple[dict[str, float], DotScorer]]:
        if self.options.cosine and self.options.whitening is None and self.user_count:
            plain = self.scorer()
            yield from (({"whitening": power}, _whitened(plain, power)) for power in WHITENINGS)

    @torch.no_grad()
    def scorer(self) -> DotScorer:
        options, (inputs, keywords, _) = self.options, self.layer_zero()
        users, items, final_keywords = self._by_kind(self.convolution(inputs))
        keywords = final_keywords if options.query_layer == "final" else keywords
        gates = to_numpy(self.user_gates) if options.gates else np.ones((1, 1), np.float32)
        # Items that were not trained get zeros.
        spread = one_hot(self.kept, len(self.whole.log.items)).T.tocsr()
        plain = DotScorer(
            spread @ to_numpy(unit(items) if options.cosine else items),
            to_numpy(users) * gates[:, None],
            to_numpy(keywords),
            options.pooling,
            keyword_shrinkage=options.keyword_doubt,
        )
        if not options.cosine:
            return plain
        parts = vars(plain) | self._remembered(plain, spread)
        parts["items"] = np.column_stack([plain.items, np.log1p(self.whole.popularity)])
        parts |= {"temperatures": self.temperatures, "prior": options.prior + options.prior_boost}
        if self.recent is None:
            return self._as_trained(_whitened(CosineScorer(**parts), options.whitening or 0))
        parts |= self.recent.arrays() | {"offsets": spread @ to_numpy(self.recent.offsets)}
        kind_gates = gates[[0, -1 if self.has_searches else 0]]
        return self._as_trained(SequenceScorer(**parts, kind_gates=kind_gates))

    def _as_trained(self, scorer: DotScorer) -> DotScorer:
        """Trained on no search, it scores one as a recommendation, which the signals narrow."""
        if self.has_searches or not isinstance(scorer, CosineScorer):
            return scorer
        users, temperatures = scorer.users[:1], scorer.temperatures[:1] * 2
        return replace(scorer, users=users, temperatures=temperatures, keywords=scorer.keywords[:0])

    def _remembered(self, plain: DotScorer, spread: sp.csr_array) -> dict[str, Any]:
        if self.memory is None:
            nothing = sp.csr_array((0, len(plain.items)), dtype=np.float32)
            gate = np.zeros(self.options.dim, np.float32)
            return {"memory": nothing, "memory_keys": np.zeros(0, np.int64), "memory_gate": gate}
        gates = to_numpy(self.memory_gates)
        # The memory of rec rows does not depend on a query, so it joins the user's vector.
        recalled = gates[0] * (scale_rows(self.memory.rec_items, 0.5) @ plain.items[self.kept])
        return {
            "users": np.stack([plain.users[0] + recalled, plain.users[-1]]),
            "memory": sp.csr_array(self.memory.search_items @ spread.T).sorted_indices(),
            "memory_keys": self.memory.keys,
            "memory_gate": gates[1],
        }


def _convolution(log: Log, bags: sp.csr_array, options: Options) -> HypergraphConvolution:
    # With no users and no keywords, each hyperedge is one item, and a layer changes nothing.
    layers = options.layers if len(log.users) or bags.nnz else 0
    first = options.input_weight if layers else 1.0
    weights = [weight / (layers + 1) for weight in [first] + [1.0] * layers]
    return HypergraphConvolution(adjacency(incidence(log, bags)), weights)


def _whitened(scorer: DotScorer, power: float) -> DotScorer:
    if not power:
        return scorer
    return replace(scorer, users=np.stack([whiten(scorer.users[0], power), *scorer.users[1:]]))


def row_weights(log: Log, options: Options) -> np.ndarray:
    """Weigh down the rows of a (user, item) pair that has many of their kind. The mean is 1.

    With order, a return at another basket is a new request, and counts in full.
    """
    keys = {"pair": log.pair, "kind": log.is_search, "time": log.time if options.order else 0}
    sizes = pd.DataFrame(keys).groupby(list(keys), sort=False)["pair"].transform("size").to_numpy()
    weights = sizes ** -float(options.pair_power) * np.where(log.is_search, 1, options.rec_weight)
    weights *= log.relative_weight
    return weights / (weights.mean() or 1)
