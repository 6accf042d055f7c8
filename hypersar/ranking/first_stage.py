"""The first-stage score of every item, from which retrieval takes the best.

It is the model's score, plus each feature times its prior. Retrieval is exact, so it is worked out
for the whole catalogue here.
"""

import numpy as np

from hypersar.ranking.ranker import Ranker
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.scorers.base import Scorer
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.products import products_at, refine
from hypersar.util.top import EXCLUDED, PADDING, ranks_in_rows, top_of_rows

# BLAS is off by far less than this share of a score.
ROUNDING = 1e-4


class FirstStage:
    """[B, catalogue] scores, as `offsets` plus a dot product where the model has one.

    BLAS gives the product, but its rounding depends on the batch. So every score that is returned,
    or that is close enough to decide a place, is summed again in one fixed order.
    """

    def __init__(self, ranker: Ranker, batch: Batch, hits: Hits) -> None:
        self.offsets = ranker.item_offsets[batch.is_search][None].repeat(len(batch), axis=0)
        self.factors: tuple[np.ndarray, np.ndarray] | None = None
        if ranker.scorer is not None:
            self._add_model(ranker.scorer, batch, ranker.popularity)
        for feature in hits:
            if weight := ranker.weights.get(feature):
                hits[feature].add_to(self.offsets, weight)
        self.scores = self.offsets
        if self.factors is not None:
            vectors, items = self.factors
            self.scores = vectors @ items.T
            self.scores += self.offsets

    def _add_model(self, scorer: Scorer, batch: Batch, popularity: np.ndarray) -> None:
        """Where the model can tell nothing of a request, popularity stands in for it."""
        contexts = batch.contexts
        knows = np.array([scorer.is_personal(one) or scorer.understands(one) for one in contexts])
        if not knows.all():
            self.offsets[~knows] += np.log1p(popularity)
        if not knows.any():
            return
        if isinstance(scorer, DotScorer) and scorer.is_dot_product:
            self.factors = scorer.vectors(contexts) * knows[:, None], scorer.items
        else:
            scores = np.asarray(scorer.scores(contexts), np.float32)
            # Items that are newer than the scorer rank last.
            if newer := self.offsets.shape[1] - scores.shape[1]:
                scores = np.pad(scores, ((0, 0), (0, newer)), "minimum")
            self.offsets[knows] += scores[knows]

    def exclude(self, rows: np.ndarray | int, items: np.ndarray) -> None:
        self.scores[rows, items] = EXCLUDED

    def top(self, k: int) -> np.ndarray:
        """Return [B, k] items, best first, with PADDING where too few are left."""
        best, rows = top_of_rows(self.scores, k), np.arange(len(self.scores))
        if self.factors is None:
            return best
        last = np.where(best[:, -1] == PADDING, EXCLUDED, self.scores[rows, best[:, -1]])
        self._refine(rows, last - _margin(last), np.full(len(rows), np.inf, np.float32))
        return top_of_rows(self.scores, k)

    def at(self, items: np.ndarray) -> np.ndarray:
        """Return the scores of [B, C] items."""
        scores = self.offsets[np.arange(len(items))[:, None], items]
        if self.factors is not None:
            scores += products_at(*self.factors, items)
        return np.where(items == PADDING, np.float32(EXCLUDED), scores)

    def everything(self) -> np.ndarray:
        """Return all the scores."""
        rows, bound = np.arange(len(self.scores)), np.full(len(self.scores), np.inf, np.float32)
        self._refine(rows, -bound, bound)
        return self.scores

    def ranks(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return each item's place in its row, from 1, or 0 if it is excluded or unknown."""
        own = self.scores[rows, items.clip(max=self.scores.shape[1] - 1)]
        own = np.where(own > EXCLUDED, own, 0)
        self._refine(rows, own - _margin(own), own + _margin(own))
        return ranks_in_rows(self.scores, rows, items)

    def _refine(self, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        if self.factors is not None:
            refine(self.scores, self.offsets, *self.factors, rows, low, high)


def _margin(scores: np.ndarray) -> np.ndarray:
    return ROUNDING * (1 + np.abs(scores))
