"""Retrieval that does not scan: the first-stage score of a pool of nominated items.

The most popular eligible items are scored by the model, the vector index finds others, and each
feature with a prior nominates its best. The pool thus has POOL_DEPTH items, or all that a filter
lets through.
"""

import numpy as np

from hypersar.ranking.exact_stage import ExactStage
from hypersar.ranking.first_stage import FirstStage
from hypersar.ranking.ranker import Ranker
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.item_index import USES
from hypersar.util.compiled import compiled
from hypersar.util.products import products_at
from hypersar.util.scratch import scratch
from hypersar.util.top import (
    EXCLUDED,
    PADDING,
    distinct_in_rows,
    picked,
    ranks_in_rows,
    top_of_rows,
)

# So many items are ranked from the pool. Pages past them come from a scan of all the others.
POOL_DEPTH = 1024
# So many of the most popular eligible items are scored by the model.
SCANNED = 4096
# The vector index holds each item's offsets at this scale, near that of a cosine.
OFFSET_SCALE = 0.15


class IndexedStage(FirstStage):
    """`pool` is [B, P] items in order, with PADDING among them, and `scores` are theirs.

    `taken` has those that were excluded.
    """

    def __init__(self, ranker: Ranker, batch: Batch, hits: Hits, eligible: np.ndarray) -> None:
        super().__init__(ranker, batch, hits, eligible)
        index, kind = batch.item_index, USES[batch.is_search]
        assert index is not None
        parts = [self._popular()]
        if self.factors is not None and index.vectors is not None:
            queries = index_queries(self.factors[0], kind) * self.knows[:, None]
            parts.append(index.nearest(index.vectors, kind, queries, eligible))
        of_known = self.offsets[1]
        parts += [
            hits[feature].nominees(index.nominees[kind], eligible, float(weight), of_known)
            for feature, weight in self.weighted.items()
            if feature.nominates and weight > 0
        ]
        self.pool = distinct_in_rows(np.hstack(parts))
        self.scores, self.taken = self.at(self.pool), self.pool[:, :0]

    def _popular(self) -> np.ndarray:
        """Return the best POOL_DEPTH of the SCANNED eligible items with the greatest offsets."""
        orders = self.ranker.items_by_offset[self.batch.is_search]
        if self.factors is None:
            return first_eligible(orders, self.knows, self.eligible, POOL_DEPTH)
        items = first_eligible(orders, self.knows, self.eligible, SCANNED)
        scores = products_at(*self.factors, items) + self.offsets[self.knows[:, None], items]
        scores[items == PADDING] = EXCLUDED
        best = np.argpartition(scores, -POOL_DEPTH, axis=1)[:, -POOL_DEPTH:]
        return np.where(self.knows[:, None], picked(items, best), items[:, :POOL_DEPTH])

    def exclude(self, items: np.ndarray) -> None:
        self.taken = np.hstack([self.taken, items])
        for scores, pool, own in zip(self.scores, self.pool, items, strict=True):
            (is_taken := scratch(len(self.ranker.items))[1])[own] = True
            scores[is_taken[pool] > 0], is_taken[own] = EXCLUDED, False

    def top(self, k: int) -> np.ndarray:
        return picked(self.pool, top_of_rows(self.scores, min(k, len(self.ranker.items))))

    def ranks(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """An item past POOL_DEPTH has none."""
        is_there = self.pool[rows] == items[:, None]
        ranks = ranks_in_rows(self.scores, rows, is_there.argmax(axis=1))
        return ranks * (is_there.any(axis=1) & (ranks <= POOL_DEPTH - self.taken.shape[1]))

    def tiers(self, count: int | None) -> list[tuple[np.ndarray, np.ndarray]]:
        left = POOL_DEPTH - self.taken.shape[1]
        tiers = super().tiers(min(count or left, left))
        if count is None or count > left:
            others = ExactStage(self.ranker, self.batch, self.hits, self.eligible)
            others.exclude(np.hstack([self.taken, tiers[0][0]]))
            tiers += others.tiers(None if count is None else count - left)
        return tiers


def indexed_vectors(ranker: Ranker, vectors: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return some items' `vectors`, each followed by its offsets in a rec and in a search."""
    offsets = [OFFSET_SCALE * of_kind[1, items] for of_kind in ranker.item_offsets]
    return np.column_stack([vectors[items], *offsets])


def index_queries(vectors: np.ndarray, kind: str) -> np.ndarray:
    """Return vectors whose product with `indexed_vectors` takes in the offsets of their kind."""
    weights = np.array([(kind == one) / OFFSET_SCALE for one in USES[:2]], np.float32)
    return np.hstack([vectors, np.broadcast_to(weights, (len(vectors), 2))])


@compiled()
def first_eligible(
    orders: np.ndarray, which: np.ndarray, eligible: np.ndarray, count: int
) -> np.ndarray:
    """Return each row's first `count` eligible items, in the one of `orders` that it names."""
    items = np.full((len(eligible), count + 1), PADDING, np.int64)
    for row in range(len(eligible)):
        size = 0
        for item in orders[which[row]]:
            items[row, size] = item
            size += eligible[row, np.uint32(item)]
            if size == count:
                break
        items[row, size] = PADDING
    return np.ascontiguousarray(items[:, :count])
