"""HyperSaR: hypergraph convolution, trained with context-item matching and query likelihood."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hypersar.data.ids import Ids
from hypersar.data.log import Log
from hypersar.models.base import Corpus
from hypersar.models.options import REC_TEMPERATURES, WHITENINGS, Options
from hypersar.models.parts.keywords import KeywordEmbedding
from hypersar.models.parts.order import RecentItems
from hypersar.models.parts.query_memory import QueryMemory
from hypersar.models.parts.row_weights import row_weights
from hypersar.models.parts.sampling import Batch, NegativeSampler, piece_rows
from hypersar.models.parts.tap import tap
from hypersar.models.parts.unit import unit
from hypersar.models.parts.whitening import whitened
from hypersar.models.trainable import TrainableModel, gather, keep_mask, to_numpy
from hypersar.nn import csr, losses
from hypersar.nn.convolution import HyperSaRConv
from hypersar.nn.csr import SparseLinear, distinct, renumbered
from hypersar.nn.hypergraph import hyperedge_index_of
from hypersar.signals.scorers.cosine import CosineScorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.signals.scorers.sequence import SequenceScorer
from hypersar.util.precision import product_dtype
from hypersar.util.sparse import scale_rows

INITIAL_MEMORY_GATE = 0.5
ORDERED_STEP_FACTOR = 16


class Model(TrainableModel):
    """Scores (u + q)·i: the term u·q is the same for every item and cancels out of CIM.

    With `order`, u is read from the person's earlier items. Users then leave the graph, through
    which a row would see its own item and its person's later ones.
    """

    tag, options_type = "hypersar", Options
    uses_embedder = is_recordable = True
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

    @classmethod
    def has_open_options(cls, options: Options, log: Log) -> bool:
        is_whitening_open = options.cosine and options.whitening is None
        return is_whitening_open or super().has_open_options(options, log)

    def __init__(self, corpus: Corpus, options: Options, seed: int) -> None:
        log = corpus.log
        nodes = replace(log, users=Ids(), user=np.full(len(log), -1)) if options.order else log
        super().__init__(replace(corpus, log=nodes), options, seed)
        bags = self.corpus.bags
        self.keywords = KeywordEmbedding(self, options.residual_dropout)
        self.convolution = _convolution(nodes, bags, options)
        self.pool = SparseLinear(scale_rows(bags, options.pooling))
        self.mean = SparseLinear(scale_rows(bags))
        self.content = self.described = None
        if corpus.content is not None and corpus.content.nnz:
            self.content = scale_rows(corpus.content, 0.5)
            self.described = SparseLinear(self.content)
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

    def sparse_tables(self) -> list[nn.Parameter]:
        """With order and no searches there is no graph, and a batch needs only its own items."""
        if self.recent is None or self.has_searches or self.options.l2:
            return []
        return [self.entities, self.recent.offsets, self.keywords.residual]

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
        if self.described is None:
            return torch.cat([self.entities, keywords]), keywords, 1.0
        users, items = self.entities.split([self.user_count, self.item_count])
        kept = self._kept(len(items), generator)
        return torch.cat([users, items * kept + self.described(keywords), keywords]), keywords, kept

    def _kept(self, items: int, generator: torch.Generator | None) -> Tensor | float:
        if generator is None or not self.options.item_dropout:
            return 1.0
        return keep_mask((items, 1), self.options.item_dropout, generator)

    def loss(self, batch: Batch, generator: torch.Generator) -> Tensor:
        options = self.options
        if self.sparse_tables() and csr.host_can_look(batch.rows):
            return self._loss_without_graph(batch, generator)
        inputs, keywords, kept = self.layer_zero(generator)
        pieces = batch.pieces(piece_rows(len(self.entities)))
        places, sampled = self._nodes_of(batch), self._sampled(batch)
        if self.recent or self.memory or options.query_layer == "final" or len(pieces) > 1:
            final = self.convolution(inputs, seed=batch.seed)
            final, sides = tap(final, self._sides(batch, places, sampled))
            users, items, final_keywords = self._by_kind(final)
            keywords = final_keywords if options.query_layer == "final" else keywords
            items = unit(items) if options.cosine else items
            askers = items + self.recent.offsets * kept if self.recent else users
            of_pieces = [partial(self._loss_of_tables, piece, generator) for piece in pieces]
            loss = losses.sum_of_pieces(of_pieces, [askers, items, keywords], self._dense_weights())
            places = torch.arange(len(sides), device=sides.device)
            loss = loss + self._query_likelihood(batch, sampled, sides, places, keywords)
        else:
            needed, places = distinct(places)
            final = self.convolution(inputs, rows=needed, seed=batch.seed)
            users, items = _cut(gather(final, places), batch)
            users = users * (self.user[batch.rows] >= 0)[:, None]
            items = unit(items) if options.cosine else items
            contexts = self._contexts(batch.rows, users, keywords, None, generator)
            loss = self._matching(batch, contexts, *_cut(items, batch))
            places = self._sides(batch, places, sampled)
            loss = loss + self._query_likelihood(batch, sampled, final, places, keywords)
        if options.l2:
            loss = loss + options.l2 * inputs.square().sum() * len(batch.rows) / len(batch.whole)
        return loss

    def _nodes_of(self, batch: Batch) -> Tensor:
        """Return the nodes of the rows' users, then of their items, then of the negatives."""
        candidates = self._candidates(batch) + self.user_count
        return torch.cat([self.user[batch.rows].clamp(min=0), candidates])

    def _candidates(self, batch: Batch) -> Tensor:
        return torch.cat([self.item[batch.rows], batch.negatives.flatten()])

    def _dense_weights(self) -> list[nn.Parameter]:
        """Return the weights that act on rows, and not on nodes."""
        mlp = [self.recent.inner, self.recent.outer, self.recent.bias] if self.recent else []
        return self.gates() + mlp

    def _loss_of_tables(
        self,
        batch: Batch,
        generator: torch.Generator,
        askers: Tensor,
        items: Tensor,
        keywords: Tensor,
    ) -> Tensor:
        """CIM. `askers` has every user, or with order every item as a history has it."""
        rows, user = batch.rows, self.user[batch.rows]
        items, candidates = tap(items, self._candidates(batch))
        if self.recent:
            window = self.recent.window(rows, self.options.history_dropout, generator)
            users = self.recent(askers, window, self._dtype())
        else:
            users = (
                gather(askers if len(askers) else items, user.clamp(min=0)) * (user >= 0)[:, None]
            )
        positives, negatives = _cut(candidates, batch)
        recalled = self.memory(items, rows, positives) if self.memory else None
        contexts = self._contexts(rows, users, keywords, recalled, generator)
        return self._matching(batch, contexts, positives, negatives)

    def _loss_without_graph(self, batch: Batch, generator: torch.Generator) -> Tensor:
        """Read only the batch's own items, and their keywords."""
        assert self.recent is not None
        window = self.recent.window(batch.rows, self.options.history_dropout, generator)
        candidates, is_read = self._candidates(batch), window.weights > 0
        needed, number = renumbered(self.item_count, candidates, window.item[is_read])
        items = self.read(self.entities, needed)
        kept = self._kept(len(needed), None if self.content is None else generator)
        if self.content is not None:
            content = self.content[needed.numpy()]
            words, word = renumbered(content.shape[1], torch.from_numpy(content.indices))
            parts = content.data, word.numpy()[content.indices], content.indptr
            described = SparseLinear(sp.csr_array(parts, shape=(len(needed), len(words))))
            keywords = self.keywords(generator, (words, self.read(self.keywords.residual, words)))
            items = items * kept + described(keywords)
        items = unit(items)
        read = items + self.read(self.recent.offsets, needed) * kept
        users = self.recent(read, window._replace(item=number[window.item]), self._dtype())
        contexts = self._contexts(batch.rows, users, None, None, generator)
        chosen = _cut(gather(items, number[candidates]), batch)
        return self._matching(batch, contexts, *chosen)

    def _by_kind(self, nodes: Tensor) -> tuple[Tensor, ...]:
        return nodes.split([self.user_count, self.item_count, len(self.corpus.vocabulary)])

    def _dtype(self) -> torch.dtype:
        return product_dtype(self.options.precision, self.entities.device)

    def _contexts(
        self,
        rows: Tensor,
        users: Tensor,
        keywords: Tensor | None,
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
        if keywords is not None and self.has_searches:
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

    def _sampled(self, batch: Batch) -> slice:
        """Return the rows that QL is taken on. The batch is shuffled, so every n-th is fair."""
        stride = math.ceil(len(batch.whole) / (self.options.ql_rows or len(batch.whole)))
        return slice(-batch.start % stride, None, stride)

    def _sides(self, batch: Batch, places: Tensor, sampled: slice) -> Tensor:
        """Return, of the `places` of a batch's nodes, those of some rows' users and then items."""
        users, items = places[: 2 * len(batch.rows)].view(2, -1)[:, sampled]
        # An anonymous row has no user to predict its query, so its item does that twice.
        return torch.cat([torch.where(self.user[batch.rows[sampled]] >= 0, users, items), items])

    def _query_likelihood(
        self, batch: Batch, sampled: slice, nodes: Tensor, sides: Tensor, keywords: Tensor
    ) -> Tensor | float:
        """QL, weighted. `sides` finds the sampled rows' users and items among `nodes`."""
        if not (self.options.ql_weight and self.has_searches):
            return 0.0
        query = self.query[batch.rows[sampled]]
        searches = self.has_keywords[self.query[batch.whole[:: sampled.step]]].sum()
        weights = self.has_keywords[query] / searches.clamp(1)
        means, sides = self.mean.lookup(keywords, query), sides.view(2, -1)
        loss = losses.query_likelihood(nodes, sides, means, keywords, weights, self._dtype())
        return self.options.ql_weight * loss

    def rec_variants(self) -> Iterator[tuple[dict[str, float], DotScorer]]:
        if self.options.cosine and self.options.whitening is None and self.user_count:
            plain = self.scorer()
            yield from (({"whitening": power}, whitened(plain, power)) for power in WHITENINGS)

    def scorer(self) -> DotScorer:
        options, (inputs, keywords, _) = self.options, self.layer_zero()
        users, items, final_keywords = self._by_kind(self.convolution(inputs))
        keywords = final_keywords if options.query_layer == "final" else keywords
        gates = to_numpy(self.user_gates) if options.gates else np.ones((1, 1), np.float32)
        plain = DotScorer(
            to_numpy(unit(items) if options.cosine else items),
            to_numpy(users) * gates[:, None],
            to_numpy(keywords),
            options.pooling,
            keyword_shrinkage=options.keyword_doubt,
        )
        if not options.cosine:
            return plain
        parts = vars(plain) | self._remembered(plain)
        parts["popularity"] = to_numpy(self.log_popularity)
        parts |= {"temperatures": self.temperatures, "prior": options.prior + options.prior_boost}
        if self.recent is None:
            return self._as_trained(whitened(CosineScorer(**parts), options.whitening or 0))
        parts |= self.recent.arrays() | {"offsets": to_numpy(self.recent.offsets)}
        kind_gates = gates[[0, -1 if self.has_searches else 0]]
        return self._as_trained(SequenceScorer(**parts, kind_gates=kind_gates))

    def _as_trained(self, scorer: DotScorer) -> DotScorer:
        """Trained on no search, it scores one as a recommendation, which the signals narrow."""
        if self.has_searches or not isinstance(scorer, CosineScorer):
            return scorer
        users, temperatures = scorer.users[:1], scorer.temperatures[:1] * 2
        return replace(scorer, users=users, temperatures=temperatures, keywords=scorer.keywords[:0])

    def _remembered(self, plain: DotScorer) -> dict[str, Any]:
        if self.memory is None:
            nothing = sp.csr_array((0, len(plain.items)), dtype=np.float32)
            gate = np.zeros(self.options.dim, np.float32)
            return {"memory": nothing, "memory_keys": np.zeros(0, np.int64), "memory_gate": gate}
        gates = to_numpy(self.memory_gates)
        # The memory of rec rows does not depend on a query, so it joins the user's vector.
        recalled = gates[0] * (scale_rows(self.memory.rec_items, 0.5) @ plain.items)
        return {
            "users": np.stack([plain.users[0] + recalled, plain.users[-1]]),
            "memory": self.memory.search_items,
            "memory_keys": self.memory.keys,
            "memory_gate": gates[1],
        }


def _cut(vectors: Tensor, batch: Batch) -> tuple[Tensor, ...]:
    """Return the first vectors, one for each row, and the others."""
    return vectors.split([len(batch.rows), len(vectors) - len(batch.rows)])


def _convolution(log: Log, bags: sp.csr_array, options: Options) -> HyperSaRConv:
    # With no users and no keywords, each hyperedge is one item, and a layer changes nothing.
    layers = options.layers if len(log.users) or bags.nnz else 0
    first = options.input_weight if layers else 1.0
    weights = [weight / (layers + 1) for weight in [first] + [1.0] * layers]
    nodes = len(log.users) + len(log.items) + bags.shape[1]
    layer = HyperSaRConv(layers, weights, options.edge_dropout, cached=True)
    return layer.cache(hyperedge_index_of(log, bags), nodes)
