"""The first-stage score, by which retrieval goes: the model's, plus each feature by its prior."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from hypersar.signals.batch import Batch
from hypersar.signals.candidates import Hits
from hypersar.signals.scorers.dot import as_product
from hypersar.util.products import products_at
from hypersar.util.top import EXCLUDED, PADDING, picked, top_of_rows

if TYPE_CHECKING:
    from hypersar.ranking.ranker import Ranker

# A matrix product rounds in its own way, so it is asked for so many more items than are wanted.
SPARE = 8


class FirstStage(ABC):
    """A batch's scores: each item's offset, plus its weighted hits, plus a dot product.

    eligible: [B, catalogue], the items that may be shown.
    knows: [B], whether the model can tell anything of a request. If not, popularity stands in.
    offsets: [2, catalogue], by `knows`.
    factors: The requests' and the items' vectors, if the model's score is their product.

    Every score that is returned is summed in one fixed order, whatever the batch.
    """

    def __init__(self, ranker: "Ranker", batch: Batch, hits: Hits, eligible: np.ndarray) -> None:
        self.ranker, self.batch, self.hits, self.eligible = ranker, batch, hits, eligible
        scorer, contexts = ranker.scorer, batch.contexts
        knows = [
            not scorer or scorer.is_personal(one) or scorer.understands(one) for one in contexts
        ]
        self.knows, self.offsets = np.array(knows, np.intp), ranker.item_offsets[batch.is_search]
        self.weighted = {one: weight for one in hits if (weight := ranker.weights.get(one))}
        self.factors: tuple[np.ndarray, np.ndarray] | None = None
        if (product := as_product(scorer)) and any(knows):
            self.factors = product.vectors(contexts) * np.array(knows)[:, None], product.items

    def at(self, items: np.ndarray, row: int | None = None) -> np.ndarray:
        """Return the scores of [B, C] items, or of [1, C] for one `row`."""
        rows = np.arange(len(items)) if row is None else np.array([row])
        scores = self._all_but_the_product(rows, items)
        if self.factors is not None:
            scores += products_at(self.factors[0][rows], self.factors[1], items)
        return np.where(items == PADDING, np.float32(EXCLUDED), scores)

    def _all_but_the_product(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores, is_all = self.offsets[self.knows[rows, None], items], len(rows) == len(self.batch)
        for feature, weight in self.weighted.items():
            hits = self.hits[feature]
            scores += weight * (hits if is_all else hits.take(rows)).at(items)
        return scores

    def in_order(self, items: np.ndarray, k: int) -> np.ndarray:
        """Return the best k of some [B, C] items, by their scores as they are returned."""
        items = np.sort(items)
        return picked(items, top_of_rows(self.at(items), min(k, len(self.ranker.items))))

    @abstractmethod
    def exclude(self, items: np.ndarray) -> None:
        """Take [B, C] items out of what `top`, `ranks` and `tiers` go by."""

    @abstractmethod
    def top(self, k: int) -> np.ndarray:
        """Return [B, k] eligible items, best first, with PADDING where too few are left."""

    @abstractmethod
    def ranks(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return each item's place in its row, from 1, or 0 if it has none that is known."""

    def tiers(self, count: int | None) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the next `count` items, or all, with their scores. Tiers come in order."""
        items = self.top(count or len(self.ranker.items))
        return [(items, self.at(items))]
