"""HyperSaR's cosine scores, with a popularity prior and the user's memory of the query."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from hypersar.signals.batch import Context
from hypersar.signals.scorers.dot import DotScorer
from hypersar.util.sparse import columns_of


@dataclass(kw_only=True)
class CosineScorer(DotScorer):
    """An item vector is a unit vector, then its log popularity; so ranking is still one product.

    `prior` is the weight of that log popularity, and `temperatures` are for rec and search.
    The vector of an item that has only its content is shorter, as it is less sure.

    Row n of `memory` marks the items that a user reached by a query, where
    `memory_keys[n]` is user × keywords + the query's keyword.
    """

    tag = "cosine"
    temperatures: list[float]
    prior: float
    memory: sp.csr_array
    memory_keys: np.ndarray
    memory_gate: np.ndarray

    @property
    def directions(self) -> np.ndarray:
        return self.items[:, :-1]

    def vector(self, context: Context) -> np.ndarray:
        direction = super().vector(context)
        if len(remembered := self._remembered(context)):
            recalled = self.directions[remembered].sum(axis=0) / len(remembered) ** 0.5
            direction += self.memory_gate * recalled
        length = float(direction @ direction) ** 0.5 or 1.0
        vector = np.empty(len(direction) + 1, np.float32)
        vector[:-1] = direction / (length * self.temperatures[context.query.is_search])
        vector[-1] = self.prior
        return vector

    def _remembered(self, context: Context) -> np.ndarray:
        key = context.user * len(self.keywords) + context.query.whole
        row = self.memory_keys.searchsorted(key)
        asked = context.user >= 0 and context.query.whole >= 0
        if asked and row < len(self.memory_keys) and self.memory_keys[row] == key:
            return columns_of(self.memory, int(row))
        return self.memory.indices[:0]

    def with_items(self, items: np.ndarray, directions: np.ndarray, popularity: np.ndarray) -> Self:
        """Return a scorer with new directions for some items, and each item's log `popularity`."""
        vectors = self.items.copy()
        vectors[items, :-1], vectors[:, -1] = directions, popularity
        return replace(self, items=vectors)

    def forgetting(self, users: np.ndarray) -> "CosineScorer":
        kept = ~np.isin(self.memory_keys // max(len(self.keywords), 1), users)
        vectors = super().forgetting(users).users
        memory, keys = self.memory[kept], self.memory_keys[kept]
        return replace(self, users=vectors, memory=memory, memory_keys=keys)
