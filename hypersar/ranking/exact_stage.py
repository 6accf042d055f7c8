"""Exact retrieval: the first-stage score of every item."""

import numpy as np

from hypersar.ranking.first_stage import SPARE, FirstStage
from hypersar.ranking.ranker import Ranker
from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.scorers.dot import as_product
from hypersar.util.products import refine
from hypersar.util.top import EXCLUDED, PADDING, picked, ranks_in_rows, top_of_rows

# BLAS is off by far less than this share of a score.
ROUNDING = 1e-4


class ExactStage(FirstStage):
    """`scores` is [B, catalogue], and `others` the part of it that is no dot product.

    BLAS gives the product, but its rounding depends on the batch. So every score that is close
    enough to decide a place is summed again.
    """

    def __init__(self, ranker: Ranker, batch: Batch, hits: Hits, eligible: np.ndarray) -> None:
        super().__init__(ranker, batch, hits, eligible)
        self.others, scorer = self.offsets[self.knows], ranker.scorer
        if scorer is not None and not as_product(scorer) and (knows := self.knows > 0).any():
            scores = np.asarray(scorer.scores(batch.contexts), np.float32)
            # Items that are newer than the scorer rank last.
            if newer := eligible.shape[1] - scores.shape[1]:
                scores = np.pad(scores, ((0, 0), (0, newer)), "minimum")
            self.others[knows] += scores[knows]
        for feature, weight in self.weighted.items():
            hits[feature].everywhere().add_to(self.others, weight)
        self.scores = self.others.copy() if self.factors is None else self._with_product()
        np.copyto(self.scores, np.float32(EXCLUDED), where=~eligible)

    def _with_product(self) -> np.ndarray:
        assert self.factors is not None
        scores = self.factors[0] @ self.factors[1].T
        return np.add(scores, self.others, out=scores)

    def _all_but_the_product(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.others[rows[:, None], items]

    def exclude(self, items: np.ndarray) -> None:
        present = items != PADDING
        self.scores[present.nonzero()[0], items[present]] = EXCLUDED

    def top(self, k: int) -> np.ndarray:
        if self.factors is None:
            return top_of_rows(self.scores, k)
        best = top_of_rows(self.scores, k + SPARE)
        last, spare = picked(self.scores, best, EXCLUDED)[:, [min(k, best.shape[1]) - 1, -1]].T
        if len(rows := np.flatnonzero((spare > EXCLUDED) & (spare >= last - _margin(last)))):
            # More than the spare ones are nearly tied with the last.
            last = last[rows]
            self._refine(rows, last - _margin(last), np.full(len(rows), np.inf, np.float32))
            best[rows] = top_of_rows(self.scores[rows], k + SPARE)
        return self.in_order(best, k)

    def ranks(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        own = self.scores[rows, items.clip(max=self.scores.shape[1] - 1)]
        own = np.where(own > EXCLUDED, own, 0)
        self._refine(rows, own - _margin(own), own + _margin(own))
        return ranks_in_rows(self.scores, rows, items)

    def tiers(self, count: int | None) -> list[tuple[np.ndarray, np.ndarray]]:
        """All of the items come in the catalogue's order, which saves a sort."""
        if count is not None:
            return super().tiers(count)
        rows, bound = np.arange(len(self.scores)), np.full(len(self.scores), np.inf, np.float32)
        self._refine(rows, -bound, bound)
        items = np.where(self.scores > EXCLUDED, np.arange(self.scores.shape[1]), PADDING)
        return [(items, self.scores)]

    def _refine(self, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        if self.factors is not None:
            refine(self.scores, self.others, *self.factors, rows, low, high)


def _margin(scores: np.ndarray) -> np.ndarray:
    return ROUNDING * (1 + np.abs(scores))
